"""HRNet for depth, with dense blocks, attention fusion and stripe refinement."""

from orchardvision.nets.hrnet.config import PRESETS, HRNetConfig
from orchardvision.nets.hrnet.network import HRNetDepth

__all__ = ["PRESETS", "HRNetConfig", "HRNetDepth"]
