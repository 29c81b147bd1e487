"""BTS, "from big to small", with the local planar guidance of Lee et al. (2019)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from orchardvision.nets.blocks import conv_bn_relu, logit_head
from orchardvision.nets.depth_bases.base import DepthBase, Pyramid

DILATIONS = (3, 6, 12, 18, 24)
MIN_FACING = 0.05
"""A steep plane can run parallel to a ray in the corner of a large cell."""


def _conv_elu(inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, 1, kernel // 2, bias=False), nn.ELU())


def _reduction(width: int, outputs: int) -> nn.Sequential:
    """1x1 convolutions that halve the width down to 8, and then give `outputs` values."""
    layers: list[nn.Module] = []
    while width > 8:
        layers.append(_conv_elu(width, width // 2, 1))
        width //= 2
    return nn.Sequential(*layers, nn.Conv2d(width, outputs, 1, bias=False))


def planar_depth(planes: Tensor, cell: int) -> Tensor:
    """Expands (B, 3, h, w) logits of tilt, heading and distance to (B, 1, h cell, w cell) depth.

    Depth is a share of the farthest, and lies on one plane within each cell.
    """
    tilt, heading, distance = planes.float().sigmoid().split(1, dim=1)
    tilt = tilt * math.pi / 3
    heading = heading * 2 * math.pi
    offsets = (torch.arange(cell).to(tilt) - (cell - 1) / 2) / cell
    across, down = offsets.repeat(cell), offsets.repeat_interleave(cell)
    lean = heading.cos() * across[:, None, None] + heading.sin() * down[:, None, None]
    facing = (tilt.sin() * lean + tilt.cos()).clamp(min=MIN_FACING)
    return F.pixel_shuffle(distance / facing, cell)


class UpStep(nn.Module):
    """Doubles a map's size and merges it with `extra` channels of other maps."""

    def __init__(self, inputs: int, outputs: int, extra: int, norm: bool = True) -> None:
        super().__init__()
        self.up = nn.Sequential(
            nn.Upsample(scale_factor=2),
            _conv_elu(inputs, outputs),
            nn.BatchNorm2d(outputs) if norm else nn.Identity(),
        )
        self.merge = _conv_elu(outputs + extra, outputs)

    def forward(self, features: Tensor, *others: Tensor) -> Tensor:
        return self.merge(torch.cat([self.up(features), *others], dim=1))


class DenseASPP(nn.Module):
    """Dilated convolutions that each read all earlier ones, fused to half the input's width."""

    def __init__(self, width: int) -> None:
        super().__init__()
        half = width // 2
        self.layers = nn.ModuleList(
            nn.Sequential(
                conv_bn_relu(width + index * half, width, 1),
                conv_bn_relu(width, half, dilation=dilation),
            )
            for index, dilation in enumerate(DILATIONS)
        )
        self.fuse = _conv_elu(width + len(DILATIONS) * half, half)

    def forward(self, features: Tensor) -> Tensor:
        for layer in self.layers:
            features = torch.cat([features, layer(features)], dim=1)
        return self.fuse(features)


class BTS(DepthBase):
    """Decodes to full size, guided by planes fitted at strides 8, 4 and 2.

    `widths` are the decoder's at strides 16, 8, 4, 2 and 1.
    """

    def __init__(
        self, pyramid: Pyramid, widths: tuple[int, ...], depth_range: tuple[float, float]
    ) -> None:
        super().__init__(depth_range, (1,))
        self.pyramid = pyramid
        top, *skips = pyramid.widths
        at16, at8, at4, at2, full = widths
        self.to16 = UpStep(top, at16, skips[0])
        self.to8 = UpStep(at16, at8, skips[1])
        self.context = DenseASPP(at8)
        self.to4 = UpStep(at8 // 2, at4, skips[2] + 1)
        self.to2 = UpStep(at4, at2, skips[3] + 1)
        self.to1 = UpStep(at2, full, 4, norm=False)
        self.planes8, self.planes4, self.planes2 = (_reduction(w, 3) for w in (at8 // 2, at4, at2))
        self.direct = _reduction(full, 1)
        self.output = logit_head(full)

    def logits(self, images: Tensor) -> list[Tensor]:
        top, skip16, skip8, skip4, skip2 = self.pyramid(images)
        features = self.context(self.to8(self.to16(top, skip16), skip8))
        guide8 = planar_depth(self.planes8(features), 8)
        features = self.to4(features, skip4, guide8[..., ::4, ::4])
        guide4 = planar_depth(self.planes4(features), 4)
        features = self.to2(features, skip2, guide4[..., ::2, ::2])
        guide2 = planar_depth(self.planes2(features), 2)
        features = self.to1.up(features)
        guides = self.direct(features).sigmoid(), guide2, guide4, guide8
        return [self.output(self.to1.merge(torch.cat([features, *guides], dim=1)))]
