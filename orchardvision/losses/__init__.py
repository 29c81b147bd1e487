"""Losses, as plain torch. Each works without the models."""

from orchardvision.losses.depth import DepthLoss, ReliefLoss, WaveletLoss
from orchardvision.losses.detection import mask_loss, quality_focal_loss
from orchardvision.losses.pixelwise import (
    CharbonnierLoss,
    LogDepthLoss,
    RelativeLoss,
    ScaleInvariantLoss,
)
from orchardvision.losses.stereo import balanced_edge_loss, disparity_loss, edge_aware_smoothness

__all__ = [
    "CharbonnierLoss",
    "DepthLoss",
    "LogDepthLoss",
    "RelativeLoss",
    "ReliefLoss",
    "ScaleInvariantLoss",
    "WaveletLoss",
    "balanced_edge_loss",
    "disparity_loss",
    "edge_aware_smoothness",
    "mask_loss",
    "quality_focal_loss",
]
