"""DataModules, and the readers behind them."""

from orchardvision.data.depth import DepthData
from orchardvision.data.instances import InstanceData
from orchardvision.data.keypoints import KeypointData
from orchardvision.data.stereo import StereoData

__all__ = ["DepthData", "InstanceData", "KeypointData", "StereoData"]
