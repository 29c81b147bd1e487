"""Batch augmentation for stereo pairs."""

import kornia.augmentation as K
import torch
from torch import Tensor, nn

from orchardvision.io.errors import InputError


class StereoAugment(nn.Module):
    """Makes two (B, 3, H, W) views in [0, 1] differ as two cameras do, and turns pairs over.

    Pairs are flipped top to bottom only: mirrored, the right view would become the left one, and
    its disparity is not given.

    Args:
        flip: The share of pairs turned over, with their (B, C, H, W) maps.
        brightness: The range of the factor on each view, drawn separately.
        tone: Each view's gamma, contrast and saturation are scaled by up to this much.
        occlusion: The share of right views in which a rectangle gets the view's mean colour.
        misalignment: The right view moves up or down by up to this many pixels, at most 1.
    """

    def __init__(
        self,
        flip: float = 0.2,
        brightness: tuple[float, float] = (0.8, 1.2),
        tone: float = 0.2,
        occlusion: float = 0.2,
        misalignment: float = 0.4,
    ) -> None:
        super().__init__()
        if not 0 <= misalignment <= 1:
            raise InputError(f"misalignment must be from 0 to 1 pixel, not {misalignment}")
        self.misalignment = misalignment
        self.flip = flip
        self.recolour = nn.Sequential(
            K.ColorJitter(brightness, tone, tone, p=0.5),
            K.RandomGamma((1 - tone, 1 + tone), (1.0, 1.0), p=0.5),
        )
        self.erase = K.RandomErasing((0.02, 0.12), p=occlusion)

    def forward(self, left: Tensor, right: Tensor, maps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        if not self.training:
            return left, right, maps
        with torch.autocast(left.device.type, enabled=False):
            turned = torch.rand(len(left), device=left.device) < self.flip
            # Chosen rather than blended, so that an unknown value does not spread.
            left, right, maps = (
                torch.where(turned.view(-1, 1, 1, 1), x.flip(2), x).float()
                for x in (left, right, maps)
            )
            left = self.recolour(left)
            right = self._misaligned(self.recolour(right))
            kept = self.erase(torch.ones_like(right[:, :1]))
            return left, torch.lerp(right.mean(dim=(2, 3), keepdim=True), right, kept), maps

    def _misaligned(self, views: Tensor) -> Tensor:
        rows = views.new_empty(len(views), 1, 1, 1).uniform_(-1, 1) ** 3 * self.misalignment
        padded = nn.functional.pad(views, (0, 0, 1, 1), mode="replicate")
        return views.lerp(torch.where(rows > 0, padded[:, :, 2:], padded[:, :, :-2]), rows.abs())
