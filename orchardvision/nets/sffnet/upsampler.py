"""SFFNet itself: guided depth super-resolution by selective feature fusion."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from orchardvision.nets.blocks import conv_bn_relu
from orchardvision.predictors.upsampling import FACTOR

WINDOW = 5
"""The coarse pixels, each way, among which a depth is compared with its neighbours."""
FLAT = 0.01
"""Relief under this share of the distance is not magnified."""


def _conv_relu(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2), nn.ReLU(True))


def _shallow_features(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(
        _conv_relu(inputs, width), _conv_relu(width, width), _conv_relu(width, width, 1)
    )


class SelectiveFusion(nn.Module):
    """Adds photo features and depth features, each weighted by an attention map of its own."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention = nn.Sequential(
            nn.Conv2d(2 * width, width, 1),
            conv_bn_relu(width, width),
            conv_bn_relu(width, width // 2),
            nn.Conv2d(width // 2, 2, 3, padding=1),
            nn.Sigmoid(),
        )

    def forward(self, guide: Tensor, depth: Tensor) -> Tensor:
        weights = self.attention(torch.cat([guide, depth], dim=1))
        return weights[:, :1] * guide + weights[:, 1:] * depth


def known_at(coarse: Tensor, size: torch.Size) -> Tensor:
    """Which full-size pixels lie in a pixel of (B, 1, h, w) depth that is not a hole."""
    enlarged = F.interpolate(coarse, scale_factor=FACTOR, mode="nearest")
    return enlarged[..., : size[0], : size[1]].isfinite()


def local_relief(log_depth: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's offset from its neighbours' mean as a share of their range, and that range.

    Holes have no offset and are no one's neighbour.
    """

    def highest(values: Tensor) -> Tensor:
        return F.max_pool2d(torch.where(known, values, -torch.inf), WINDOW, 1, WINDOW // 2)

    sums = F.avg_pool2d(torch.cat([log_depth * known, known], dim=1), WINDOW, 1, WINDOW // 2)
    mean = sums[:, :1] / sums[:, 1:].clamp(min=1e-6)
    spread = (highest(log_depth) + highest(-log_depth)).clamp(min=0).detach() + FLAT
    return known * (log_depth - mean) / spread, spread


class SFFNet(nn.Module):
    """From (B, 3, 4h, 4w) RGB in [0, 1] and (B, 1, h, w) depth to (B, 1, 4h, 4w) depth.

    This is the paper's: bilinear interpolation plus a free residual, which starts at 0. The output
    in a hole (NaN or 0) is finite and means nothing.

    Depth may also be (kB, 1, h, w), for k versions of each image's depth.
    """

    depth_channels = 1

    def __init__(self, width: int = 64, full_size_guide: bool = False) -> None:
        super().__init__()
        self.full_size_guide = full_size_guide
        self.photo = _shallow_features(3, width)
        self.depth = _shallow_features(self.depth_channels, width)
        self.downs = nn.ModuleList(_conv_relu(width, width, stride=2) for _ in range(2))
        self.fusions = nn.ModuleList(SelectiveFusion(width) for _ in range(2))
        self.ups = nn.ModuleList(
            nn.Sequential(nn.Conv2d(width, 4 * width, 3, padding=1), nn.PixelShuffle(2))
            for _ in range(2)
        )
        self.output = nn.Conv2d(width, 1, 3, padding=1, bias=False)
        for layer in (*self.photo.modules(), *self.depth.modules(), *self.downs.modules()):
            if isinstance(layer, nn.Conv2d):  # with no BatchNorm, the default would fade the signal
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        nn.init.zeros_(self.output.weight)
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor, depth: Tensor) -> Tensor:
        known = depth.isfinite() & (depth > 0)
        depth = torch.where(known, depth.float(), 0)
        return _enlarged(depth, known) + self._residual(images, depth).float()

    def _residual(self, images: Tensor, coarse: Tensor) -> Tensor:
        guides = [self.photo((4 * images - 2).contiguous(memory_format=torch.channels_last))]
        for down in self.downs:
            guides.append(down(guides[-1]))
        if (versions := len(coarse) // len(images)) > 1:
            guides = [torch.cat([guide] * versions) for guide in guides]
        features = self.depth(coarse.to(images).contiguous(memory_format=torch.channels_last))
        for fuse, up in zip(self.fusions, self.ups, strict=True):
            features = up(fuse(guides.pop(), features.relu()))
        return self.output((features + guides.pop() if self.full_size_guide else features).relu())


class ReliefSFFNet(SFFNet):
    """Sees only local relief, and corrects log depth in proportion to that.

    So any unit of depth serves, a flat wall does not take on the pattern of its paint, and holes do
    not affect the rest.
    """

    depth_channels = 2

    def forward(self, images: Tensor, depth: Tensor) -> Tensor:
        known = depth.isfinite() & (depth > 0)
        log_depth = torch.where(known, depth.float(), 1).log()
        offsets, spread = local_relief(log_depth, known)
        residual = self._residual(images, torch.cat([3 * offsets, spread.tanh()], dim=1))
        spread = F.interpolate(spread, scale_factor=FACTOR, mode="bilinear")
        return (_enlarged(log_depth, known) + spread * residual.float().tanh()).exp()


def _enlarged(values: Tensor, known: Tensor) -> Tensor:
    """Bilinear interpolation among the known values alone. The others must be 0."""
    both = F.interpolate(torch.cat([values, known], dim=1), scale_factor=FACTOR, mode="bilinear")
    return both[:, :1] / both[:, 1:].clamp(min=1e-6)
