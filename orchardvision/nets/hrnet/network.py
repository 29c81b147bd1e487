"""The depth network: the HRNet encoder and its head."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from orchardvision.nets.blocks import ImageInput, conv_bn_relu
from orchardvision.nets.hrnet.blocks import CBAM, StripeRefinement
from orchardvision.nets.hrnet.config import HRNetConfig
from orchardvision.nets.hrnet.encoder import hrnet_encoder


class HRNetDepth(nn.Module):
    """From (B, 3, H, W) RGB in [0, 1], of any size, to (B, 1, H, W) metres within `depth_range`."""

    def __init__(
        self,
        config: HRNetConfig,
        depth_range: tuple[float, float] = (0.1, 20.0),
        *,
        dense: bool = True,
        cbam: bool = True,
        stripes: bool = True,
        pretrained: bool = False,
    ) -> None:
        super().__init__()
        self.log_near, self.log_far = map(math.log, depth_range)
        self.input = ImageInput(config.mean, config.std)
        self.encoder = hrnet_encoder(config, dense, cbam, pretrained)
        stem, *branches = self.encoder.feature_info.channels()
        width = config.head_width
        self.attention = CBAM(sum(branches)) if cbam else nn.Identity()
        self.reduce = conv_bn_relu(sum(branches), width, 1)
        self.detail = conv_bn_relu(stem, width, 1)
        self.refine = StripeRefinement(width) if stripes else conv_bn_relu(width, width)
        self.output = nn.Conv2d(width, 1, 5, padding=2)
        nn.init.normal_(self.output.weight, std=1e-3)  # start near the middle of the range
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        stem, finest, *coarser = self.encoder(self.input(images))
        joined = torch.cat([finest, *(_resize(branch, finest) for branch in coarser)], dim=1)
        features = _resize(self.reduce(self.attention(joined)), stem) + self.detail(stem)
        logits = self.output(self.refine(features)).float()
        logits = F.interpolate(logits, scale_factor=2.0, mode="bilinear")
        share = logits[..., : images.shape[-2], : images.shape[-1]].sigmoid()
        return (self.log_near + share * (self.log_far - self.log_near)).exp()


def _resize(features: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(features, like.shape[-2:], mode="bilinear")
