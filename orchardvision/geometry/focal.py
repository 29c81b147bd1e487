"""Bringing photos to the one focal length that a depth network works at."""

import math

import cv2
import numpy as np

from orchardvision.io.images import RGB

DEFAULT_WORKING_FOCAL = 400.0
"""Pixels. An apple a metre away is then 28 px wide."""
LONG_SIDE_RANGE = (64, 1280)


def to_working_focal(image: RGB, focal: float, working_focal: float) -> tuple[RGB, float]:
    """The photo resized toward `working_focal`, and the factor to apply to depth seen in it.

    The factor is 1 apart from rounding, unless an extreme lens would give an extreme size.
    """
    height, width = image.shape[:2]
    long_side = max(height, width)
    scale = float(np.clip(long_side * working_focal / focal, *LONG_SIDE_RANGE)) / long_side
    columns, rows = max(round(width * scale), 1), max(round(height * scale), 1)
    smooth = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    resized = np.asarray(cv2.resize(image, (columns, rows), interpolation=smooth), np.uint8)
    return resized, focal * math.sqrt(columns * rows / (width * height)) / working_focal
