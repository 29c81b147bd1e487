"""Cost volumes: how well each cell of the left view matches the right view at each disparity.

A volume is (B, C, L, H/4, W/4), where level l stands for a disparity of 4 l pixels.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from orchardvision.nets.blocks import conv_bn_relu
from orchardvision.nets.rdnet.config import CELL, RDNetConfig
from orchardvision.nets.rdnet.features import Features


def correlate(left: Tensor, right: Tensor, levels: int) -> Tensor:
    """(..., W, levels) products of (..., W, C) rows: left at x with right at x - level, or 0.

    Each block of `levels` columns meets the two blocks that it can match in one matrix product,
    which is many times faster than a pass per level.
    """
    width = left.shape[-2]
    spare = -width % levels
    blocks = F.pad(left, (0, 0, 0, spare)).unflatten(-2, (-1, levels))
    others = F.pad(right, (0, 0, levels, spare)).unflatten(-2, (-1, levels)).mT
    products = torch.cat([blocks @ others[..., :-1, :, :], blocks @ others[..., 1:, :, :]], dim=-1)
    steps = torch.arange(levels, device=left.device)
    band = (levels + steps[:, None] - steps).expand(*products.shape[:-1], levels)
    return products.gather(-1, band).flatten(-3, -2)[..., :width, :]


def group_correlation(left: Tensor, right: Tensor, groups: int, levels: int) -> Tensor:
    """The (B, groups, levels, H, W) mean product over each group of (B, C, H, W) channels."""
    left, right = (x.unflatten(1, (groups, -1)).permute(0, 1, 3, 4, 2) for x in (left, right))
    return correlate(left / left.shape[-1], right, levels).permute(0, 1, 4, 2, 3)


def fine_correlation(left: Tensor, right: Tensor, disparities: int) -> Tensor:
    """(B, H/2, W/2, disparities) dot products of (B, C, H, W) features, as means of 2x2."""
    width = left.shape[-1]
    # (B, H/2, W, 2 C): any two neighbouring columns then make a block without being copied.
    ours, theirs = (
        x.unflatten(2, (-1, 2)).permute(0, 2, 4, 3, 1).flatten(3) for x in (left, right)
    )
    shifted = [ours / 4, theirs, F.pad(theirs, (0, 0, 1, 0))[:, :, :width]]
    blocks, *others = (x.unflatten(2, (-1, 2)).flatten(3) for x in shifted)
    even_and_odd = [correlate(blocks, other, disparities // 2) for other in others]
    return torch.stack(even_and_odd, dim=-1).flatten(3)


def inside(like: Tensor) -> Tensor:
    """(B, 1, L, H, W): 1 where a volume's match lies within the right view, else 0."""
    levels, _, width = (torch.arange(size, device=like.device) for size in like.shape[2:])
    return (width >= levels[:, None, None]).to(like).expand_as(like[:, :1])


class PaperVolume(nn.Module):
    """Group-wise correlation, beside a few features of each view."""

    def __init__(self, config: RDNetConfig, features: int) -> None:
        super().__init__()
        self.groups = config.groups
        self.width = config.groups + 2 * config.context_width
        self.compress = nn.Sequential(
            conv_bn_relu(features, 128), nn.Conv2d(128, config.context_width, 1, bias=False)
        )

    def forward(self, left: Features, right: Features, levels: int) -> Tensor:
        matches = group_correlation(left.deep, right.deep, self.groups, levels)
        ours, theirs = self.compress(torch.cat([left.deep, right.deep])).chunk(2)
        shifted = [F.pad(theirs, (level, 0))[..., : ours.shape[-1]] for level in range(levels)]
        beside = [ours[:, :, None] * inside(matches), torch.stack(shifted, dim=2)]
        return torch.cat([matches, *beside], dim=1)


class LeanVolume(nn.Module):
    """Correlations alone, most of them of small patches, which look alike in any scene."""

    def __init__(self, config: RDNetConfig) -> None:
        super().__init__()
        self.groups = config.groups
        self.width = config.groups + CELL + 1

    def forward(self, left: Features, right: Features, matches: Tensor) -> Tensor:
        """`matches` is the `fine_correlation`. Each level takes its four disparities of it."""
        deep = group_correlation(left.deep, right.deep, self.groups, matches.shape[-1] // CELL)
        cells = 4 * F.avg_pool2d(matches.movedim(-1, 1), 2).movedim(1, -1)
        fine = cells.unflatten(3, (-1, CELL)).movedim(3, 1)
        parts = [deep.movedim(1, -1), fine, inside(deep).movedim(1, -1)]
        return torch.cat(parts, dim=-1).movedim(-1, 1)  # channels last in memory
