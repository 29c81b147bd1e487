"""The steps before and after a stereo network: its range, and its size."""

import math

import numpy as np

from orchardvision.geometry.pairs import PairCheck
from orchardvision.geometry.resizing import resize_nearest, resize_photo, scaled_size
from orchardvision.io.errors import InputError
from orchardvision.io.images import RGB, to_network
from orchardvision.predictors.base import Network
from orchardvision.results import Disparity

MULTIPLE = 16
"""The network rounds heights, widths and ranges up to a multiple of this."""
MIN_RANGE_PX = 96
MAX_VOLUME = 1280 * 128 * 224
"""The width x height x range that is matched at once, which bounds the memory."""
MAX_FLAT_VOLUME = 1920 * 1080 * 336
"""The same for the fast network, whose volume has a 32nd of the entries and one channel."""
MIN_STRIP_ROWS = 96
MARGIN_ROWS = 16


def check_range(max_disparity: int | None) -> None:
    """Refuses a range that holds no disparity."""
    if max_disparity is not None and not max_disparity >= 1:
        raise InputError(f"max_disparity must be at least 1 pixel, not {max_disparity}")


def default_range(width: int, check: PairCheck) -> float:
    """A sixth of the width, and more if the pair shows something nearer."""
    return max(MIN_RANGE_PX, width / 6, 1.15 * check.nearest)


def match_views(
    network: Network, left: RGB, right: RGB, reach: float, max_volume: int, scale: float = 1
) -> Disparity:
    """The result for two views of any one size, matched at that `scale` if the memory allows.

    A large pair is matched in strips, and at a smaller size if those would be too thin.

    The network takes (1, 3, H, W) views and the (D,) disparities from 0 up. It gives (1, 1, H, W)
    disparity, confidence and edges.
    """
    width = left.shape[1]
    reach = min(reach, width)
    scale = min(scale, math.sqrt(max_volume / (MIN_STRIP_ROWS * width * max(reach, MIN_RANGE_PX))))
    size = scaled_size(left.shape, scale)
    views = to_network(np.stack([resize_photo(view, size) for view in (left, right)]))
    maps = _in_strips(network, views, math.ceil(reach * scale), max_volume)
    disparity, confidence, edges = (resize_nearest(each, left.shape) for each in maps)
    return Disparity(disparity * (width / size[1]), confidence, edges, left)


def _in_strips(network: Network, views: np.ndarray, reach: int, max_volume: int) -> np.ndarray:
    """The (3, H, W) maps of (2, 3, H, W) views, from even strips that overlap by their margins."""
    height, width = views.shape[-2:]
    most_rows = max(max_volume / (width * max(reach, MIN_RANGE_PX)), MIN_STRIP_ROWS)
    count = 1 if height <= most_rows else math.ceil(height / (most_rows - 2 * MARGIN_ROWS))
    rows = MULTIPLE * math.ceil(height / count / MULTIPLE)
    disparities = np.arange(reach + -reach % MULTIPLE, dtype=np.int64)
    views = np.pad(views, ((0, 0), (0, 0), (0, -height % MULTIPLE), (0, -width % MULTIPLE)), "edge")
    strips = []
    for start in range(0, height, rows):
        top = max(start - MARGIN_ROWS, 0)
        left, right = views[:, None, :, top : start + rows + MARGIN_ROWS]
        maps = np.concatenate(network(left, right, disparities))[:, 0]
        strips.append(maps[:, start - top :][:, :rows])
    return np.concatenate(strips, axis=1)[:, :height, :width]
