"""Losses, as plain torch. Each works without the models."""

from orchardvision.losses.depth import DepthLoss
from orchardvision.losses.detection import mask_loss, quality_focal_loss

__all__ = ["DepthLoss", "mask_loss", "quality_focal_loss"]
