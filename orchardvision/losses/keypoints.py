"""Targets and losses for a fruit's two points.

Points are (B, 2, 2): the x and y of stem and calyx, in cells of a map whose first spans 0 to 1.
"""

import torch
from torch import Tensor

from orchardvision.losses.masking import masked_mean


def _offsets(points: Tensor, side: int) -> Tensor:
    """(..., 2, side, side) from (..., 2) points to the centre of each cell."""
    steps = torch.arange(side, device=points.device) + 0.5
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy")) - points[..., None, None]


def heatmap_targets(points: Tensor, side: int, sigma: float) -> Tensor:
    """(B, 3, side, side): a Gaussian of height 1 at each point, and the background."""
    peaks = (-_offsets(points, side).square().sum(dim=2) / (2 * sigma**2)).clamp(min=-30).exp()
    return torch.cat([peaks, 1 - peaks.amax(dim=1, keepdim=True)], dim=1)


def field_targets(points: Tensor, side: int) -> Tensor:
    """(B, 2, side, side): the unit vector from stem to calyx, within a cell of that line."""
    axis = (points[:, 1] - points[:, 0])[..., None, None]
    length = axis.norm(dim=1, keepdim=True)
    direction = axis / length.clamp(min=1e-6)
    offsets = _offsets(points[:, 0], side)
    along = (offsets * direction).sum(dim=1, keepdim=True)
    aside = (offsets - along * direction).norm(dim=1, keepdim=True)
    return direction * ((along >= 0) & (along <= length) & (aside < 1))


def map_loss(maps: Tensor, targets: Tensor, known: Tensor) -> Tensor:
    """OpenPose's squared error, summed over each (B, C, h, w) map, for the (B,) known fruit."""
    return masked_mean((maps - targets).square().sum(dim=(1, 2, 3)), known)


def peak_loss(maps: Tensor, targets: Tensor, known: Tensor) -> Tensor:
    """The divergence of positive (B, 2, h, w) heatmaps from their targets, as distributions.

    Unlike the squared error, it pulls hard on a peak that is far from its place.
    """
    found, wanted = (x / x.sum(dim=(2, 3), keepdim=True) for x in (maps, targets[:, :2]))
    divergence = wanted * ((wanted + 1e-9) / (found + 1e-9)).log()
    return masked_mean(divergence.sum(dim=(1, 2, 3)), known)
