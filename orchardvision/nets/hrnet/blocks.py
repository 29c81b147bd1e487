"""The three parts that the paper adds to HRNet."""

import torch
from torch import Tensor, nn

from orchardvision.nets.blocks import conv_bn_relu


class DenseBlock(nn.Module):
    """Four densely connected layers, then a 1x1 convolution to `outputs` channels."""

    def __init__(self, inputs: int, outputs: int, growth: int, layers: int = 4) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Sequential(
                nn.BatchNorm2d(inputs + index * growth),
                nn.ReLU(inplace=True),
                conv_bn_relu(inputs + index * growth, 4 * growth, 1),
                nn.Conv2d(4 * growth, growth, 3, padding=1, bias=False),
            )
            for index in range(layers)
        )
        self.project = nn.Conv2d(inputs + layers * growth, outputs, 1, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, features: Tensor) -> Tensor:
        for layer in self.layers:
            features = torch.cat([features, layer(features)], dim=1)
        return self.norm(self.project(features))


class DenseResidual(DenseBlock):
    """A dense block added to its input, starting as the identity."""

    def __init__(self, channels: int, growth: int) -> None:
        super().__init__(channels, channels, growth)
        nn.init.zeros_(self.norm.weight)

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


class CBAM(nn.Module):
    """A channel gate, then a spatial gate. Both start at one half, whatever the input."""

    INITIAL_GAIN = 0.25

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(channels // 16, 1)
        expand = nn.Linear(hidden, channels)
        norm = nn.BatchNorm2d(1)
        self.channel = nn.Sequential(nn.Linear(channels, hidden), nn.ReLU(), expand)
        self.spatial = nn.Sequential(nn.Conv2d(2, 1, 7, padding=3, bias=False), norm)
        for parameter in (expand.weight, expand.bias, norm.weight):
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor) -> Tensor:
        gate = self.channel(features.mean(dim=(2, 3))) + self.channel(features.amax(dim=(2, 3)))
        features = features * gate.sigmoid()[..., None, None]
        summary = torch.stack([features.amax(dim=1), features.mean(dim=1)], dim=1)
        return features * self.spatial(summary).sigmoid()


class AttentionFusion(nn.Module):
    """Concatenates `count` maps of one shape, applies CBAM, and mixes them back into one."""

    def __init__(self, channels: int, count: int, start_as_sum: bool) -> None:
        super().__init__()
        self.attention = CBAM(count * channels)
        self.mix = nn.Conv2d(count * channels, channels, 1, bias=False)
        if start_as_sum:
            with torch.no_grad():
                self.mix.weight.copy_(torch.eye(channels).repeat(1, count)[..., None, None])

    def forward(self, maps: list[Tensor]) -> Tensor:
        return self.mix(self.attention(torch.cat(maps, dim=1))) / CBAM.INITIAL_GAIN


class StripeRefinement(nn.Module):
    """Gathers along rows and columns with 3x11 and 11x3 kernels, keeping the map's shape."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.rows = nn.Conv2d(channels, channels, (3, 11), padding=(1, 5))
        self.columns = nn.Conv2d(channels, channels, (11, 3), padding=(5, 1))
        self.merge = conv_bn_relu(channels, channels)
        self.refine = nn.Sequential(*(conv_bn_relu(channels, channels, 5) for _ in range(2)))

    def forward(self, features: Tensor) -> Tensor:
        stripes = self.merge(self.rows(features) + self.columns(features))
        return stripes + self.refine(stripes)


class StripeResidual(StripeRefinement):
    """Stripe refinement added to its input, starting faint: untrained, it only blurs."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels)
        self.gain = nn.Parameter(torch.full((channels, 1, 1), 0.1))

    def forward(self, features: Tensor) -> Tensor:
        return features + self.gain * super().forward(features)
