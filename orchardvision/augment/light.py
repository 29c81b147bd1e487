"""Orchard light: dappled shade, deep shadow, blown highlights and night under a lamp."""

from collections.abc import Callable
from functools import partial

import kornia.augmentation as K
import torch
from kornia.color import rgb_to_bgr
from kornia.filters import gaussian_blur2d
from torch import Tensor, nn
from torch.nn import functional as F

NIGHT_SHARE = 0.15
BGR_SHARE = 0.12
"""OpenCV's channel order, which no array can be told by."""


class Sometimes(nn.Module):
    """Changes a share `p` of a batch's images. Kornia's own `p` works out the change for all."""

    def __init__(self, change: Callable[[Tensor], Tensor], p: float) -> None:
        super().__init__()
        self.change = change
        self.p = p

    def forward(self, images: Tensor) -> Tensor:
        chosen = (torch.rand(len(images)) < self.p).nonzero()[:, 0].to(images.device)
        if not self.training or len(chosen) == 0:
            return images
        return images.index_copy(0, chosen, self.change(images[chosen]).to(images.dtype))


def dappled_shade(images: Tensor) -> Tensor:
    """(B, 3, H, W) images in [0, 1] under hard-edged patches of shade."""
    uniform, noise = partial(_uniform, images), partial(_smooth_noise, images)
    canopy = noise(64) + uniform(0.2, 0.9) * noise(16) + uniform(-0.7, 0.7)
    sunlit = torch.sigmoid(canopy * uniform(4, 25))
    gain = torch.lerp(uniform(0.35, 0.75), uniform(1.0, 1.3), sunlit)
    return (images * gain).clamp(0, 1)


def floodlight(images: Tensor) -> Tensor:
    """(B, 3, H, W) images in [0, 1] by night: black sky and shade, and soft, bleached fruit."""
    uniform = partial(_uniform, images)
    red, green, _ = images.split(1, dim=1)
    paled = torch.lerp(images, images.amax(dim=1, keepdim=True), uniform(0.2, 0.7))
    # Fruit reflect far more than leaves, and a lamp beside the camera leaves them no shaded side.
    bleached = paled + uniform(0, 2) * (red - green + 0.05).clamp(0, 0.25)
    foliage = 1 - _sky(images)
    lit = bleached * foliage * (0.3 * _smooth_noise(images, 192)).exp()
    level = lit.mean(dim=(1, 2, 3), keepdim=True) / foliage.mean(dim=(1, 2, 3), keepdim=True)
    black = uniform(0, 0.5)
    exposed = (lit / level.clamp(min=0.05) - black).clamp(min=0) * uniform(0.2, 0.5) / (1 - black)
    lamp = torch.cat([uniform(0.75, 1), uniform(1, 1.05), uniform(0.95, 1.35)], dim=1)
    sigmas = uniform(0.3, 1.8).view(-1, 1).expand(-1, 2)  # exposures are long at night
    return gaussian_blur2d(exposed * lamp, 7, sigmas, "replicate").clamp(0, 1)


def _sky(images: Tensor) -> Tensor:
    """(B, 1, H, W) from 0 to just under 1: white or blue patches that are larger than a glint."""
    red, green, blue = images.split(1, dim=1)
    sky = torch.sigmoid(20 * (blue - 0.6)) * torch.sigmoid(40 * (blue - red.maximum(green) + 0.07))
    cores = -F.max_pool2d(-F.avg_pool2d(sky, 2, ceil_mode=True), 3, 1, 1)
    around = F.interpolate(F.max_pool2d(cores, 7, 1, 3), sky.shape[-2:], mode="bilinear")
    return 0.98 * around * (3 * sky).clamp(max=1)


class OrchardLight(nn.Module):
    """Random light and camera response for (B, 3, H, W) float images in [0, 1].

    The hue moves little, as classes may differ by ripeness.
    """

    def __init__(self) -> None:
        super().__init__()
        self.steps = nn.Sequential(
            Sometimes(K.RandomSaturation((0.5, 1.2)), 0.6),
            Sometimes(K.RandomHue((-0.03, 0.03)), 0.4),
            Sometimes(dappled_shade, 0.3),
            Sometimes(K.RandomGamma((0.7, 1.6), (0.65, 1.3)), 0.7),
            Sometimes(K.RandomPlanckianJitter("CIED", select_from=list(range(3, 10)), p=1), 0.3),
            Sometimes(K.RandomSharpness((0.3, 2.5), p=1), 0.3),
        )

    def forward(self, images: Tensor) -> Tensor:
        return self.steps(images).clamp(0, 1) if self.training else images


class FruitLight(OrchardLight):
    """`OrchardLight`, and what a fruit must still be found in: night, colour casts and BGR."""

    def __init__(self) -> None:
        super().__init__()
        self.steps.insert(0, Sometimes(floodlight, NIGHT_SHARE))
        self.steps.append(Sometimes(K.ColorJitter(0.1, 0.3, (0.8, 1.7), 0.07), 0.25))
        self.steps.append(Sometimes(K.RandomRGBShift(0.06, 0.04, 0.06, p=1), 0.25))
        self.steps.append(Sometimes(rgb_to_bgr, BGR_SHARE))


def _uniform(images: Tensor, low: float, high: float) -> Tensor:
    return images.new_empty(len(images), 1, 1, 1).uniform_(low, high)


def _smooth_noise(images: Tensor, cell: int) -> Tensor:
    batch, _, height, width = images.shape
    coarse = images.new_empty(batch, 1, height // cell + 2, width // cell + 2).normal_()
    return F.interpolate(coarse, (height, width), mode="bicubic")
