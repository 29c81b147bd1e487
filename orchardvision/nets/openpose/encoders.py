"""ShuffleNetV2 with coordinate attention, and the VGG19 that it replaces."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torchvision.models.vgg import cfgs, make_layers

from orchardvision.nets.blocks import conv_bn_relu, resize_like
from orchardvision.nets.openpose.config import OpenPoseConfig

UNITS = (4, 8)


class CoordinateAttention(nn.Module):
    """Gates (B, C, H, W) features by row and by column, from the means along each."""

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = max(8, width // 32)
        self.squeeze = nn.Sequential(
            nn.Conv2d(width, hidden, 1, bias=False), nn.BatchNorm2d(hidden), nn.Hardswish()
        )
        self.rows = nn.Conv2d(hidden, width, 1)
        self.columns = nn.Conv2d(hidden, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        means = torch.cat([features.mean(3, keepdim=True), features.mean(2, keepdim=True).mT], 2)
        rows, columns = self.squeeze(means).split(features.shape[2:], dim=2)
        return features * self.rows(rows).sigmoid() * self.columns(columns).sigmoid().mT


def _separable(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    depthwise = conv_bn_relu(inputs, inputs, stride=stride, groups=inputs)[:2]
    return nn.Sequential(depthwise, conv_bn_relu(inputs, outputs, 1))


class ShuffleUnit(nn.Module):
    """ShuffleNetV2's unit, with attention at the end of its convolutions.

    Unlike torchvision's it keeps channels last in memory, where depthwise convolutions are fast.
    """

    def __init__(self, inputs: int, outputs: int, halves: bool) -> None:
        super().__init__()
        half = outputs // 2
        self.bypass = _separable(inputs, half, 2) if halves else None
        self.body = nn.Sequential(
            conv_bn_relu(inputs if halves else half, half, 1),
            _separable(half, half, 2 if halves else 1),
            CoordinateAttention(half),
        )

    def forward(self, features: Tensor) -> Tensor:
        if self.bypass:
            kept = self.bypass(features)
            used = features
        else:
            kept, used = features.chunk(2, dim=1)
        pair = [half.movedim(1, -1) for half in (kept, self.body(used))]
        return torch.stack(pair, dim=-1).flatten(3).movedim(-1, 1)


class ShuffleEncoder(nn.Module):
    """The paper's encoder. Returns its features at stride 16, and the deepest ones: the same."""

    stride = 16

    def __init__(self, config: OpenPoseConfig) -> None:
        super().__init__()
        self.width = self.deepest = config.widths[-1]
        self.stem = nn.Sequential(
            conv_bn_relu(3, 24, stride=2), _separable(24, config.widths[0], 2)
        )
        self.stages = nn.ModuleList(
            nn.Sequential(*(ShuffleUnit(inputs, width, index == 0) for index in range(count)))
            for (inputs, width), count in zip(pairwise(config.widths), UNITS, strict=True)
        )

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features = self.stem(images)
        for stage in self.stages:
            features = stage(features)
        return features, features


class FineShuffleEncoder(ShuffleEncoder):
    """The same with a decoder, which brings the features back to stride 4."""

    stride = 4

    def __init__(self, config: OpenPoseConfig) -> None:
        super().__init__(config)
        stem, middle, deepest = config.widths
        self.width = config.head_width
        wide = 2 * self.width
        self.stem[1] = conv_bn_relu(24, stem, stride=2)
        self.lower = nn.ModuleList([conv_bn_relu(deepest, wide), conv_bn_relu(wide, wide)])
        self.join = nn.ModuleList(
            [conv_bn_relu(wide + middle, wide, 1), conv_bn_relu(wide + stem, self.width, 1)]
        )

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        maps = [self.stem(images)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        features = deepest = maps.pop()
        for lower, join, finer in zip(self.lower, self.join, reversed(maps), strict=True):
            features = join(torch.cat([resize_like(lower(features), finer), finer], dim=1))
        return features, deepest


class VggEncoder(nn.Module):
    """VGG19's first ten convolutions and OpenPose's two more: 128 channels at stride 8, twice."""

    stride = 8
    width = deepest = 128

    def __init__(self) -> None:
        super().__init__()
        self.layers = make_layers([*cfgs["E"][:13], 256, 128])

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features = self.layers(images)
        return features, features
