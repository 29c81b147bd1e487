"""Depth networks that predict below full size, to stand alone or under SFFNet."""

from orchardvision.nets.depth_bases.base import DepthBase
from orchardvision.nets.depth_bases.borrowed import SMP_DECODERS, HRNetBase, SmpBase
from orchardvision.nets.depth_bases.bts import BTS
from orchardvision.nets.depth_bases.dinov2 import DinoBase
from orchardvision.nets.depth_bases.jadn import JADNStyle
from orchardvision.nets.depth_bases.sarpn import SARPN

__all__ = [
    "BTS",
    "SARPN",
    "SMP_DECODERS",
    "DepthBase",
    "DinoBase",
    "HRNetBase",
    "JADNStyle",
    "SmpBase",
]
