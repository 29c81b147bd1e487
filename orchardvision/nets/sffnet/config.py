"""The sizes of SFFNet and its bases, and the named presets."""

from dataclasses import dataclass

from orchardvision.nets.blocks import IMAGENET_MEAN, IMAGENET_STD
from orchardvision.nets.depth_bases import SMP_DECODERS
from orchardvision.nets.depth_bases.dinov2 import ENCODER as DINO

BASES = ("jadn", "sarpn", "bts", "hrnet", "dinov2", *SMP_DECODERS)


@dataclass(frozen=True)
class SFFConfig:
    """Every size that shapes the network.

    Attributes:
        encoder: The base's timm encoder; for the "hrnet" base, a preset of DepthHRNet.
        widths: The base's decoder, from coarse to fine. HRNet and the decoders of
            segmentation-models-pytorch have their own.
        guide_width: SFFNet's channels.
        full_size_guide: SFFNet's last layer also reads the photo's full-size features, whose
            detail a narrow network would lose on the way down and up.
        free_residual: SFFNet reads metres and adds any correction, as in the paper. Otherwise it
            reads and corrects local relief, and so works at any distance.
    """

    encoder: str
    widths: tuple[int, ...]
    guide_width: int
    full_size_guide: bool
    free_residual: bool
    mean: tuple[float, ...] = IMAGENET_MEAN
    std: tuple[float, ...] = IMAGENET_STD


def _preset(
    encoder: str,
    guide_width: int,
    full_size_guide: bool,
    free_residual: bool,
    **bases: tuple[str, tuple[int, ...]],
) -> dict[str, SFFConfig]:
    return {
        name: SFFConfig(
            *bases.get(name, (encoder, ())), guide_width, full_size_guide, free_residual
        )
        for name in BASES
    }


_MOBILE = "mobilenetv3_large_100.ra_in1k"
_RESNET = "resnet50.a1_in1k"
_TINY = "mobilenetv3_small_050"
PRESETS = {
    "slim": _preset(
        _MOBILE,
        guide_width=16,
        full_size_guide=True,
        free_residual=False,
        jadn=(_MOBILE, (64, 64, 48, 32)),
        sarpn=(_MOBILE, (32, 32, 32, 16, 8)),
        bts=(_MOBILE, (64, 64, 32, 16, 8)),
        hrnet=("w18", ()),
        dinov2=(DINO, (128, 32)),
    ),
    "paper": _preset(
        _RESNET,
        guide_width=64,
        full_size_guide=False,
        free_residual=True,
        jadn=(_RESNET, (512, 256, 128, 128, 128)),
        sarpn=("legacy_senet154.in1k", (1024, 512, 256, 128, 64)),
        bts=(_RESNET, (512, 256, 128, 64, 32)),
        hrnet=("paper", ()),
        dinov2=(DINO, (256, 64)),
    ),
    "tiny": _preset(
        _TINY,
        guide_width=8,
        full_size_guide=True,
        free_residual=False,
        jadn=(_TINY, (8, 8, 8, 8)),
        sarpn=(_TINY, (8, 8, 8, 4, 4)),
        bts=(_TINY, (8, 8, 8, 8, 4)),
        hrnet=("tiny", ()),
        dinov2=(DINO, (8, 4)),
    ),
}
"""By preset and then by base."""
