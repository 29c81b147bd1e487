"""Mask R-CNN over a timm encoder, with SPP and a dilated mask head."""

from orchardvision.nets.mask_rcnn.config import PRESETS, MaskRCNNConfig
from orchardvision.nets.mask_rcnn.network import Detections, MaskRCNN
from orchardvision.nets.mask_rcnn.targets import Target

__all__ = ["PRESETS", "Detections", "MaskRCNN", "MaskRCNNConfig", "Target"]
