"""torchmetrics for depth, disparity, masks and axes. Each takes results, tensors or arrays."""

from orchardvision.metrics.boundary import DepthBoundaryError
from orchardvision.metrics.depth import RMSE, AbsRel, DeltaAccuracy, Log10Error
from orchardvision.metrics.instances import MaskMAP
from orchardvision.metrics.keypoints import AngleError, KeypointMAP
from orchardvision.metrics.stereo import D1, EPE, BadPixels

__all__ = [
    "D1",
    "EPE",
    "RMSE",
    "AbsRel",
    "AngleError",
    "BadPixels",
    "DeltaAccuracy",
    "DepthBoundaryError",
    "KeypointMAP",
    "Log10Error",
    "MaskMAP",
]
