"""Training samples for the segmenter: crop, scale, shift and mosaic."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from orchardvision.data.base import to_tensor
from orchardvision.data.cache import Cache
from orchardvision.data.formats.annotations import Annotation, LabelledPhoto
from orchardvision.data.painting import draw_occluder, paste_smaller
from orchardvision.geometry.masks import MaskCrop
from orchardvision.io.images import RGB
from orchardvision.nets.mask_rcnn import Target

FRUIT_SIDES = (24.0, 112.0)
"""A photo is scaled so that its typical fruit is this many pixels wide. Prediction searches a
pyramid of scales, so the network needs no others, whatever the camera or the distance."""
MAX_ZOOM = 2.2
CENTRED_SHARE = 0.75
"""The share of crops that hold a chosen fruit. The rest fall anywhere and teach the background."""
MIN_SIDE = 4
MIN_VISIBLE = 0.07


@dataclass
class _Piece:
    """Part of a sample. `ids` is 0, or 1 + the index in `fruit` of an outlined fruit."""

    image: RGB
    ids: NDArray[np.int32]
    fruit: list[Annotation]
    full_areas: list[float]


@dataclass(eq=False)
class InstanceCrops(Dataset[tuple[Tensor, Target]]):
    """`repeats` random squares per photo, each a (3, size, size) image in [0, 1] and its `Target`.

    `InstanceData` explains the other fields.
    """

    photos: Sequence[LabelledPhoto]
    classes: list[str]
    repeats: int
    size: int
    mosaic: float
    occlusion: float
    copies: float
    transform: Any
    cache: Cache = field(default_factory=Cache)

    def __len__(self) -> int:
        return len(self.photos) * self.repeats

    def __getitem__(self, index: int) -> tuple[Tensor, Target]:
        # Seeded from torch, the one generator that differs between workers and epochs.
        rng = np.random.default_rng(int(torch.randint(2**31 - 1, ())))
        size = self.size
        cells = [(0, 0, size, size)]
        if rng.random() < self.mosaic:
            x, y = (size * rng.uniform(0.35, 0.65, 2)).astype(int).tolist()
            cells = [(0, 0, x, y), (x, 0, size, y), (0, y, x, size), (x, y, size, size)]
        sample = _Piece(
            np.zeros((size, size, 3), np.uint8), np.zeros((size, size), np.int32), [], []
        )
        photo = self.photos[index // self.repeats]
        for x0, y0, x1, y1 in cells:
            piece = self._crop(photo, x1 - x0, y1 - y0, rng)
            sample.image[y0:y1, x0:x1] = piece.image
            sample.ids[y0:y1, x0:x1] = np.where(piece.ids > 0, piece.ids + len(sample.fruit), 0)
            for fruit in piece.fruit:
                left, top, right, bottom = fruit.box
                box = (left + x0, top + y0, right + x0, bottom + y0)
                sample.fruit.append(replace(fruit, box=box))
            sample.full_areas += piece.full_areas
            photo = self.photos[int(rng.integers(len(self.photos)))]
        _paste_copies(sample, self.copies, rng)
        self._occlude(sample, rng)
        return to_tensor(sample.image), self._target(sample)

    def _crop(
        self, photo: LabelledPhoto, width: int, height: int, rng: np.random.Generator
    ) -> _Piece:
        x0, y0, x1, y1 = window = _choose_window(photo, width, height, rng)
        image = np.full((y1 - y0, x1 - x0, 3), 114, np.uint8)
        inside = self.cache.get(photo.path, photo.load)[y0:y1, x0:x1]
        image[: inside.shape[0], : inside.shape[1]] = inside
        ids = np.zeros(image.shape[:2], np.int32)
        fruit, boxes = [], []
        touching = [
            a
            for a in photo.annotations
            if a.box[2] > x0 and a.box[0] < x1 and a.box[3] > y0 and a.box[1] < y1
        ]
        # Largest first: where two outlines overlap, the smaller one stays whole.
        for annotation in sorted(touching, key=lambda a: -a.side):
            box = np.clip(np.subtract(annotation.box, (x0, y0, x0, y0)), 0, ids.shape[::-1] * 2)
            if (box[2:] - box[:2]).min() >= 1:
                fruit.append(annotation)
                boxes.append(box)
                if annotation.mask is not None and not annotation.crowd:
                    ids[annotation.mask.window(*window)] = len(fruit)
        moved = self._scale(image, ids, np.reshape(boxes, (-1, 4)), width, height, rng)
        order = [int(index) for index in moved["indices"]]
        renumber = np.zeros(len(fruit) + 1, np.int32)
        renumber[np.array(order, int) + 1] = np.arange(len(order)) + 1
        return _Piece(
            moved["image"],
            renumber[moved["mask"]],
            [replace(fruit[i], box=tuple(b)) for i, b in zip(order, moved["bboxes"], strict=True)],
            [fruit[i].side ** 2 * width * height / ids.size for i in order],
        )

    def _scale(
        self,
        image: RGB,
        ids: NDArray[np.int32],
        boxes: NDArray[np.float64],
        width: int,
        height: int,
        rng: np.random.Generator,
    ) -> dict[str, Any]:
        os.environ.setdefault("NO_ALBUMENTATIONS_UPDATE", "1")  # or importing it asks PyPI
        import albumentations as A

        def resize() -> A.Resize:
            smooth = cv2.INTER_AREA if width < image.shape[1] else cv2.INTER_CUBIC
            return A.Resize(height, width, smooth, mask_interpolation=cv2.INTER_NEAREST_EXACT)

        theirs = self.transform
        steps = A.Compose(
            [resize(), *theirs.transforms, resize()] if theirs else [resize()],
            bbox_params=A.BboxParams("pascal_voc", label_fields=["indices"], clip=True),
            seed=int(rng.integers(2**31 - 1)),
        )
        return dict(steps(image=image, mask=ids, bboxes=boxes, indices=np.arange(len(boxes))))

    def _occlude(self, sample: _Piece, rng: np.random.Generator) -> None:
        occupied = sample.ids > 0
        for fruit in sample.fruit:
            if not fruit.has_outline:
                x0, y0, x1, y1 = map(round, fruit.box)
                occupied[y0:y1, x0:x1] = True
        for fruit in sample.fruit:
            # A box alone cannot say what a leaf leaves visible.
            if fruit.has_outline and rng.random() < self.occlusion:
                for _ in range(rng.integers(1, 4)):
                    draw_occluder(sample.image, sample.ids, fruit.box, occupied, rng)

    def _target(self, sample: _Piece) -> Target:
        boxes, labels, numbers, ignore = [], [], [], []
        for number, fruit in enumerate(sample.fruit, start=1):
            box = fruit.box
            if fruit.has_outline:
                box = MaskCrop.from_array(sample.ids == number).box
            width, height = box[2] - box[0], box[3] - box[1]
            sliver = width * height < MIN_VISIBLE * sample.full_areas[number - 1]
            if fruit.crowd or sliver or min(width, height) < MIN_SIDE:
                ignore.append(fruit.box)
            else:
                boxes.append(box)
                labels.append(self.classes.index(fruit.label))
                numbers.append(number)
        return Target(
            boxes=torch.tensor(np.reshape(boxes, (-1, 4)), dtype=torch.float32),
            labels=torch.tensor(labels, dtype=torch.long),
            masks=torch.from_numpy(sample.ids == np.reshape(numbers, (-1, 1, 1))),
            ignore=torch.tensor(np.reshape(ignore, (-1, 4)), dtype=torch.float32),
        )


def _paste_copies(sample: _Piece, share: float, rng: np.random.Generator) -> None:
    for number, fruit in enumerate(list(sample.fruit), start=1):
        if fruit.has_outline and rng.random() < share:
            mask = MaskCrop.from_array(sample.ids == number)
            if mask.pixels.size > 0.8 * sample.full_areas[number - 1]:  # not cut by the crop
                copy = paste_smaller(sample.image, mask, rng)
                x0, y0, x1, y1 = copy.box
                sample.fruit.append(Annotation.outlined(fruit.label, copy))
                sample.full_areas.append(copy.pixels.size)
                sample.ids[y0:y1, x0:x1][copy.pixels] = len(sample.fruit)


def _choose_window(
    photo: LabelledPhoto, width: int, height: int, rng: np.random.Generator
) -> tuple[int, int, int, int]:
    """The xyxy part of the photo to scale to width x height. It may overhang right and bottom."""
    fruit = [annotation for annotation in photo.annotations if not annotation.crowd]
    rows, columns = photo.size
    if fruit:
        typical = float(np.median([annotation.side for annotation in fruit]))
        high = min(FRUIT_SIDES[1] / typical, MAX_ZOOM)
        low = min(FRUIT_SIDES[0] / typical, high / 2)
    else:
        low = min(max(width / columns, height / rows), 1.0)
        high = 1.0
    zoom = np.exp(rng.uniform(np.log(low), np.log(high)))
    stretch = np.exp(rng.uniform(-0.08, 0.08))
    extent = np.maximum(np.round([width / zoom * stretch, height / zoom / stretch]), 1)
    slack = np.maximum((columns, rows) - extent, 0)
    corner = slack * rng.random(2)
    if fruit and rng.random() < CENTRED_SHARE:
        centre = np.reshape(fruit[rng.integers(len(fruit))].box, (2, 2)).mean(axis=0)
        corner = np.clip(centre - extent * rng.uniform(0.1, 0.9, 2), 0, slack)
    x, y = corner.astype(int).tolist()
    return x, y, x + int(extent[0]), y + int(extent[1])
