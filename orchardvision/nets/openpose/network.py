"""The stages that turn a crop's features into heatmaps and a field."""

import math
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from orchardvision.io.errors import InputError
from orchardvision.losses import keypoints as losses
from orchardvision.losses.masking import masked_mean
from orchardvision.nets.blocks import conv_bn_relu
from orchardvision.nets.openpose.config import OpenPoseConfig
from orchardvision.nets.openpose.encoders import FineShuffleEncoder, ShuffleEncoder, VggEncoder

LIGHT_FIELD_WEIGHT = 0.05
TILT_WEIGHT = 2.0


class Maps(NamedTuple):
    """What the network makes of a batch of crops, stage by stage.

    Attributes:
        heatmaps: (B, 2, h, w) of the stem and the calyx, where a sure peak is about 1. The
            original stages have a third channel, for the background.
        fields: (B, 2, h, w) unit vectors from stem to calyx, between the two.
        tilts: (B,) the sine of the axis's angle away from the camera; 0 from the paper's network.
        deepest: The encoder's last features.
    """

    heatmaps: list[Tensor]
    fields: list[Tensor]
    tilts: Tensor
    deepest: Tensor


class OpenPose(nn.Module):
    """The paper's stages, or the original's. Gives `Maps` of (B, 3, size, size) crops in [0, 1]."""

    heat_channels = 3
    shufflenet = ShuffleEncoder
    heat_loss = staticmethod(losses.map_loss)

    def __init__(self, config: OpenPoseConfig) -> None:
        super().__init__()
        if config.encoder not in ("shufflenet", "vgg19"):
            raise InputError(f'encoder must be "shufflenet" or "vgg19", not {config.encoder!r}')
        self.config = config
        self.encoder = VggEncoder() if config.encoder == "vgg19" else self.shufflenet(config)
        self.heat_branches = nn.ModuleList()
        self.field_branches = nn.ModuleList()
        self.first_field_stage = max(config.stages - config.field_stages, 0)
        inputs = self.encoder.width
        for stage in range(config.stages):
            self.heat_branches.append(self.branch(inputs, self.heat_channels, first=stage == 0))
            outputs = self.heat_channels
            if stage >= self.first_field_stage:
                self.field_branches.append(self.branch(inputs, 2, first=stage == 0))
                outputs += 2
            inputs = self.encoder.width + outputs

    def branch(self, inputs: int, outputs: int, first: bool) -> nn.Sequential:
        """The convolutions of one stage."""
        width = self.config.head_width
        kernels = (3, 3, 3, 1) if first else (7, 7, 7, 7, 7, 1)
        widths = [inputs, *[width] * (len(kernels) - 1), 4 * width if first else width]
        layers = nn.Sequential()
        for kernel, (before, after) in zip(kernels, pairwise(widths), strict=True):
            convolution = nn.Conv2d(before, after, kernel, padding=kernel // 2)
            # With no normalisation, the default start would fade over so many layers.
            nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
            layers.extend([convolution, nn.ReLU(inplace=True)])
        return layers.append(nn.Conv2d(widths[-1], outputs, 1))

    def heat(self, outputs: Tensor) -> Tensor:
        """The heatmaps that a branch's outputs stand for."""
        return outputs

    def tilts(self, deepest: Tensor) -> Tensor:
        """The (B,) sines of tilt."""
        return torch.zeros_like(deepest[:, 0, 0, 0])

    def forward(self, crops: Tensor) -> Maps:
        normalised = ((crops - 0.45) / 0.25).contiguous(memory_format=torch.channels_last)
        features, deepest = self.encoder(normalised)
        heatmaps: list[Tensor] = []
        fields: list[Tensor] = []
        for stage, branch in enumerate(self.heat_branches):
            inputs = torch.cat([features, *heatmaps[-1:], *fields[-1:]], dim=1)
            inputs = inputs.contiguous(memory_format=torch.channels_last)
            heatmaps.append(self.heat(branch(inputs).float()))
            if stage >= self.first_field_stage:
                fields.append(self.field_branches[stage - self.first_field_stage](inputs).float())
        return Maps(heatmaps, fields, self.tilts(deepest).float(), deepest)

    def losses(self, maps: Maps, points: Tensor, tilts: Tensor) -> dict[str, Tensor]:
        """The named losses for (B, 2, 2) points in the crops' pixels and (B,) sines, or NaN."""
        side = maps.fields[0].shape[-1]
        known = points.isfinite().flatten(1).all(dim=1)
        cells = points.nan_to_num(0) / self.encoder.stride
        peaks = losses.heatmap_targets(cells, side, self.config.sigma / self.encoder.stride)
        field = losses.field_targets(cells, side)
        return {
            "heatmaps": torch.stack([self.heat_loss(x, peaks, known) for x in maps.heatmaps]).sum(),
            "field": torch.stack([losses.map_loss(x, field, known) for x in maps.fields]).sum(),
        }


class LightOpenPose(OpenPose):
    """Finer maps, two small convolutions a stage, heatmaps that are probabilities, and a tilt."""

    heat_channels = 2
    shufflenet = FineShuffleEncoder
    heat_loss = staticmethod(losses.peak_loss)

    def __init__(self, config: OpenPoseConfig) -> None:
        super().__init__(config)
        self.tilt = nn.Linear(self.encoder.deepest, 1)

    def branch(self, inputs: int, outputs: int, first: bool) -> nn.Sequential:
        width = self.config.head_width
        hidden = conv_bn_relu(inputs, width, dilation=1 if first else 2)
        return nn.Sequential(hidden, nn.Conv2d(width, outputs, 3, padding=1))

    def heat(self, outputs: Tensor) -> Tensor:
        cells_in_a_peak = 2 * math.pi * (self.config.sigma / self.encoder.stride) ** 2
        return outputs.flatten(2).softmax(dim=2).view(outputs.shape) * cells_in_a_peak

    def tilts(self, deepest: Tensor) -> Tensor:
        return self.tilt(deepest.mean(dim=(2, 3)))[:, 0].tanh()

    def losses(self, maps: Maps, points: Tensor, tilts: Tensor) -> dict[str, Tensor]:
        terms = super().losses(maps, points, tilts)
        errors = (maps.tilts - tilts.nan_to_num(0)).abs()
        tilt = TILT_WEIGHT * masked_mean(errors, tilts.isfinite())
        return terms | {"field": LIGHT_FIELD_WEIGHT * terms["field"], "tilt": tilt}
