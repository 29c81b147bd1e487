"""The stages that turn a crop's features into heatmaps and a field."""

import math
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from orchardvision.nets.blocks import conv_bn_relu
from orchardvision.nets.openpose.config import OpenPoseConfig
from orchardvision.nets.openpose.encoders import ShuffleEncoder, VggEncoder


class Maps(NamedTuple):
    """What the network makes of a batch of crops, stage by stage.

    Attributes:
        heatmaps: (B, 2, h, w) of the stem and the calyx, where a sure peak is about 1. The
            original stages have a third channel, for the background.
        fields: (B, 2, h, w) unit vectors from stem to calyx, between the two.
        tilts: (B,) the sine of the axis's angle away from the camera; 0 unless `light`.
        deepest: The encoder's last features.
    """

    heatmaps: list[Tensor]
    fields: list[Tensor]
    tilts: Tensor
    deepest: Tensor


def _branch(inputs: int, outputs: int, config: OpenPoseConfig, first: bool) -> nn.Sequential:
    width = config.head_width
    if config.light:
        return nn.Sequential(
            conv_bn_relu(inputs, width, dilation=1 if first else 2),
            nn.Conv2d(width, outputs, 3, padding=1),
        )
    kernels, last = ((3, 3, 3, 1), 4 * width) if first else ((7, 7, 7, 7, 7, 1), width)
    layers, widths = nn.Sequential(), [inputs, *[width] * (len(kernels) - 1), last]
    for kernel, (before, after) in zip(kernels, pairwise(widths), strict=True):
        layers.extend(
            [nn.Conv2d(before, after, kernel, padding=kernel // 2), nn.ReLU(inplace=True)]
        )
    return layers.append(nn.Conv2d(last, outputs, 1))


class OpenPose(nn.Module):
    """`Maps` of (B, 3, size, size) crops in [0, 1]."""

    def __init__(self, config: OpenPoseConfig) -> None:
        super().__init__()
        if config.encoder not in ("shufflenet", "vgg19"):
            raise ValueError(f'encoder must be "shufflenet" or "vgg19", not {config.encoder!r}')
        self.config = config
        self.encoder = VggEncoder() if config.encoder == "vgg19" else ShuffleEncoder(config)
        self.heat_branches, self.field_branches = nn.ModuleList(), nn.ModuleList()
        points, inputs = 2 if config.light else 3, self.encoder.width
        for stage in range(config.stages):
            has_field = stage >= config.stages - config.field_stages
            self.heat_branches.append(_branch(inputs, points, config, stage == 0))
            if has_field:
                self.field_branches.append(_branch(inputs, 2, config, stage == 0))
            inputs = self.encoder.width + points + 2 * has_field
        self.tilt = nn.Linear(self.encoder.deepest, 1) if config.light else None
        if not config.light:  # with no normalisation, the default start fades over so many layers
            for layer in self.modules():
                if isinstance(layer, nn.Conv2d) and layer.out_channels > points:
                    nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")

    def forward(self, crops: Tensor) -> Maps:
        normalised = ((crops - 0.45) / 0.25).contiguous(memory_format=torch.channels_last)
        features, deepest = self.encoder(normalised)
        heatmaps: list[Tensor] = []
        fields: list[Tensor] = []
        for remaining, branch in enumerate(self.heat_branches, -len(self.heat_branches)):
            inputs = torch.cat([features, *heatmaps[-1:], *fields[-1:]], dim=1)
            inputs = inputs.contiguous(memory_format=torch.channels_last)
            heatmaps.append(self._heat(branch(inputs).float()))
            if -remaining <= len(self.field_branches):
                fields.append(self.field_branches[remaining](inputs).float())
        pooled = deepest.mean(dim=(2, 3))
        tilts = self.tilt(pooled)[:, 0].tanh() if self.tilt else torch.zeros_like(pooled[:, 0])
        return Maps(heatmaps, fields, tilts.float(), deepest)

    def _heat(self, outputs: Tensor) -> Tensor:
        if not self.config.light:
            return outputs
        cells_in_a_peak = 2 * math.pi * (self.config.sigma / self.encoder.stride) ** 2
        return outputs.flatten(2).softmax(dim=2).view(outputs.shape) * cells_in_a_peak
