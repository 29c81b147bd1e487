"""The steps before and after a stereo network: checking the pair, its range, and its size."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from orchardvision.geometry.pairs import check_pair, check_sizes
from orchardvision.io.images import RGB, to_tensor
from orchardvision.results import Disparity

Matcher = Callable[[Tensor, Tensor, int], tuple[Tensor, Tensor, Tensor]]
"""From (1, 3, H, W) views and a range to (1, 1, H, W) disparity, confidence and edges."""

MIN_RANGE_PX = 96
MAX_VOLUME = 1280 * 720 * 256
"""Width x height x range. A larger pair is matched at a smaller size, which bounds the memory."""
MAX_PIXELS = 1920 * 1080


def match_pair(matcher: Matcher, left: RGB, right: RGB, max_disparity: int | None) -> Disparity:
    """The result for two views of any one size."""
    check_sizes(left, right)
    if max_disparity is not None and not max_disparity >= 1:
        raise ValueError(f"max_disparity must be at least 1 pixel, not {max_disparity}")
    (height, width), check = left.shape[:2], check_pair(left, right)
    reach = min(max_disparity or max(MIN_RANGE_PX, width / 5, 1.15 * check.nearest), width)
    pixels = height * width
    scale = min(1, (MAX_VOLUME / (pixels * reach)) ** (1 / 3), math.sqrt(MAX_PIXELS / pixels))
    size = max(round(height * scale), 1), max(round(width * scale), 1)
    ours, theirs = (_resized(to_tensor(view)[None], size) for view in (left, right))
    disparity, confidence, edges = matcher(ours, theirs, math.ceil(reach * scale))
    maps = torch.cat(
        [disparity * (width / size[1]), confidence * (not check.problem), edges], dim=1
    )
    # Not blended, since the mean of a leaf and what lies behind it is a point in mid-air.
    full = F.interpolate(maps.float().cpu(), (height, width), mode="nearest-exact")[0]
    return Disparity(full[0], full[1], full[2], left, check.problem)


def _resized(views: Tensor, size: tuple[int, int]) -> Tensor:
    if views.shape[-2:] == size:
        return views
    return F.interpolate(views, size, mode="bilinear", antialias=True)
