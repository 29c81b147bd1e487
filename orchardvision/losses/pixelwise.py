"""Depth losses that compare each pixel alone."""

import torch
from torch import Tensor

from orchardvision.losses.masking import MaskedLoss, masked_mean

EPSILON = 1e-3


def _charbonnier(error: Tensor) -> Tensor:
    return (error.square() + EPSILON**2).sqrt()


class CharbonnierLoss(MaskedLoss):
    """The mean of sqrt(e^2 + 0.001^2), for errors in metres: L1 with a rounded tip."""

    def compare(self, prediction: Tensor, target: Tensor, known: Tensor) -> dict[str, Tensor]:
        return {"depth": masked_mean(_charbonnier(prediction - target), known)}


class RelativeLoss(MaskedLoss):
    """Charbonnier on the relative error, so that the sky and far rows do not drown the near tree.

    An image counts by the root of its number of known pixels, so that sparse labels are heard
    beside dense ones without shaking the weights.

    Args:
        near_bias: At 0 the error is ln(p / g). At 1 it is p / g - 1, which settles a doubtful
            pixel on the nearer surface: missing a branch costs a robot more than imagining one.
    """

    def __init__(self, near_bias: float = 0.9) -> None:
        super().__init__()
        self.near_bias = near_bias

    def compare(self, prediction: Tensor, target: Tensor, known: Tensor) -> dict[str, Tensor]:
        ratio = prediction / target
        errors = _charbonnier(torch.lerp(ratio.log(), ratio - 1, self.near_bias))
        counts = known.sum(dim=(1, 2, 3))
        each = torch.where(known, errors, 0).sum(dim=(1, 2, 3)) / counts.clamp(min=1)
        weights = counts.sqrt()
        return {"depth": (weights * each).sum() / weights.sum().clamp(min=1)}


class LogDepthLoss(MaskedLoss):
    """Charbonnier plus the square of e = ln(p / g). The square hedges where an edge is unsure."""

    def compare(self, prediction: Tensor, target: Tensor, known: Tensor) -> dict[str, Tensor]:
        error = (prediction / target).log()
        return {"depth": masked_mean(_charbonnier(error) + error.square(), known)}


class ScaleInvariantLoss(MaskedLoss):
    """BTS's loss: 10 sqrt(mean e^2 - 0.85 (mean e)^2), for e = ln(p / g)."""

    def compare(self, prediction: Tensor, target: Tensor, known: Tensor) -> dict[str, Tensor]:
        error = (prediction / target).log()
        spread = masked_mean(error.square(), known) - 0.85 * masked_mean(error, known).square()
        return {"depth": 10 * ((spread + EPSILON**2).sqrt() - EPSILON)}
