"""What both views are described by: shared residual features, and the edges found in them."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from orchardvision.nets.blocks import conv_bn_relu, resize_like
from orchardvision.nets.rdnet.config import CELL, RDNetConfig

_INPUTS = 6  # colours and their local contrast
_PATCH_WIDTH = 16
_NOISE_FLOOR = 0.01
"""Contrast below about this is not stretched, since it is mostly the sensor's noise."""


class Features(NamedTuple):
    """A batch of views.

    Attributes:
        colours: (B, 3, H, W) standardised RGB.
        fine: (B, C, H, W) descriptions of small patches, of about unit length.
        shallow: (B, C, H/2, W/2).
        deep: (B, C, H/4, W/4).
        edges: (B, 1, H, W) logits, which are 0 without an edge branch.
    """

    colours: Tensor
    fine: Tensor
    shallow: Tensor
    deep: Tensor
    edges: Tensor


class Residual(nn.Module):
    """Two 3x3 convolutions beside a shortcut, with no activation after the sum."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> None:
        super().__init__()
        self.body = nn.Sequential(
            conv_bn_relu(inputs, outputs, stride=stride, dilation=dilation),
            conv_bn_relu(outputs, outputs, dilation=dilation)[:2],
        )
        reshapes = inputs != outputs or stride > 1
        self.shortcut = (
            conv_bn_relu(inputs, outputs, 1, stride=stride)[:2] if reshapes else nn.Identity()
        )

    def forward(self, features: Tensor) -> Tensor:
        return self.body(features) + self.shortcut(features)


class EdgeBranch(nn.Module):
    """Fuses one side output per feature map into (B, 1, H, W) logits, at the first map's size."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.sides = nn.ModuleList(conv_bn_relu(width, 1, 1)[:2] for width in widths)
        self.fuse = nn.Conv2d(len(widths), 1, 1)
        nn.init.constant_(self.fuse.weight, 1 / len(widths))

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        sides = [resize_like(side(x), maps[0]) for side, x in zip(self.sides, maps, strict=True)]
        return self.fuse(torch.cat(sides, dim=1))


class FeatureExtractor(nn.Module):
    """`Features` of (B, 3, H, W) RGB in [0, 1], whose sides are multiples of 4.

    Without `fine`, the full-size features are not learned.
    """

    def __init__(self, config: RDNetConfig, edges: bool, fine: bool, stem_depth: int) -> None:
        super().__init__()
        first = config.widths[0]
        patch = _PATCH_WIDTH if fine else _INPUTS
        self.patches = conv_bn_relu(_INPUTS, patch) if fine else nn.Identity()
        self.describe = (
            nn.Conv2d(patch, config.fine_width, 3, padding=1, bias=False) if fine else nn.Identity()
        )
        self.stem = nn.Sequential(
            conv_bn_relu(_INPUTS, first, stride=2),
            *(conv_bn_relu(first, first) for _ in range(stem_depth - 1)),
        )
        self.stages = nn.ModuleList()
        inputs = first
        layout = zip(config.widths, config.depths, (1, 2, 1, 1), (1, 1, 1, 2), strict=True)
        for width, depth, stride, dilation in layout:
            rest = (Residual(width, width, 1, dilation) for _ in range(depth - 1))
            self.stages.append(nn.Sequential(Residual(inputs, width, stride, dilation), *rest))
            inputs = width
        self.edge_branch = EdgeBranch([patch, first, *config.widths]) if edges else None
        self.width = sum(config.widths[1:])
        # With the edge map as one more channel, the features would not divide into groups.
        self.project = nn.Conv2d(self.width + 1 if edges else self.width, self.width, 1)

    def forward(self, images: Tensor) -> Features:
        colours = (images - 0.45) / 0.25
        pixels = torch.cat([colours, local_contrast(images)], dim=1)
        patches = self.patches(pixels)
        maps = [patches, self.stem(pixels)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        deep = maps[-3:]
        edges = torch.zeros_like(images[:, :1])
        if self.edge_branch is not None:
            edges = self.edge_branch(maps)
            deep.append(F.avg_pool2d(edges.sigmoid(), CELL))
        fine = self.describe(patches)
        # Just under unit length. A faint description stays short, and so counts for less.
        fine = fine * ((fine * fine).sum(dim=1, keepdim=True) + 0.05).rsqrt()
        return Features(colours, fine, maps[2], self.project(torch.cat(deep, dim=1)), edges)


def local_contrast(images: Tensor) -> Tensor:
    """Each pixel against its neighbourhood, which two cameras agree on whatever their exposure."""

    def around(values: Tensor) -> Tensor:
        coarse = F.avg_pool2d(F.avg_pool2d(values, 2), 3, 1, 1, count_include_pad=False)
        return resize_like(coarse, values)

    detail = images - around(images)
    return detail / (around(detail.abs().mean(dim=1, keepdim=True)) + _NOISE_FLOOR)
