"""SFFNet, which upsamples depth along a photo's edges, and its pairing with a base network."""

from orchardvision.nets.sffnet.config import BASES, PRESETS, SFFConfig
from orchardvision.nets.sffnet.network import GuidedDepth
from orchardvision.nets.sffnet.upsampler import ReliefSFFNet, SFFNet
from orchardvision.predictors.upsampling import FACTOR

__all__ = ["BASES", "FACTOR", "PRESETS", "GuidedDepth", "ReliefSFFNet", "SFFConfig", "SFFNet"]
