"""From disparity logits to disparities."""

import torch
from torch import Tensor
from torch.nn import functional as F

from orchardvision.nets.blocks import resize_like
from orchardvision.nets.rdnet.config import CELL

PEAK_RADIUS = 2


def soft_argmin(logits: Tensor) -> tuple[Tensor, Tensor]:
    """The paper's regression, from (B, L, H/4, W/4) logits.

    Returns the (B, 1, H, W) mean disparity, and the probability that lies close to it.
    """
    full = F.interpolate(logits[:, None].float(), scale_factor=CELL, mode="trilinear")[:, 0]
    probabilities = full.softmax(dim=1)
    each = torch.arange(probabilities.shape[1], device=probabilities.device).view(1, -1, 1, 1)
    disparity = (probabilities * each).sum(dim=1, keepdim=True)
    return disparity, mass_near(probabilities, disparity)


def highest_peak(probabilities: Tensor) -> tuple[Tensor, Tensor]:
    """The (B, 1, h, w) mean and probability of the highest peak of (B, D, h, w) probabilities.

    On an outline there are two peaks, and the mean of both would be a point in mid-air.
    """
    return _window(probabilities, probabilities.detach().max(dim=1, keepdim=True).indices)


def without_peak(probabilities: Tensor, peak: Tensor) -> Tensor:
    """The probabilities with those close to the (B, 1, h, w) disparity set to 0."""
    return probabilities.scatter(
        1, _around(peak.round().long()).clamp(0, probabilities.shape[1] - 1), 0
    )


def mass_near(probabilities: Tensor, disparity: Tensor) -> Tensor:
    """The probability close to a (B, 1, h, w) disparity."""
    return _window(probabilities, disparity.detach().round().long())[1]


def enlarged(cells: Tensor, factor: int) -> Tensor:
    """(B, C, h, w) disparities at a larger size: smooth on a slope, and sharp at a jump."""
    blocks = F.interpolate(cells, scale_factor=factor)
    smooth = resize_like(cells, blocks)
    return torch.where((smooth - blocks).abs() < 0.75, smooth, blocks)


def _around(centre: Tensor) -> Tensor:
    return centre + torch.arange(-PEAK_RADIUS, PEAK_RADIUS + 1).to(centre).view(1, -1, 1, 1)


def _window(probabilities: Tensor, centre: Tensor) -> tuple[Tensor, Tensor]:
    wanted = _around(centre)
    taken = wanted.clamp(0, probabilities.shape[1] - 1)
    near = probabilities.gather(1, taken) * (taken == wanted)
    mass = near.sum(dim=1, keepdim=True)
    return centre + (near * (wanted - centre)).sum(dim=1, keepdim=True) / (mass + 1e-6), mass
