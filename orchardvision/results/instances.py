"""The fruit found in one photo."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from orchardvision.draw import draw_instances
from orchardvision.geometry.masks import MaskCrop
from orchardvision.io.files import PathLike
from orchardvision.io.images import RGB
from orchardvision.results.label_files import save_picture_or_labels, to_labelme
from orchardvision.results.picture import Plottable


@dataclass(frozen=True, eq=False, repr=False)
class Instances(Plottable):
    """N fruit as parallel arrays, best first. Index it like a tensor: `fruit[fruit.areas > 400]`.

    Attributes:
        boxes: (N, 4) xyxy around the visible part, in the upright photo's pixels.
        scores: (N,) from 0 to 1.
        labels: (N,) indices into `classes`.
        crops: Each fruit's mask, stored as the crop that holds it.
        classes: The class names.
        image: The (H, W, 3) photo.
    """

    boxes: Tensor
    scores: Tensor
    labels: Tensor
    crops: tuple[MaskCrop, ...]
    classes: tuple[str, ...]
    image: RGB

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, index: int | slice | Sequence[int] | Tensor) -> Instances:
        rows = torch.arange(len(self))[index].reshape(-1)
        return replace(
            self,
            boxes=self.boxes[rows],
            scores=self.scores[rows],
            labels=self.labels[rows],
            crops=tuple(self.crops[row] for row in rows.tolist()),
        )

    def __repr__(self) -> str:
        return f"Instances({self.counts} in {self.size[1]}x{self.size[0]})"

    @property
    def size(self) -> tuple[int, int]:
        """The photo's (height, width)."""
        return self.image.shape[0], self.image.shape[1]

    @property
    def masks(self) -> Tensor:
        """(N, H, W) bool, built on each access. For a large photo, prefer `crops`."""
        height, width = self.size
        masks = torch.zeros(len(self), height, width, dtype=torch.bool)
        for mask, crop in zip(masks, self.crops, strict=True):
            x0, y0, x1, y1 = crop.box
            mask[y0:y1, x0:x1] = torch.from_numpy(crop.pixels)
        return masks

    @property
    def areas(self) -> Tensor:
        """(N,) visible pixels."""
        return torch.tensor([crop.area for crop in self.crops], dtype=torch.long)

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

    def plot(self) -> Image.Image:
        """The photo with each fruit tinted, outlined and captioned with its score."""
        names = self.names if len(self.classes) > 1 else [""] * len(self)
        captions = [
            f"{n} {s:.2f}".removesuffix("nan").strip()
            for n, s in zip(names, self.scores.tolist(), strict=True)
        ]
        return draw_instances(self.image, self.crops, self.boxes.tolist(), captions)

    def save(self, path: PathLike) -> Path:
        """Writes the picture or, for a `.json` path, a Labelme file with the photo inside."""
        return save_picture_or_labels(self, path, to_labelme)
