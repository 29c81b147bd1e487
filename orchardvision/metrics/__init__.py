"""torchmetrics for depth, disparity and instance masks. Each works without the models."""

from orchardvision.metrics.boundary import DepthBoundaryError
from orchardvision.metrics.depth import RMSE, AbsRel, DeltaAccuracy, Log10Error
from orchardvision.metrics.instances import MaskMAP
from orchardvision.metrics.stereo import D1, EPE, BadPixels

__all__ = [
    "D1",
    "EPE",
    "RMSE",
    "AbsRel",
    "BadPixels",
    "DeltaAccuracy",
    "DepthBoundaryError",
    "Log10Error",
    "MaskMAP",
]
