"""Low-resolution versions of true depth, to supervise a base network and to train an upsampler."""

import torch
from torch import Tensor
from torch.nn import functional as F


def _known_mean(values: Tensor, stride: int) -> Tensor:
    """The mean of each block's finite values; NaN for a block with none."""
    known = values.isfinite()
    pair = torch.cat([torch.where(known, values, 0), known], dim=1)
    total, count = F.avg_pool2d(pair, stride, ceil_mode=True).split(1, dim=1)
    return total / count


def shrink_depth(depth: Tensor, stride: int) -> Tensor:
    """The geometric mean of the known depths in each block of a (B, 1, H, W) map, or NaN."""
    return _known_mean(depth.log(), stride).exp()


def sensor_pair(depth: Tensor, stride: int) -> tuple[Tensor, Tensor]:
    """What a coarse sensor might measure of (B, 1, H, W) depth with NaN holes, and the truth.

    The truth is the depth with its relief flattened by a random amount, since few scenes have
    steps as deep as an orchard's. A sensor pixel is one point of its block or a mean over it.
    """
    pairs = []
    for truth in depth.split(1):
        if torch.rand(()) < 0.6:
            truth = truth ** (0.05 ** torch.rand(()).item())
        coarse, kind = _known_mean(truth, stride), torch.rand(()).item()
        if kind < 0.25:
            coarse = F.interpolate(truth, coarse.shape[-2:], mode="nearest-exact")
        elif kind < 0.7:  # the middle of the block, or a blur that reaches past it
            mode = "bilinear" if kind < 0.4 or kind > 0.6 else "bicubic"
            blurred = F.interpolate(truth, coarse.shape[-2:], mode=mode, antialias=kind >= 0.4)
            coarse = torch.where(blurred > coarse / 4, blurred, coarse)  # not holes or ringing
        pairs.append((coarse, truth))
    coarse_maps, truths = zip(*pairs, strict=True)
    return torch.cat(coarse_maps), torch.cat(truths)
