"""What one depth map says about the space around a fruit: taken, free or unseen.

A pixel proves the space in front of its surface free, and nothing else. What lies behind a surface,
at a hole or outside the picture is unseen.
"""

import cv2
import numpy as np

from orchardvision.geometry.camera import Camera
from orchardvision.geometry.masks import MaskCrop
from orchardvision.geometry.vectors import dot

CELL_M = 0.004
"""Depth is pooled to about this at the fruit, keeping the nearest."""
SMALL_HOLE_DEG = 0.4
"""Within this of measured pixels, a hole takes their nearest depth. Sensors lose most edges."""


class FreeSpace:
    """Holds (H, W) metres with NaN holes. All points are in the optical frame."""

    def __init__(self, meters: np.ndarray, camera: Camera) -> None:
        self.camera = camera
        is_hole = np.isnan(meters)
        self.measured = np.where(is_hole, np.float32(1e6), meters).astype(np.float32)
        side = 2 * max(round(camera.focal * np.radians(SMALL_HOLE_DEG)), 1) + 1
        around = cv2.erode(self.measured, np.ones((side, side), np.uint8))
        self.free_until = np.where(is_hole, around * (around < 1e6), meters)

    def is_free(self, points: np.ndarray) -> np.ndarray:
        """Whether each of (..., 3) points is seen to be free."""
        flat = points.reshape(-1, 3)
        is_free, rows, columns = self.camera.pixels_of(flat)
        is_free[is_free] = flat[is_free, 2] < self.free_until[rows, columns]
        return is_free.reshape(points.shape[:-1])

    def obstacles(
        self, centre: np.ndarray, radius: float, mask: MaskCrop, reach: float
    ) -> np.ndarray:
        """(M, 3) from a fruit's centre to the measured points within `reach`, less its own skin."""
        x0, y0, x1, y1 = window = self._window(centre, reach)
        depth = self.measured[y0:y1, x0:x1].copy()
        depth[mask.window(*window) & (depth > centre[2] - 1.4 * radius)] = np.inf
        step = max(round(CELL_M * self.camera.focal / centre[2]), 1)
        pooled = cv2.erode(depth, np.ones((step, step), np.uint8), anchor=(0, 0))[::step, ::step]

        rows, columns = np.nonzero(np.abs(pooled - centre[2]) < reach)
        middle = (step - 1) / 2
        rays = self.camera.rays(x0 + step * columns + middle, y0 + step * rows + middle)
        offsets = (rays * pooled[rows, columns, None] - centre).astype(np.float32)
        return offsets[dot(offsets, offsets) < reach**2]

    def _window(self, centre: np.ndarray, reach: float) -> list[int]:
        """The xyxy pixels that hold a ball of that radius."""
        camera = self.camera
        size = (camera.width, camera.height)
        if centre[2] < 1.5 * reach:
            return [0, 0, *size]
        stretch = dot(centre, centre) / centre[2] ** 2
        half = stretch * camera.focal * reach / np.sqrt(centre[2] ** 2 - reach**2)
        pixel = camera.project(centre)
        return np.append(pixel - half, pixel + half).clip(0, size * 2).astype(int).tolist()
