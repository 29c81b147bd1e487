"""RDNet: stereo matching with an edge branch, cost volumes at three scales and refinement."""

from orchardvision.nets.rdnet.config import PRESETS, RDNetConfig
from orchardvision.nets.rdnet.network import MULTIPLE, Estimate, RDNet

__all__ = ["MULTIPLE", "PRESETS", "Estimate", "RDNet", "RDNetConfig"]
