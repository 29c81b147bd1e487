"""Batch augmentation on the training device, one module per task. `.eval()` turns it off."""

from orchardvision.augment.axes import AxisAugment
from orchardvision.augment.depth import DepthAugment
from orchardvision.augment.instances import InstanceAugment
from orchardvision.augment.stereo import StereoAugment

__all__ = ["AxisAugment", "DepthAugment", "InstanceAugment", "StereoAugment"]
