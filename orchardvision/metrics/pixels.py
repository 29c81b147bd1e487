"""What the scores of depth and disparity maps share: masks, averaging and distributed state."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from orchardvision.io.errors import InputError
from orchardvision.metrics.base import OrchardMetric
from orchardvision.results import DepthMap, Disparity

Average = Literal["per_image", "pooled"]


Maps = Tensor | np.ndarray | DepthMap | Disparity | Sequence[DepthMap | Disparity]
"""(H, W), (B, H, W) or (B, 1, H, W) values, a result, or a list of results."""


def _split(maps: Any) -> list[Tensor]:
    if isinstance(maps, list | tuple):
        return [image for each in maps for image in _split(each)]
    if isinstance(maps, DepthMap | Disparity):
        maps = maps.meters if isinstance(maps, DepthMap) else maps.pixels
    values = maps if isinstance(maps, Tensor) else torch.from_numpy(np.array(maps, np.float32))
    return list(values.detach().float().reshape(-1, *values.shape[-2:]))


def each_image(*given: Maps) -> Iterator[tuple[Tensor, ...]]:
    """For each image, its (H, W) map from each of the given."""
    batches = [_split(maps) for maps in given]
    if len({tuple(each.shape for each in batch) for batch in batches}) > 1:
        raise InputError(f"shapes differ: {[[list(x.shape) for x in batch] for batch in batches]}")
    return zip(*batches, strict=True)


class PixelMetric(OrchardMetric):
    """The base of the per-pixel errors. Targets of NaN, infinity or 0 are left out.

    Args:
        average: "per_image" scores each image and averages the scores, as BTS and AdaBins do.
            "pooled" scores all pixels together, as the DepthHRNet paper does.
    """

    higher_is_better = False
    floor = -math.inf
    """Lower predictions are raised to this."""

    total: Tensor
    count: Tensor

    def __init__(self, average: Average = "per_image", **kwargs: Any) -> None:
        super().__init__(average, kwargs.pop("setting", None), **kwargs)
        if average not in ("per_image", "pooled"):
            raise InputError(f'average must be "per_image" or "pooled", not {average!r}')
        self.average = average
        self.add_state("total", torch.tensor(0.0), dist_reduce_fx="sum")
        self.add_state("count", torch.tensor(0), dist_reduce_fx="sum")

    @abstractmethod
    def error(self, prediction: Tensor, target: Tensor) -> Tensor:
        """The value to average, for each pixel."""

    def finish(self, mean: Tensor) -> Tensor:
        """The score, given that average."""
        return mean

    def update(self, preds: Maps, target: Maps, mask: Maps | None = None) -> None:
        """Adds maps or results; `mask` picks the pixels to score."""
        for image in each_image(preds, target, *([] if mask is None else [mask])):
            prediction, truth, *picked = (each.to(self.device) for each in image)
            scored = (truth > 0) & (truth < torch.inf)
            if picked:
                scored &= picked[0] != 0
            errors = self.error(prediction.clamp(min=self.floor), truth)
            total, count = errors.where(scored, 0).sum(), scored.count_nonzero()
            if self.average == "pooled":
                self.total += total
                self.count += count
            elif count:
                self.total += self.finish(total / count)
                self.count += 1

    def compute(self) -> Tensor:
        """The score so far; NaN if no pixel was known."""
        mean = self.total / self.count
        return self.finish(mean) if self.average == "pooled" else mean
