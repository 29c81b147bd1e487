"""Resizing photos and maps, also to the one focal length that a depth network works at."""

import math

import cv2
import numpy as np

from orchardvision.io.images import RGB

DEFAULT_WORKING_FOCAL = 400.0
"""Pixels. An apple a metre away is then 28 px wide."""
LONG_SIDE_RANGE = (64, 1280)


def resize_photo(image: RGB, size: tuple[int, ...], enlarging: int = cv2.INTER_CUBIC) -> RGB:
    """The photo at (height, width). Shrinking averages, so that detail does not turn into noise."""
    method = cv2.INTER_AREA if size[1] < image.shape[1] else enlarging
    return np.asarray(cv2.resize(image, (size[1], size[0]), interpolation=method))


def resize_nearest(values: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """An (H, W) map at (height, width), unblended: the mean of a leaf and the sky is mid-air."""
    if values.shape[:2] == size[:2]:
        return values.copy()
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for new, old in zip(size, values.shape, strict=False)
    )
    return values.take(rows, axis=0).take(columns, axis=1)


def scaled_size(size: tuple[int, ...], scale: float) -> tuple[int, int]:
    """A (height, width) times a factor, in whole pixels and never 0."""
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def to_working_focal(image: RGB, focal: float, working_focal: float) -> tuple[RGB, float]:
    """The photo resized toward `working_focal`, and the factor to apply to depth seen in it.

    The factor is 1 apart from rounding, unless an extreme lens would give an extreme size.
    """
    height, width = image.shape[:2]
    long_side = max(height, width)
    scale = float(np.clip(long_side * working_focal / focal, *LONG_SIDE_RANGE)) / long_side
    rows, columns = scaled_size(image.shape, scale)
    resized = resize_photo(image, (rows, columns), cv2.INTER_LINEAR)
    return resized, focal * math.sqrt(columns * rows / (width * height)) / working_focal
