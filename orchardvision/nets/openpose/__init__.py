"""OpenPose for one fruit: heatmaps of its stem and calyx, and the field that joins them."""

from orchardvision.nets.openpose.config import PRESETS, OpenPoseConfig
from orchardvision.nets.openpose.network import LightOpenPose, OpenPose

__all__ = ["PRESETS", "LightOpenPose", "OpenPose", "OpenPoseConfig"]
