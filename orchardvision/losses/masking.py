"""What the depth losses share: full precision, and leaving out the holes."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from orchardvision.io.errors import InputError


class MaskedLoss(nn.Module, ABC):
    """Compares (B, 1, H, W) or (B, H, W) metres. A target of NaN, infinity or 0 is a hole."""

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        """The sum of the terms."""
        return torch.stack(list(self.terms(prediction, target).values())).sum()

    def terms(self, prediction: Tensor, target: Tensor) -> dict[str, Tensor]:
        """The loss's named parts; each is 0 if nothing is known."""
        if prediction.shape != target.shape:
            raise InputError(f"shapes differ: {list(prediction.shape)} and {list(target.shape)}")
        with torch.autocast(prediction.device.type, enabled=False):
            prediction, target = (
                d.float().reshape(-1, 1, *d.shape[-2:]) for d in (prediction, target)
            )
            known = target.isfinite() & (target > 0)
            # Replaced before any arithmetic, as NaN times 0 is NaN.
            return self.compare(prediction, torch.where(known, target, 1), known)

    @abstractmethod
    def compare(self, prediction: Tensor, target: Tensor, known: Tensor) -> dict[str, Tensor]:
        """The terms for (B, 1, H, W) float32 maps whose holes hold 1."""


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mean where `mask` is true, or a 0 that is still part of the graph."""
    return torch.where(mask, values, 0).sum() / mask.sum().clamp(min=1)


def surrounded(known: Tensor) -> Tensor:
    """Where a pixel and its eight neighbours are all known. The border is not."""
    holes = F.pad((~known).float(), (1, 1, 1, 1), value=1.0)
    return F.max_pool2d(holes, 3, stride=1) == 0
