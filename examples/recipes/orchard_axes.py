"""Trains the bundled direction weights: on rendered close-ups, then with unlabelled real apples.

    python examples/recipes/apple_closeups.py apple-bbch/images/train closeups --orchards 500
    python examples/recipes/orchard_axes.py closeups apple-bbch/images/train runs/axes

Run it again to resume.
"""

import argparse
from pathlib import Path

import lightning as L
import torch
from kornia.filters import gaussian_blur2d
from stages import fit_stage
from torch import Tensor

from orchardvision import ApplePose
from orchardvision.augment import AxisAugment
from orchardvision.data import KeypointData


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("closeups", "photos", "out"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    torch.set_flush_denormal(True)
    L.seed_everything(0)
    augment = OtherCameras(light=0.3, blur=0.03)
    data = KeypointData(args.closeups, val_share=0, crops_per_photo=1, augment=augment)
    model = ApplePose(lr=6e-3)
    fit_stage(model, data, args.out / "stage1", 7000, gradient_clip_val=5.0)
    model.save_pretrained(args.out / "stage1" / "model")


if __name__ == "__main__":
    main()
