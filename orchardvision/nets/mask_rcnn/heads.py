"""The two heads that read each region: its class and box, and its mask."""

import torch
from torch import Tensor, nn
from torchvision import ops
from torchvision.models.detection._utils import BoxCoder
from torchvision.models.detection.faster_rcnn import TwoMLPHead

from orchardvision.nets.blocks import conv_bn_relu
from orchardvision.nets.mask_rcnn.config import MaskRCNNConfig

POOLED_STRIDES = (4, 8, 16, 32)
MASK_SIDE = 28


def _pool(side: int) -> ops.MultiScaleRoIAlign:
    """RoIAlign on the level where a bin spans at most two cells, so one sample covers it."""
    names = [str(stride) for stride in POOLED_STRIDES]
    return ops.MultiScaleRoIAlign(names, side, sampling_ratio=1, canonical_scale=16 * side)


class RegionFeatures:
    """The pyramid in the form that RoIAlign reads, converted once for both heads."""

    def __init__(self, maps: dict[int, Tensor]) -> None:
        self.maps = {str(s): maps[s].float().contiguous() for s in POOLED_STRIDES}
        height, width = maps[4].shape[-2:]
        self.sizes = [(4 * height, 4 * width)]


class BoxHead(nn.Module):
    """Classifies regions and refines their boxes.

    Boxes and masks are shared between classes, so new classes replace `classify` alone.
    """

    def __init__(self, config: MaskRCNNConfig, class_count: int) -> None:
        super().__init__()
        self.pool = _pool(7)
        self.coder = BoxCoder((10.0, 10.0, 5.0, 5.0))
        self.hidden = TwoMLPHead(config.width * 7 * 7, config.box_width)
        self.classify = nn.Linear(config.box_width, 1 + class_count)
        self.regress = nn.Linear(config.box_width, 4)

    def forward(self, features: RegionFeatures, regions: list[Tensor]) -> tuple[Tensor, Tensor]:
        """(R, 1 + classes) logits, background first, and (R, 4) boxes, over all images."""
        hidden = self.hidden(self.pool(features.maps, regions, features.sizes))
        boxes = self.coder.decode_single(self.regress(hidden).float(), torch.cat(regions))
        return self.classify(hidden).float(), boxes


class MaskHead(nn.Module):
    """Draws a 28x28 mask in each region with dilated convolutions."""

    def __init__(self, config: MaskRCNNConfig) -> None:
        super().__init__()
        width = config.width
        self.pool = _pool(MASK_SIDE // 2)
        self.layers = nn.Sequential(
            *(conv_bn_relu(width, width, dilation=rate) for rate in config.mask_dilations),
            nn.ConvTranspose2d(width, config.mask_width, 2, stride=2),
            nn.ReLU(inplace=True),
            nn.Conv2d(config.mask_width, 1, 1),
        )

    def forward(self, features: RegionFeatures, regions: list[Tensor]) -> Tensor:
        """(R, 28, 28) logits over all images."""
        pooled = self.pool(features.maps, regions, features.sizes)
        return self.layers(pooled.contiguous(memory_format=torch.channels_last))[:, 0].float()

    def certainty(self, logits: Tensor) -> Tensor:
        """(R,) the mean probability inside each mask, from 0.5 to 1.

        It is 1 for a head that never saw a mask, whose doubt says nothing about the fruit.
        """
        inside = logits > 0
        mean = ((logits.sigmoid() * inside).sum((1, 2)) + 0.5) / (inside.sum((1, 2)) + 1)
        return torch.where(self.get_buffer("layers.0.1.num_batches_tracked") > 0, mean, 1.0)
