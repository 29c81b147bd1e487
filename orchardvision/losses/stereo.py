"""Losses for stereo matching. Maps are (B, 1, H, W); a target that is not finite is unknown."""

import torch
from torch import Tensor
from torch.nn import functional as F

from orchardvision.losses.masking import masked_mean


def disparity_loss(prediction: Tensor, target: Tensor) -> Tensor:
    """Smooth L1 in pixels."""
    errors = F.smooth_l1_loss(prediction.float(), target.nan_to_num(0, 0, 0), reduction="none")
    return masked_mean(errors, target.isfinite())


def balanced_edge_loss(logits: Tensor, edges: Tensor) -> Tensor:
    """Cross-entropy in which, per image, each class is weighted by the other's share of pixels."""
    known = edges.isfinite()
    edges = edges.nan_to_num(0, 0, 0)
    counts = known.sum(dim=(1, 2, 3), keepdim=True).clamp(min=1)
    share = edges.sum(dim=(1, 2, 3), keepdim=True) / counts
    weights = torch.lerp(share, 1 - share, edges)
    losses = F.binary_cross_entropy_with_logits(logits.float(), edges, weights, reduction="none")
    return masked_mean(losses, known)


def edge_aware_smoothness(disparity: Tensor, edges: Tensor, beta: float = 2.0) -> Tensor:
    """The disparity's mean slope, excused where the probability of an edge changes.

    No gradient reaches `edges`, which could otherwise lower the loss by turning noisy.
    """
    across, down = (
        disparity.diff(dim=dim).abs() * (-beta * edges.detach().diff(dim=dim).abs()).exp()
        for dim in (-1, -2)
    )
    return across.mean() + down.mean()


def distribution_loss(logits: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy of each pixel's disparity under its cell's (B, D, H / n, W / n) logits.

    A disparity is split between the two nearest whole ones. A cell on an outline thus learns a
    peak for each surface.
    """
    pixels = F.pixel_unshuffle(target, target.shape[-1] // logits.shape[-1])
    values = pixels.nan_to_num(0).clamp(0, logits.shape[1] - 1)
    below = values.floor().clamp(max=logits.shape[1] - 2)
    index = torch.cat([below, below + 1], dim=1).long()
    scores = logits.float().movedim(1, -1).log_softmax(dim=-1)
    lower, upper = scores.gather(-1, index.movedim(1, -1)).movedim(-1, 1).chunk(2, dim=1)
    return masked_mean(-torch.lerp(lower, upper, values - below), pixels.isfinite())


def choice_loss(candidates: Tensor, logits: Tensor, target: Tensor) -> Tensor:
    """How unlikely the target is under a mixture of (B, K, H, W) candidates with these logits."""
    errors = (candidates - target.nan_to_num(0, 0, 0)).abs()
    # A heavy tail, so that a pixel which no candidate is near does not drag them all.
    likelihoods = logits.log_softmax(dim=1) - 2 * errors.log1p()
    return masked_mean(-likelihoods.logsumexp(dim=1, keepdim=True), target.isfinite())


def confidence_loss(logits: Tensor, errors: Tensor, within: float) -> Tensor:
    """Cross-entropy for predicting that an error is at most `within` pixels."""
    right = (errors <= within).float()
    losses = F.binary_cross_entropy_with_logits(logits.float(), right, reduction="none")
    return masked_mean(losses, errors.isfinite())
