"""Hierarchical aggregation: 3D hourglasses that turn a cost volume into disparity logits."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from orchardvision.nets.blocks import VolumeConv3d, conv_bn_relu
from orchardvision.nets.rdnet.config import CELL, RDNetConfig
from orchardvision.nets.rdnet.spreading import Spread

HOURGLASSES = 3


def conv3d(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """A 3D convolution with BatchNorm and ReLU."""
    return nn.Sequential(
        VolumeConv3d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm3d(outputs),
        nn.ReLU(inplace=True),
    )


class Hourglass(nn.Module):
    """Halves a volume twice and restores it. On the way down, it may take in coarser volumes."""

    def __init__(self, config: RDNetConfig, fuses: bool) -> None:
        super().__init__()
        levels = list(pairwise(config.volume_widths))
        fused = config.volume_widths[0] if fuses else 0
        self.down = nn.ModuleList(conv3d(outer, inner, stride=2) for outer, inner in levels)
        self.merge = nn.ModuleList(conv3d(inner + fused, inner) for _, inner in levels)
        self.up = nn.ModuleList(
            nn.Sequential(self.doubling(inner, outer), nn.BatchNorm3d(outer))
            for outer, inner in levels
        )
        self.skip = nn.ModuleList(self.shortcut(outer) for outer, _ in levels)
        self.spread: Spread | None = None

    def doubling(self, inputs: int, outputs: int) -> nn.Module:
        return nn.ConvTranspose3d(inputs, outputs, 3, 2, padding=1, output_padding=1, bias=False)

    def shortcut(self, width: int) -> nn.Module:
        return conv3d(width, width, 1)[:2]

    def forward(self, volume: Tensor, coarser: Sequence[Tensor], context: Tensor | None) -> Tensor:
        scales = [volume]
        for index, (down, merge) in enumerate(zip(self.down, self.merge, strict=True)):
            halved = down(scales[-1])
            halved = merge(torch.cat([halved, coarser[index]], dim=1) if coarser else halved)
            if self.spread is not None and index == 0:
                halved = self.spread(halved, context)
            scales.append(halved)
        volume = scales.pop()
        for up, skip in zip(reversed(self.up), reversed(self.skip), strict=True):
            volume = up(volume).add_(skip(scales.pop())).relu_()
        return volume


class LeanHourglass(Hourglass):
    """A cheaper way up, and at half size a `Spread` of the evidence."""

    def __init__(self, config: RDNetConfig, fuses: bool) -> None:
        super().__init__(config, fuses)
        self.spread = Spread(config.volume_widths[1], config.context_width)

    def doubling(self, inputs: int, outputs: int) -> nn.Module:
        return nn.ConvTranspose3d(inputs, outputs, 2, 2, bias=False)

    def shortcut(self, width: int) -> nn.Module:
        return nn.Identity()


class Entry(nn.Module):
    """The paper's first four convolutions, of which the last two are residual."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.first = nn.Sequential(conv3d(inputs, width), conv3d(width, width))
        self.second = nn.Sequential(conv3d(width, width), conv3d(width, width)[:2])

    def forward(self, volume: Tensor, features: Tensor) -> tuple[Tensor, None]:
        volume = self.first(volume)
        return volume + self.second(volume), None


class GuidedEntry(nn.Module):
    """One convolution, gated by the left view. Also returns that view's context at 1/8 size."""

    def __init__(self, inputs: int, width: int, features: int, context: int) -> None:
        super().__init__()
        self.first = conv3d(inputs, width)
        self.gate = nn.Conv2d(features, width, 1)
        self.context = conv_bn_relu(features, context, stride=2)

    def forward(self, volume: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        gate = 2 * self.gate(features).sigmoid()
        return self.first(volume) * gate[:, :, None], self.context(features)


class Head(nn.Module):
    """(B, L, H, W) logits from a volume of L levels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden = conv3d(width, width)
        self.out = VolumeConv3d(width, 1, 3, 1, 1, bias=False)

    def forward(self, volume: Tensor) -> Tensor:
        return self.out(self.hidden(volume))[:, 0]


class LeanHead(nn.Module):
    """(B, 4 L, H, W) logits: one for each pixel of disparity."""

    def __init__(self, width: int, hidden: bool) -> None:
        super().__init__()
        self.hidden = conv3d(width, width) if hidden else nn.Identity()
        self.out = nn.Linear(width, CELL)

    def forward(self, volume: Tensor) -> Tensor:
        return self.out(self.hidden(volume).movedim(1, -1)).movedim(-1, 2).flatten(1, 2)


class Aggregation(nn.Module):
    """Logits from before the hourglasses and after each, or outside training the last alone."""

    def __init__(
        self,
        config: RDNetConfig,
        inputs: int,
        multi_scale: bool,
        entry: nn.Module,
        hourglass: type[Hourglass],
        heads: Sequence[nn.Module],
    ) -> None:
        super().__init__()
        width = config.volume_widths[0]
        self.entry = entry
        sources = (inputs, width) if multi_scale else ()
        self.halve = nn.ModuleList(conv3d(source, width, stride=2) for source in sources)
        self.hourglasses = nn.ModuleList(
            hourglass(config, fuses=multi_scale and index == 0) for index in range(HOURGLASSES)
        )
        self.heads = nn.ModuleList(heads)

    def forward(self, volume: Tensor, features: Tensor) -> list[Tensor]:
        coarser: list[Tensor] = []
        for halve in self.halve:
            coarser.append(halve(coarser[-1] if coarser else volume))
        volume, context = self.entry(volume, features)
        logits = []
        for head, hourglass in zip(self.heads, self.hourglasses, strict=False):
            if self.training:
                logits.append(head(volume))
            volume = hourglass(volume, coarser, context)
            coarser = []
        return [*logits, self.heads[-1](volume)]
