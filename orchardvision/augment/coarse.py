"""Low-resolution versions of true depth, to supervise a base network and to train an upsampler."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

RELIEF_POWERS = (0.08, 2.0)
_BLURS = (("bilinear", False), ("bilinear", True), ("bicubic", True))


def _known_mean(values: Tensor, stride: int) -> Tensor:
    """The mean of each block's finite values; NaN for a block with none."""
    known = values.isfinite()
    pair = torch.cat([torch.where(known, values, 0), known], dim=1)
    total, count = F.avg_pool2d(pair, stride, ceil_mode=True).split(1, dim=1)
    return total / count


def shrink_depth(depth: Tensor, stride: int) -> Tensor:
    """The middle pixel of each block of a (B, 1, H, W) map; NaN if that lies past its edge.

    A mean across an edge would be a distance where nothing is.
    """
    padding = (0, -depth.shape[-1] % stride, 0, -depth.shape[-2] % stride)
    return F.pad(depth, padding, value=torch.nan)[..., stride // 2 :: stride, stride // 2 :: stride]


def vary_relief(depth: Tensor) -> tuple[Tensor, Tensor]:
    """(B, 1, H, W) depth to random (B, 1, 1, 1) powers, and those. Few scenes are as deep."""
    powers = depth.new_empty(len(depth), 1, 1, 1).uniform_(*map(math.log, RELIEF_POWERS)).exp()
    return depth**powers, powers


def sense_coarsely(depth: Tensor, stride: int) -> Tensor:
    """What a coarse sensor might measure of (B, 1, H, W) depth with NaN holes.

    For each map, a pixel is one point of its block, the block's mean, or a blur around it.
    """
    maps = []
    for truth in depth.split(1):
        coarse = _known_mean(truth, stride)
        kind = torch.rand(()).item()
        if kind < 0.25:
            coarse = F.interpolate(truth, coarse.shape[-2:], mode="nearest-exact")
        elif kind < 0.7:
            mode, antialias = _BLURS[int(torch.randint(len(_BLURS), ()))]
            blurred = F.interpolate(truth, coarse.shape[-2:], mode=mode, antialias=antialias)
            coarse = torch.where(blurred > coarse / 4, blurred, coarse)  # not holes or ringing
        maps.append(coarse)
    return torch.cat(maps)
