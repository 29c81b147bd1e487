"""Brown-Conrady lens distortion, on (..., 2) points of the plane z = 1.

Coefficients are in OpenCV's order, k1, k2, p1, p2, k3, k4, k5, k6, and may stop early.
"""

from collections.abc import Sequence

import numpy as np

MAX_COEFFICIENTS = 8


def distort(points: np.ndarray, coefficients: Sequence[float]) -> np.ndarray:
    """Where the lens shows the points."""
    if not coefficients:
        return points
    gain, shift = _terms(points, coefficients)
    return points * gain + shift


def undistort(shown: np.ndarray, coefficients: Sequence[float]) -> np.ndarray:
    """The inverse of `distort`. NaN in corners that the calibration's polynomial never reaches."""
    if not coefficients:
        return shown
    points = shown
    for _ in range(50):
        gain, shift = _terms(points, coefficients)
        points, before = (shown - shift) / gain, points
        if np.abs(points - before).max(initial=0) < 1e-6:
            break
    settled = (np.abs(points - before).max(axis=-1, keepdims=True) < 1e-4) & (gain > 0)
    return np.where(settled, points, np.nan)


def _terms(points: np.ndarray, coefficients: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    k1, k2, p1, p2, k3, k4, k5, k6 = np.pad(coefficients, (0, MAX_COEFFICIENTS - len(coefficients)))
    x, y = points[..., :1], points[..., 1:]
    r2 = x * x + y * y
    gain = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
    return gain, 2 * points * (p2 * x + p1 * y) + r2 * (p2, p1)
