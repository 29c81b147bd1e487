"""Small layers that several networks share."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from orchardvision.io.errors import InputError

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


def _in_float32_on_a_cpu(layer: Callable[[Tensor], Tensor], features: Tensor) -> Tensor:
    """Keeps a layer out of a CPU's autocast while it trains."""
    if features.is_cpu and torch.is_grad_enabled() and torch.is_autocast_enabled("cpu"):
        with torch.autocast("cpu", enabled=False):
            return layer(features.float())
    return layer(features)


class DilatedConv2d(nn.Conv2d):
    """On some CPUs, PyTorch's bf16 gradient of a dilated convolution's weights is garbage."""

    def forward(self, input: Tensor) -> Tensor:
        return _in_float32_on_a_cpu(super().forward, input)


class VolumeConv3d(nn.Conv3d):
    """The same fault strikes a 3D convolution over a volume that is thinner than its kernel."""

    def forward(self, input: Tensor) -> Tensor:
        if torch.is_grad_enabled() and input.shape[2] <= self.kernel_size[0]:
            return _in_float32_on_a_cpu(super().forward, input)
        return super().forward(input)


def conv_bn_relu(
    inputs: int,
    outputs: int,
    kernel: int = 3,
    *,
    stride: int = 1,
    dilation: int = 1,
    groups: int = 1,
) -> nn.Sequential:
    """A padded convolution with BatchNorm and ReLU."""
    padding = dilation * (kernel // 2)
    convolution = DilatedConv2d if dilation > 1 else nn.Conv2d
    return nn.Sequential(
        convolution(inputs, outputs, kernel, stride, padding, dilation, groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def timm_name(name: str) -> str:
    """The name, if timm itself has such a model."""
    # The name may come from a downloaded config, and timm would fetch one like "hf-hub:...".
    if not timm.is_model(name):
        raise InputError(f"timm has no encoder called {name!r}")
    return name


def timm_encoder(name: str, pretrained: bool, **options: Any) -> Any:
    """A timm model that returns its feature maps."""
    return timm.create_model(timm_name(name), pretrained=pretrained, features_only=True, **options)


class ImageInput(nn.Module):
    """Normalises (B, 3, H, W) RGB in [0, 1] and pads right and bottom to a multiple of 32."""

    mean: Tensor
    std: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(std).view(3, 1, 1), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        height, width = images.shape[-2:]
        padded = F.pad((images - self.mean) / self.std, (0, -width % 32, 0, -height % 32))
        return padded.contiguous(memory_format=torch.channels_last)


class BoundedDepth(nn.Module):
    """Turns logits into float32 metres within `depth_range`, evenly on a log scale."""

    def __init__(self, depth_range: tuple[float, float]) -> None:
        super().__init__()
        self.log_near, self.log_far = map(math.log, depth_range)

    def forward(self, logits: Tensor) -> Tensor:
        return (self.log_near + logits.float().sigmoid() * (self.log_far - self.log_near)).exp()


def logit_head(inputs: int, kernel: int = 3) -> nn.Conv2d:
    """A convolution to one channel that starts near 0, the middle of a `BoundedDepth`."""
    head = nn.Conv2d(inputs, 1, kernel, padding=kernel // 2)
    nn.init.normal_(head.weight, std=1e-3)
    return head


def resize_like(features: Tensor, like: Tensor) -> Tensor:
    """Bilinear resampling to another map's height and width."""
    return F.interpolate(features, like.shape[-2:], mode="bilinear")
