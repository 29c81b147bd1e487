"""The steps before and after a stereo network: checking the pair, its range, and its size."""

import math
import warnings
from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from orchardvision.geometry.pairs import check_pair, check_sizes
from orchardvision.io.images import RGB, to_tensor
from orchardvision.nets.rdnet import MULTIPLE
from orchardvision.results import Disparity

Matcher = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, ...]]
"""From (1, 3, H, W) views and the (D,) disparities from 0 up, to (1, 1, H, W) disparity,
confidence and edges. H, W and D are multiples of 16."""

MIN_RANGE_PX = 96
MAX_VOLUME = 1280 * 128 * 224
"""The width x height x range that is matched at once, which bounds the memory."""
MIN_STRIP_ROWS = 96
MARGIN_ROWS = 16


def check_range(max_disparity: int | None) -> None:
    """Refuses a range that holds no disparity."""
    if max_disparity is not None and not max_disparity >= 1:
        raise ValueError(f"max_disparity must be at least 1 pixel, not {max_disparity}")


def match_pair(matcher: Matcher, left: RGB, right: RGB, max_disparity: int | None) -> Disparity:
    """The result for two views of any one size.

    A large pair is matched in strips, and at a smaller size if those would be too thin.
    """
    check_sizes(left, right)
    check_range(max_disparity)
    (height, width), check = left.shape[:2], check_pair(left, right)
    reach = min(max_disparity or max(MIN_RANGE_PX, width / 6, 1.15 * check.nearest), width)
    if check.nearest > reach:
        warnings.warn("the pair shows things too near for max_disparity", stacklevel=4)
    scale = min(1, math.sqrt(MAX_VOLUME / (MIN_STRIP_ROWS * width * max(reach, MIN_RANGE_PX))))
    size = max(round(height * scale), 1), max(round(width * scale), 1)
    ours, theirs = (_resized(view, size) for view in (left, right))
    maps = _in_strips(matcher, ours, theirs, math.ceil(reach * scale))
    # Not blended, since the mean of a leaf and what lies behind it is a point in mid-air.
    disparity, confidence, edges = F.interpolate(maps, (height, width), mode="nearest-exact")[0]
    sure = confidence * (check.problem is None)
    return Disparity(disparity * (width / size[1]), sure, edges.clone(), left, check.problem)


def _resized(view: RGB, size: tuple[int, int]) -> Tensor:
    smaller = cv2.resize(view, size[::-1], interpolation=cv2.INTER_AREA)
    return to_tensor(np.asarray(smaller, np.uint8))[None]


def _in_strips(matcher: Matcher, left: Tensor, right: Tensor, reach: int) -> Tensor:
    """The matcher's three maps as (1, 3, H, W), from even strips that overlap by their margins."""
    height, width = left.shape[-2:]
    rows = max(MAX_VOLUME / (width * max(reach, MIN_RANGE_PX)), MIN_STRIP_ROWS)
    count = 1 if height <= rows else math.ceil(height / (rows - 2 * MARGIN_ROWS))
    step, strips = MULTIPLE * math.ceil(height / count / MULTIPLE), []
    padding, tried = (0, -width % MULTIPLE, 0, -height % MULTIPLE), reach + -reach % MULTIPLE
    left, right = (F.pad(view, padding, mode="replicate") for view in (left, right))
    for start in range(0, height, step):
        seen = slice(max(start - MARGIN_ROWS, 0), start + step + MARGIN_ROWS)
        maps = torch.cat(matcher(left[:, :, seen], right[:, :, seen], torch.arange(tried)), dim=1)
        strips.append(maps[:, :, start - seen.start :][:, :, :step])
    return torch.cat(strips, dim=2)[..., :height, :width]
