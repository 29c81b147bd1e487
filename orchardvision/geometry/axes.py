"""A fruit's axis in the picture, and the square crop that shows the fruit."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardvision.geometry.vectors import unit

CROP_SPAN = 1.4
"""A crop's side in the box's longer sides: room for a point that a leaf hides."""
MIN_SPAN = 1 / 3
"""An axis shorter than this share of the box points too nearly at the camera to have an angle."""
BLANK = (115, 115, 115)


def angles_from_down(points: np.ndarray) -> np.ndarray:
    """(N,) degrees from (N, 2, 2) stems and calyxes: 0 hangs down, 90 points to the right."""
    right, down = (points[:, 1, :2] - points[:, 0, :2]).T
    return np.degrees(np.arctan2(right, down))


def spans(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(N,) lengths of the axes, as shares of each xyxy box's longer side."""
    sides = (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
    return np.linalg.norm(points[:, 1, :2] - points[:, 0, :2], axis=1) / sides


def tilt_sine(stem: np.ndarray, calyx: np.ndarray) -> float:
    """The share of an axis, between two points in the optical frame, along the line of sight."""
    return float(unit(calyx - stem) @ unit(calyx + stem))


def cut_square(
    image: NDArray[np.uint8], box: np.ndarray, span: float, size: int
) -> tuple[NDArray[np.uint8], np.ndarray, float]:
    """The square of `span` longer sides around an xyxy box, resampled to `size`.

    Also returns its corner and scale: a point of the crop times scale plus corner is the photo's.
    """
    side = span * float(np.max(box[2:] - box[:2]))
    corner = (box[:2] + box[2:] - side) / 2
    scale = side / size
    left, top = np.floor(corner - 2).clip(min=0).astype(int)
    part = image[
        top : max(math.ceil(corner[1] + side) + 2, 0),
        left : max(math.ceil(corner[0] + side) + 2, 0),
    ]
    if not part.size:
        return np.full((size, size, 3), BLANK, np.uint8), corner, scale
    steps = np.ones(2)
    if scale > 1.5:  # sampled as it is, fine detail would turn into noise
        small = [max(round(length / scale), 1) for length in part.shape[1::-1]]
        steps = np.divide(part.shape[1::-1], small)
        part = np.asarray(cv2.resize(part, small, interpolation=cv2.INTER_AREA), np.uint8)
    matrix = np.c_[np.diag(scale / steps), (corner - (left, top) + scale / 2) / steps - 0.5]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(part, matrix, (size, size), flags=flags, borderValue=BLANK)
    return np.asarray(crop, np.uint8), corner, scale
