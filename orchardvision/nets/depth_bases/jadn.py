"""A network in the style of JADN: feature distillation with joint attention.

Only a summary of the original (Sensors 21(1):54, 2021) was available, so the sizes are ours.
"""

import torch
from torch import Tensor, nn

from orchardvision.nets.blocks import conv_bn_relu, logit_head, resize_like
from orchardvision.nets.depth_bases.base import DepthBase, Pyramid

ROUNDS = 3


class JointAttention(nn.Module):
    """One gate, from the sum of a score for each channel and a wide-view score for each place."""

    def __init__(self, width: int) -> None:
        super().__init__()
        narrow = max(width // 4, 1)
        self.channel = nn.Sequential(nn.Linear(width, narrow), nn.ReLU(), nn.Linear(narrow, width))
        self.reduce = nn.Conv2d(width, narrow, 1)
        self.surroundings = nn.Sequential(
            nn.Conv2d(narrow, narrow, 3, stride=2, padding=1),
            nn.MaxPool2d(3, stride=2, padding=1),
            nn.Conv2d(narrow, narrow, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(narrow, narrow, 3, padding=1),
        )
        self.shortcut = nn.Conv2d(narrow, narrow, 1)
        self.restore = nn.Conv2d(narrow, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        narrow = self.reduce(features)
        spatial = self.restore(
            resize_like(self.surroundings(narrow), narrow) + self.shortcut(narrow)
        )
        channel = self.channel(features.mean(dim=(2, 3)))[..., None, None]
        return features * (channel + spatial).sigmoid()


class Distillation(nn.Module):
    """A residual block. Each round sets half the width aside and refines the rest further."""

    def __init__(self, width: int) -> None:
        super().__init__()
        half = width // 2
        self.keep = nn.ModuleList(conv_bn_relu(width, half, 1) for _ in range(ROUNDS))
        self.refine = nn.ModuleList(conv_bn_relu(width, width) for _ in range(ROUNDS))
        self.merge = nn.Conv2d(ROUNDS * half + width, width, 1)
        self.attention = JointAttention(width)

    def forward(self, features: Tensor) -> Tensor:
        kept = []
        refined = features
        for keep, refine in zip(self.keep, self.refine, strict=True):
            kept.append(keep(refined))
            refined = refine(refined)
        return features + self.attention(self.merge(torch.cat([*kept, refined], dim=1)))


class JADNStyle(DepthBase):
    """A decoder with one distillation block at each level.

    `widths` are the levels', from stride 32 down: five end at stride 2, four at stride 4.
    """

    def __init__(
        self, pyramid: Pyramid, widths: tuple[int, ...], depth_range: tuple[float, float]
    ) -> None:
        super().__init__(depth_range, (64 >> len(widths),))
        self.pyramid = pyramid
        self.joins = nn.ModuleList(
            conv_bn_relu(skip + above, width, 1)
            for skip, above, width in zip(pyramid.widths, (0, *widths), widths, strict=False)
        )
        self.blocks = nn.ModuleList(Distillation(width) for width in widths)
        self.output = logit_head(widths[-1])

    def logits(self, images: Tensor) -> list[Tensor]:
        features: Tensor | None = None
        for skip, join, block in zip(self.pyramid(images), self.joins, self.blocks, strict=False):
            above: list[Tensor] = [] if features is None else [resize_like(features, skip)]
            features = block(join(torch.cat([skip, *above], dim=1)))
        return [self.output(features)]
