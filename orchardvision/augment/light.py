"""Orchard light: dappled shade, deep shadow and blown highlights."""

import kornia.augmentation as K
import torch
from torch import Tensor, nn
from torch.nn import functional as F


class DappledShade(nn.Module):
    """Casts hard-edged patches of shade on a share `p` of (B, 3, H, W) images in [0, 1]."""

    def __init__(self, p: float = 0.3) -> None:
        super().__init__()
        self.p = p

    def forward(self, images: Tensor) -> Tensor:
        if not self.training:
            return images
        batch, _, height, width = images.shape

        def uniform(low: float, high: float) -> Tensor:
            return images.new_empty(batch, 1, 1, 1).uniform_(low, high)

        def noise(cell: int) -> Tensor:
            coarse = images.new_empty(batch, 1, height // cell + 2, width // cell + 2).normal_()
            return F.interpolate(coarse, (height, width), mode="bicubic")

        canopy = noise(64) + uniform(0.2, 0.9) * noise(16) + uniform(-0.7, 0.7)
        sunlit = torch.sigmoid(canopy * uniform(4, 25))
        gain = torch.lerp(uniform(0.35, 0.75), uniform(1.0, 1.3), sunlit)
        return torch.where(uniform(0, 1) < self.p, (images * gain).clamp(0, 1), images)


class OrchardLight(nn.Module):
    """Random light and camera response for (B, 3, H, W) float images in [0, 1].

    The hue moves little, as classes may differ by ripeness.
    """

    def __init__(self) -> None:
        super().__init__()
        self.steps = nn.Sequential(
            K.RandomSaturation((0.5, 1.2), p=0.6),
            K.RandomHue((-0.03, 0.03), p=0.4),
            DappledShade(),
            K.RandomGamma((0.7, 1.6), (0.65, 1.3), p=0.7),
            K.RandomPlanckianJitter("CIED", select_from=list(range(3, 10)), p=0.3),
            K.RandomSharpness((0.3, 2.5), p=0.3),
        )

    def forward(self, images: Tensor) -> Tensor:
        return self.steps(images).clamp(0, 1) if self.training else images
