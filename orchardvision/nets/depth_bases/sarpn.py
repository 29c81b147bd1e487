"""SARPN, the structure-aware residual pyramid network of Chen et al. (2019)."""

import torch
from torch import Tensor, nn

from orchardvision.nets.blocks import conv_bn_relu, logit_head, resize_like
from orchardvision.nets.depth_bases.base import DepthBase, Pyramid


class UpProjection(nn.Module):
    """Resizes a map to another's size, then sums a two-layer and a one-layer branch."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.deep = nn.Sequential(
            conv_bn_relu(inputs, outputs, 5), conv_bn_relu(outputs, outputs)[:2]
        )
        self.shallow = conv_bn_relu(inputs, outputs, 5)[:2]

    def forward(self, features: Tensor, like: Tensor) -> Tensor:
        features = resize_like(features, like)
        return (self.deep(features) + self.shallow(features)).relu()


class Level(nn.Module):
    """Fuses all of the encoder's maps at one size, and corrects the depth from the level above."""

    def __init__(self, encoder_widths: list[int], width: int, is_top: bool) -> None:
        super().__init__()
        each = max(width // 4, 1)
        half = max(width // 2, 1)
        self.projections = nn.ModuleList(UpProjection(inputs, each) for inputs in encoder_widths)
        self.fuse = conv_bn_relu(each * len(encoder_widths), width)
        self.top = conv_bn_relu(encoder_widths[0], width, 1) if is_top else None
        inputs = 2 * width if is_top else width
        self.residual = nn.Sequential(conv_bn_relu(inputs, inputs // 2), logit_head(inputs // 2))
        self.refine = nn.Sequential(
            conv_bn_relu(1, half), conv_bn_relu(half, half), logit_head(half)
        )

    def forward(self, maps: list[Tensor], like: Tensor, above: list[Tensor]) -> Tensor:
        projected = [project(m, like) for project, m in zip(self.projections, maps, strict=True)]
        fused = self.fuse(torch.cat(projected, dim=1))
        if self.top is None:
            logits = resize_like(above[-1], like) + self.residual(fused)
        else:
            logits = self.residual(torch.cat([self.top(maps[0]), fused], dim=1))
        return logits + self.refine(logits)


class SARPN(DepthBase):
    """Predicts depth at stride 32, then adds a residual at each finer level down to stride 2.

    `widths` are the five levels', from coarse to fine.
    """

    def __init__(
        self, pyramid: Pyramid, widths: tuple[int, ...], depth_range: tuple[float, float]
    ) -> None:
        super().__init__(depth_range, (32, 16, 8, 4, 2)[: len(widths)])
        self.pyramid = pyramid
        self.levels = nn.ModuleList(
            Level(pyramid.widths, width, is_top=index == 0) for index, width in enumerate(widths)
        )

    def logits(self, images: Tensor) -> list[Tensor]:
        maps = self.pyramid(images)
        outputs: list[Tensor] = []
        for level, like in zip(self.levels, maps, strict=False):
            outputs.append(level(maps, like, outputs))
        return outputs
