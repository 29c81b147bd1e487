"""The depth network: the HRNet encoder and its head."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from orchardvision.nets.blocks import (
    BoundedDepth,
    ImageInput,
    conv_bn_relu,
    logit_head,
    resize_like,
)
from orchardvision.nets.hrnet.blocks import CBAM, StripeRefinement, StripeResidual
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
        self.to_depth = BoundedDepth(depth_range)
        self.input = ImageInput(config.mean, config.std)
        self.encoder = hrnet_encoder(config, dense, cbam, pretrained)
        stem, *branches = self.encoder.feature_info.channels()
        width = config.head_width
        self.balance = nn.ModuleList(nn.BatchNorm2d(channels) for channels in branches)
        for norm, channels in zip(self.balance, branches, strict=True):
            # An equal say for each branch, or the wide, coarse ones drown the finest.
            nn.init.constant_(norm.get_parameter("weight"), (branches[0] / channels) ** 0.5)
        self.attention = CBAM(sum(branches)) if cbam else nn.Identity()
        self.reduce = conv_bn_relu(sum(branches), width, 1)
        self.detail = conv_bn_relu(stem, width, 1)
        self.blend = conv_bn_relu(width, width)
        refinement = StripeResidual if config.grafted else StripeRefinement
        self.refine = refinement(width) if stripes else nn.Identity()
        self.output = logit_head(width, 5)
        self.to(memory_format=torch.channels_last)

    def logits(self, images: Tensor) -> Tensor:
        """The head's output, at half the size of the padded images."""
        stem, *branches = self.encoder(self.input(images))
        finest, *coarser = (norm(b) for norm, b in zip(self.balance, branches, strict=True))
        joined = torch.cat([finest, *(resize_like(branch, finest) for branch in coarser)], dim=1)
        features = resize_like(self.reduce(self.attention(joined)), stem) + self.detail(stem)
        return self.output(self.refine(self.blend(features)))

    def forward(self, images: Tensor) -> Tensor:
        logits = F.interpolate(self.logits(images).float(), scale_factor=2.0, mode="bilinear")
        return self.to_depth(logits[..., : images.shape[-2], : images.shape[-1]])
