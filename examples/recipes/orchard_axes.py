"""Trains the bundled direction weights: on rendered close-ups, then with unlabelled real apples.

    python examples/recipes/apple_closeups.py apple-bbch/images/train closeups --orchards 320
    python examples/recipes/orchard_axes.py closeups apple-bbch/images/train runs/axes

A real apple's axis must turn and mirror with its photo. Where the first stage's answers for
several such views agree, their median becomes that apple's target under every augmentation.
Run it again to resume.
"""

import argparse
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import lightning as L
import numpy as np
import torch
from kornia.filters import gaussian_blur2d
from stages import BBCH_CREDIT, fit_stage
from torch import Tensor
from tqdm import tqdm

from orchardvision import ApplePose
from orchardvision.augment import AxisAugment
from orchardvision.data import KeypointData
from orchardvision.data.formats.annotations import Axis, LabelledPhoto
from orchardvision.data.formats.discovery import read_labelled_photos
from orchardvision.geometry.axes import cut_square
from orchardvision.io.images import RGB

TURNS = (-50, -25, 0, 25, 50)
MIN_SIDE_PX = 40
MAX_SCATTER = 0.09
"""In sides of the box: how far most views may put a point from their median."""
_PATCH_PX, _BOX_PX = 140, 70


class OtherCameras(AxisAugment):
    """Also changes colours, tone, sharpness and noise by more than the renderer does."""

    def forward(self, patches: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        crops, points = super().forward(patches, points)

        def normal(spread: float, *shape: int) -> Tensor:
            return spread * torch.randn(len(crops), *shape)

        mix = torch.eye(3) + normal(0.04, 3, 3) + normal(0.18, 1, 1) * (torch.eye(3) - 1 / 3)
        crops = (mix @ crops.flatten(2)).view_as(crops).clamp(1e-3, 1) ** normal(0.2, 1, 1, 1).exp()
        crops = crops.lerp(gaussian_blur2d(crops, 5, (1.2, 1.2)), normal(0.6, 1, 1, 1).clamp(-1, 1))
        return (crops + normal(0.008, 1, 1, 1) * torch.randn_like(crops[:, :1])).clamp(0, 1), points


class MostlyHanging(OtherCameras):
    """Turns most upturned fruit back down, so that a stem that looks like a calyx is on top."""

    def forward(self, patches: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        upturned = (points[:, 1, 1] < points[:, 0, 1]) & (torch.rand(len(points)) < 0.7)
        patches[upturned] = patches[upturned].flip(2, 3)
        points[upturned] = patches.shape[-1] - points[upturned]
        return super().forward(patches, points)


def agreed_axis(model: ApplePose, image: RGB, box: np.ndarray) -> Axis | None:
    """The median over turned and mirrored views of one fruit, if they agree."""
    patch, corner, scale = cut_square(image, box, _PATCH_PX / _BOX_PX, _PATCH_PX)
    middle, views = (_PATCH_PX - 1) / 2, []
    for degrees, side in product(TURNS, (1, -1)):
        turn = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2] * (side, 1)
        views.append(np.c_[turn, middle - turn @ (middle, middle)])
    strip = np.hstack([cv2.warpAffine(patch, view, patch.shape[:2]) for view in views])
    centres = (np.c_[np.arange(len(views)), np.zeros(len(views))] + 0.5) * _PATCH_PX
    found = model.predict(strip, np.c_[centres - _BOX_PX / 2, centres + _BOX_PX / 2])
    points = (found.keypoints - centres[:, None]) @ np.array(views)[..., :2]
    median = np.median(points, axis=0)
    scatter = np.quantile(np.linalg.norm(points - median, axis=2), 0.7, axis=0).max()
    if scatter > MAX_SCATTER * _BOX_PX:
        return None
    return Axis.between(*(median + _PATCH_PX / 2) * scale + corner)


class WithRealApples(KeypointData):
    """The close-ups, and twice over the boxed real apples on which a teacher's views agree."""

    def __init__(self, closeups: Path, photos: Path, teacher: ApplePose, **options: Any) -> None:
        super().__init__(closeups, **options)
        self.real_photos = photos
        self.teacher = teacher

    def setup(self, stage: str | None = None) -> None:
        super().setup(stage)
        [photos] = read_labelled_photos(self.real_photos, ["apple"]).values()
        real = [self._taught(photo) for photo in tqdm(photos, "Comparing views")]
        print(f"the views agree on {sum(len(photo.annotations) for photo in real)} real apples")
        self.train += 2 * real

    def _taught(self, photo: LabelledPhoto) -> LabelledPhoto:
        image = photo.load()
        fruit = (
            replace(each, axis=agreed_axis(self.teacher, image, np.array(each.box)))
            for each in photo.annotations
            if each.side >= MIN_SIDE_PX
        )
        return replace(photo, annotations=tuple(each for each in fruit if each.axis))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("closeups", "photos", "out"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    torch.set_flush_denormal(True)
    options = {"val_share": 0, "crops_per_photo": 1}

    first, second = args.out / "rendered", args.out / "mixed"
    if not (first / "model").exists():
        L.seed_everything(0)
        augment = OtherCameras(light=0.3, blur=0.03)
        model, data = ApplePose(lr=6e-3), KeypointData(args.closeups, augment=augment, **options)
        fit_stage(model, data, first, 8000, gradient_clip_val=5.0)
        model.credits = [f"Backgrounds and unlabelled apples from {BBCH_CREDIT}"]
        model.save_pretrained(first / "model")

    L.seed_everything(1)
    teacher, model = (ApplePose.from_pretrained(first / "model", lr=4e-3) for _ in range(2))
    augment = MostlyHanging(degrees=40, any_angle=0.05, box_jitter=0.06, light=0.25, blur=0.02)
    data = WithRealApples(args.closeups, args.photos, teacher, augment=augment, **options)
    fit_stage(model, data, second, 9000, gradient_clip_val=5.0)
    model.save_pretrained(second / "model")


if __name__ == "__main__":
    main()
