"""Each model's `predict`, apart from what runs its network: PyTorch or ONNX Runtime."""

from orchardvision.predictors.axes import AxisPredictor
from orchardvision.predictors.depth import DepthPredictor, GuidedDepthPredictor
from orchardvision.predictors.masks import MaskPredictor
from orchardvision.predictors.stereo import StereoPredictor

__all__ = [
    "AxisPredictor",
    "DepthPredictor",
    "GuidedDepthPredictor",
    "MaskPredictor",
    "StereoPredictor",
]
