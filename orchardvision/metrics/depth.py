"""Per-pixel depth errors."""

from typing import Any

import torch
from torch import Tensor

from orchardvision.metrics.pixels import Average, PixelMetric


class DepthMetric(PixelMetric):
    """The base of the depth errors, in metres."""

    floor = 1e-3  # ratios and logarithms need a depth above 0


class AbsRel(DepthMetric):
    """The mean of |prediction - target| / target."""

    def error(self, prediction: Tensor, target: Tensor) -> Tensor:
        return (prediction - target).abs() / target


class RMSE(DepthMetric):
    """The root of the mean squared error, in metres."""

    def error(self, prediction: Tensor, target: Tensor) -> Tensor:
        return (prediction - target).square()

    def finish(self, mean: Tensor) -> Tensor:
        return mean.sqrt()


class Log10Error(DepthMetric):
    """The mean of |log10 prediction - log10 target|."""

    def error(self, prediction: Tensor, target: Tensor) -> Tensor:
        return (prediction / target).log10().abs()


class DeltaAccuracy(DepthMetric):
    """The share of pixels off by a factor below 1.25 ** `power`: 1, 2 and 3 are the usual three."""

    higher_is_better = True

    def __init__(self, power: int = 1, average: Average = "per_image", **kwargs: Any) -> None:
        super().__init__(average, setting=power, **kwargs)
        self.threshold = 1.25**power

    def error(self, prediction: Tensor, target: Tensor) -> Tensor:
        return (torch.maximum(prediction / target, target / prediction) < self.threshold).float()
