"""Whether two views are a rectified pair, going by corners that are matched in any direction."""

from dataclasses import dataclass

import cv2
import numpy as np

from orchardvision.io.images import RGB

MIN_MATCHES = 12
MAX_ROW_OFFSET_PX = 1.5
_SEARCHED_SIDE = 1280
_SMALLEST_SIDE = 32


@dataclass(frozen=True)
class PairCheck:
    """What sparse matches say. A pair with too few of them, such as a plain wall, passes.

    Attributes:
        problem: Why the pair cannot give depth, if so.
        nearest: The disparity of the nearest matches, in pixels.
    """

    problem: str | None = None
    nearest: float = 0.0


def check_sizes(left: RGB, right: RGB) -> None:
    """Refuses views of different sizes."""
    if left.shape != right.shape:
        raise ValueError(
            f"the left view is {left.shape[1]}x{left.shape[0]} but the right is "
            f"{right.shape[1]}x{right.shape[0]}; a rectified pair has one size"
        )


def check_pair(left: RGB, right: RGB) -> PairCheck:
    """Looks for swapped, identical and unrectified views of one size."""
    if np.array_equal(left, right):
        return PairCheck("the two views are the same picture")
    scale = min(1, _SEARCHED_SIDE / max(left.shape))
    if min(left.shape[:2]) * scale < _SMALLEST_SIDE:
        return PairCheck()
    shifts = _corner_shifts(*(_grey(view, scale) for view in (left, right)))
    if len(shifts) < MIN_MATCHES:
        return PairCheck()
    off_row = np.abs(shifts[:, 1]) > MAX_ROW_OFFSET_PX
    if off_row.mean() > 0.5:
        offset = np.median(np.abs(shifts[:, 1])) / scale
        return PairCheck(f"the views are not rectified: their rows are about {offset:.0f} px apart")
    disparities = shifts[~off_row, 0]
    if (disparities < -0.5).mean() > 0.5:
        return PairCheck("left and right look swapped: most disparities are negative")
    return PairCheck(nearest=float(np.percentile(disparities, 98)) / scale)


def _grey(view: RGB, scale: float) -> np.ndarray:
    grey = cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)
    grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.equalizeHist(grey)


def _corner_shifts(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """(N, 2) x and y of a corner on the left, less those of its unmistakable twin."""
    orb = cv2.ORB.create(1500, nlevels=1, edgeThreshold=16, fastThreshold=8)
    (ours, these), (theirs, those) = (orb.detectAndCompute(view, None) for view in (left, right))
    if min(len(ours), len(theirs)) < 2:
        return np.empty((0, 2))
    shifts = [
        np.subtract(ours[best.queryIdx].pt, theirs[best.trainIdx].pt)
        for best, second in cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(these, those, k=2)
        if best.distance < 0.7 * second.distance
    ]
    return np.reshape(shifts, (-1, 2))
