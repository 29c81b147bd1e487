"""Per-pixel disparity errors. A prediction of NaN counts as a bad pixel."""

from typing import Any

from torch import Tensor

from orchardvision.metrics.pixels import Average, PixelMetric


class EPE(PixelMetric):
    """The end-point error: the mean of |prediction - target|, in pixels."""

    def error(self, prediction: Tensor, target: Tensor) -> Tensor:
        return (prediction - target).abs()


class BadPixels(PixelMetric):
    """The share of pixels, from 0 to 1, off by more than `threshold`.

    Middlebury's bad-2.0 is the default, and KITTI 2012's 3-px error has a threshold of 3.
    """

    def __init__(
        self, threshold: float = 2.0, average: Average = "per_image", **kwargs: Any
    ) -> None:
        super().__init__(average, setting=threshold, **kwargs)
        self.threshold = threshold

    def error(self, prediction: Tensor, target: Tensor) -> Tensor:
        return 1 - ((prediction - target).abs() <= self.threshold).float()


class D1(PixelMetric):
    """KITTI 2015's share of pixels, from 0 to 1, off by more than both 3 px and 5%.

    It is pooled by default, as on KITTI's server.
    """

    def __init__(self, average: Average = "pooled", **kwargs: Any) -> None:
        super().__init__(average, **kwargs)

    def error(self, prediction: Tensor, target: Tensor) -> Tensor:
        return 1 - ((prediction - target).abs() <= (0.05 * target).clamp(min=3)).float()
