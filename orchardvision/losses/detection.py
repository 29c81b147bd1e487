"""Losses for scoring boxes and drawing masks."""

from torch import Tensor
from torch.nn import functional as F


def quality_focal_loss(logits: Tensor, quality: Tensor) -> Tensor:
    """Focal loss toward a soft target in [0, 1], such as a box's IoU. Not reduced."""
    cross_entropy = F.binary_cross_entropy_with_logits(logits, quality, reduction="none")
    return cross_entropy * (logits.sigmoid() - quality).square()


def mask_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy plus Dice over (N, H, W) masks. Dice keeps slivers of fruit from vanishing."""
    probability = logits.sigmoid()
    shared = (probability * truth).sum((1, 2))
    dice = (2 * shared + 1) / ((probability.square() + truth.square()).sum((1, 2)) + 1)
    return F.binary_cross_entropy_with_logits(logits, truth) + (1 - dice).mean()
