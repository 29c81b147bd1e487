"""Whether two views are a rectified pair, going by corners that are matched in any direction."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import least_squares

from orchardvision.io.errors import InputError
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
        raise InputError(
            f"the left view is {left.shape[1]}x{left.shape[0]} but the right is "
            f"{right.shape[1]}x{right.shape[0]}; a rectified pair has one size"
        )


def check_pair(left: RGB, right: RGB) -> PairCheck:
    """Looks for swapped, identical and unrectified views. Refuses ones of different sizes."""
    check_sizes(left, right)
    if np.array_equal(left, right):
        return PairCheck("the two views are the same picture")
    places, shifts = match_corners(left, right)
    if len(shifts) < MIN_MATCHES:
        return PairCheck()
    slack = max(1, max(left.shape) / _SEARCHED_SIDE)
    offset = _row_offset(places, shifts[:, 1] / slack)
    if offset > MAX_ROW_OFFSET_PX:
        return PairCheck(
            f"the views are not rectified: rows are about {offset * slack:.0f} px apart; "
            "raw views need StereoRig (--rectify), with a calibration that fits them"
        )
    disparities = shifts[np.abs(shifts[:, 1]) <= MAX_ROW_OFFSET_PX * slack, 0]
    # The far distance, at 0, has no vote.
    if (disparities <= -slack).sum() > max((disparities >= slack).sum(), MIN_MATCHES / 2):
        return PairCheck("left and right look swapped: the disparities are negative")
    return PairCheck(nearest=float(np.percentile(disparities, 98)))


def match_corners(left: RGB, right: RGB) -> tuple[np.ndarray, np.ndarray]:
    """The (N, 2) x and y of corners on the left, and those less their unmistakable twins'."""
    scale = min(1, _SEARCHED_SIDE / max(left.shape))
    nothing = np.empty((0, 2))
    if min(left.shape[:2]) * scale < _SMALLEST_SIDE:
        return nothing, nothing
    orb = cv2.ORB.create(1500, nlevels=1, edgeThreshold=16, fastThreshold=8)
    ours, our_looks = orb.detectAndCompute(_grey(left, scale), None)
    theirs, their_looks = orb.detectAndCompute(_grey(right, scale), None)
    if min(len(ours), len(theirs)) < 2:
        return nothing, nothing
    twins = [
        (ours[best.queryIdx].pt, theirs[best.trainIdx].pt)
        for best, second in cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(our_looks, their_looks, k=2)
        if best.distance < 0.7 * second.distance
    ]
    places, others = np.reshape(twins, (-1, 2, 2)).transpose(1, 0, 2) / scale
    return places, places - others


def _row_offset(places: np.ndarray, offsets: np.ndarray) -> float:
    """How far the rows are apart: at two corners in three, or by a fitted plane at the worst tenth.

    Close to leaves, half of the matches may be false. A view that is slightly turned is in line in
    its middle, so only the plane shows it.
    """
    terms = np.c_[places - places.mean(axis=0), np.ones(len(places))]
    level = np.array([0, 0, np.median(offsets)])
    fit = least_squares(lambda plane: terms @ plane - offsets, level, loss="cauchy", x_scale="jac")
    plane = terms @ fit.x
    fitted = plane[np.abs(offsets - plane) < 1]
    worst = np.percentile(np.abs(fitted), 90) if len(fitted) >= MIN_MATCHES else 0
    return float(max(np.percentile(np.abs(offsets), 33), worst))


def _grey(view: RGB, scale: float) -> np.ndarray:
    grey = cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)
    grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.equalizeHist(grey)
