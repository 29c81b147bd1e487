"""The sizes of the depth HRNet, and the named presets."""

from dataclasses import dataclass

from orchardvision.nets.blocks import IMAGENET_MEAN, IMAGENET_STD


@dataclass(frozen=True)
class HRNetConfig:
    """Every size that shapes the network. The defaults are the paper's.

    Attributes:
        encoder: The timm HRNet to build on.
        grafted: Add the paper's parts so that the encoder first computes what it did without
            them, which keeps its ImageNet weights useful. Otherwise they replace its blocks.
        growth: Channels that each layer of a dense block adds.
        head_width: Channels of the head. Stripe refinement has about 125 times its square in
            weights.
    """

    encoder: str = "hrnet_w64"
    grafted: bool = False
    growth: int = 32
    head_width: int = 128
    mean: tuple[float, ...] = IMAGENET_MEAN
    std: tuple[float, ...] = IMAGENET_STD


PRESETS = {
    "w18": HRNetConfig("hrnet_w18.ms_aug_in1k", grafted=True, growth=12, head_width=24),
    "paper": HRNetConfig(),
    "tiny": HRNetConfig("hrnet_w18_small", growth=4, head_width=8),
}
