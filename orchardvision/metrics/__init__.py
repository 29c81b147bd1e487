"""torchmetrics for depth and instance masks. Each works without the models."""

from orchardvision.metrics.boundary import DepthBoundaryError
from orchardvision.metrics.depth import RMSE, AbsRel, DeltaAccuracy, Log10Error
from orchardvision.metrics.instances import MaskMAP

__all__ = ["RMSE", "AbsRel", "DeltaAccuracy", "DepthBoundaryError", "Log10Error", "MaskMAP"]
