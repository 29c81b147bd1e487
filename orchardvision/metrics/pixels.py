"""What the scores of depth and disparity maps share: masks, averaging and distributed state."""

import math
from typing import Any, Literal

import torch
from torch import Tensor
from torchmetrics import Metric

Average = Literal["per_image", "pooled"]


def as_maps(*tensors: Tensor) -> list[Tensor]:
    """(H, W), (B, H, W) or (B, 1, H, W) tensors of one size, each as (B, H, W)."""
    maps = [tensor.reshape(-1, *tensor.shape[-2:]) for tensor in tensors]
    if len({batch.shape for batch in maps}) > 1:
        raise ValueError(f"shapes differ: {[list(tensor.shape) for tensor in tensors]}")
    return maps


class PixelMetric(Metric):
    """The base of the per-pixel errors. Targets of NaN, infinity or 0 are left out.

    Args:
        average: "per_image" scores each image and averages the scores, as BTS and AdaBins do.
            "pooled" scores all pixels together, as the DepthHRNet paper does.
    """

    higher_is_better = False
    full_state_update = False
    floor = -math.inf
    """Lower predictions are raised to this."""

    total: Tensor
    count: Tensor

    def __init__(self, average: Average = "per_image", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if average not in ("per_image", "pooled"):
            raise ValueError(f'average must be "per_image" or "pooled", not {average!r}')
        self.average = average
        self.add_state("total", torch.tensor(0.0), dist_reduce_fx="sum")
        self.add_state("count", torch.tensor(0), dist_reduce_fx="sum")

    def error(self, prediction: Tensor, target: Tensor) -> Tensor:
        """The value to average, for each pixel."""
        raise NotImplementedError

    def finish(self, mean: Tensor) -> Tensor:
        """The score, given that average."""
        return mean

    def update(self, preds: Tensor, target: Tensor, mask: Tensor | None = None) -> None:
        """Adds (H, W), (B, H, W) or (B, 1, H, W) maps; `mask` picks the pixels to score."""
        known = target.isfinite() & (target > 0)
        maps = as_maps(preds.float(), target.float(), known, known if mask is None else mask.bool())
        for prediction, truth, is_known, is_picked in zip(*maps, strict=True):
            scored = is_known & is_picked
            errors = self.error(prediction[scored].clamp(min=self.floor), truth[scored])
            if self.average == "pooled":
                self.total += errors.sum()
                self.count += len(errors)
            elif len(errors):
                self.total += self.finish(errors.mean())
                self.count += 1

    def compute(self) -> Tensor:
        """The score so far; NaN if no pixel was known."""
        mean = self.total / self.count
        return self.finish(mean) if self.average == "pooled" else mean
