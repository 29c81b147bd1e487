"""Batch augmentation for depth."""

import kornia.augmentation as K
import torch
from torch import Tensor, nn


class DepthAugment(nn.Module):
    """Flips, recolours and rotates (B, 3, H, W) images in [0, 1] with their (B, 1, H, W) depth.

    Every depth value that comes out went in: nothing is blended, and turned-in corners are NaN.
    The defaults are the DepthHRNet paper's.

    Args:
        flip: The share of images mirrored left to right.
        jitter: Brightness, contrast and saturation are each scaled by up to this much.
        degrees: The largest rotation.
    """

    def __init__(self, flip: float = 0.5, jitter: float = 0.3, degrees: float = 6.0) -> None:
        super().__init__()
        self.steps = K.AugmentationSequential(
            K.RandomHorizontalFlip(p=flip),
            K.ColorJitter(jitter, jitter, jitter, p=1.0 if jitter else 0.0),
            K.RandomRotation(degrees, p=0.5 if degrees else 0.0),
            data_keys=["input", "mask"],
        )

    def forward(self, images: Tensor, depth: Tensor) -> tuple[Tensor, Tensor]:
        if not self.training:
            return images, depth
        # Kornia rounds masks to the image's type, and pads them with 0.
        with torch.autocast(images.device.type, enabled=False):
            images, depth = self.steps(images.float(), depth.float().nan_to_num(0, 0, 0))
        return images, torch.where(depth > 0, depth, torch.nan)
