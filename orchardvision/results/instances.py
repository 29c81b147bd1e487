"""The fruit found in one photo."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from orchardvision.geometry.masks import MaskCrop
from orchardvision.io.coco import coco_annotation
from orchardvision.io.images import RGB
from orchardvision.results.draw import draw_instances
from orchardvision.results.labelme import Labels, labelme_shape


@dataclass(frozen=True, eq=False, repr=False)
class Instances(Labels):
    """N fruit as parallel arrays, best first. Index it like an array: `fruit[fruit.areas > 400]`.

    Attributes:
        boxes: (N, 4) xyxy around the visible part, in the upright photo's pixels.
        scores: (N,) from 0 to 1.
        labels: (N,) indices into `classes`.
        crops: Each fruit's mask, stored as the crop that holds it.
        classes: The class names.
        image: The (H, W, 3) photo.
    """

    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray
    crops: tuple[MaskCrop, ...]
    classes: tuple[str, ...]
    image: RGB

    of_the_frame = ("classes", "image")

    def __repr__(self) -> str:
        return f"Instances({self.counts} in {self.size[1]}x{self.size[0]})"

    @property
    def size(self) -> tuple[int, int]:
        """The photo's (height, width)."""
        return self.image.shape[0], self.image.shape[1]

    @property
    def masks(self) -> np.ndarray:
        """(N, H, W) bool, built on each access. For a large photo, prefer `crops`."""
        masks = np.zeros((len(self), *self.size), bool)
        for mask, crop in zip(masks, self.crops, strict=True):
            x0, y0, x1, y1 = crop.box
            mask[y0:y1, x0:x1] = crop.pixels
        return masks

    @property
    def areas(self) -> np.ndarray:
        """(N,) visible pixels."""
        return np.array([crop.area for crop in self.crops], np.int64)

    @property
    def names(self) -> list[str]:
        """Each fruit's class name."""
        return [self.classes[label] for label in self.labels.tolist()]

    @property
    def counts(self) -> dict[str, int]:
        """The number of fruit of each class."""
        return {name: self.names.count(name) for name in self.classes}

    def to_dict(self) -> dict[str, Any]:
        """The form that `MaskMAP` scores."""
        return {
            "boxes": self.boxes,
            "scores": self.scores,
            "labels": self.labels,
            "masks": self.crops,
        }

    def to_coco(self) -> list[dict[str, Any]]:
        """A COCO annotation per fruit, with its mask as run lengths."""
        rows = zip(self.boxes.tolist(), self.labels, self.scores.tolist(), self.crops, strict=True)
        return [
            coco_annotation(
                box,
                label,
                score=round(score, 4),
                area=crop.area,
                segmentation=crop.to_rle(*self.size),
            )
            for box, label, score, crop in rows
        ]

    def plot(self) -> Image.Image:
        """The photo with each fruit tinted, outlined and captioned with its score."""
        names = self.names if len(self.classes) > 1 else [""] * len(self)
        captions = [
            f"{n} {s:.2f}".removesuffix("nan").strip()
            for n, s in zip(names, self.scores.tolist(), strict=True)
        ]
        return draw_instances(self.image, self.crops, self.boxes.tolist(), captions)

    def _shapes(self) -> Iterator[dict[str, Any]]:
        for index, (name, score) in enumerate(zip(self.names, self.scores, strict=True)):
            polygons = self.crops[index].to_polygons()
            group = index if len(polygons) > 1 else None  # joins the parts that a leaf divides
            for polygon in polygons:
                yield labelme_shape(name, "polygon", polygon, group, score)
            if not polygons:
                yield labelme_shape(name, "rectangle", self.boxes[index], None, score)
