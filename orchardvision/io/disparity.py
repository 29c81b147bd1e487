"""Disparity files: floats in pixels, and KITTI's 16-bit PNG."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from orchardvision.io.depth import UINT16_MAX, Provenance, read_values, squeezed, write_map
from orchardvision.io.errors import InputError, reading
from orchardvision.io.files import PathLike, existing

KITTI_SCALE = 1 / 256
SCALE_HINT = "a disparity_scale in pixels per unit, such as 1, or 1/16 for OpenCV's matchers"


def read_disparity(path: PathLike, scale: float | None = None) -> NDArray[np.float32]:
    """(H, W) pixels, NaN where unknown: zero, negative, not finite or a saturated 16-bit value.

    Args:
        path: A disparity file. Floats are pixels.
        scale: Pixels per unit of an integer file. By default KITTI's 1/256, for 16 bits only.
    """
    stored = squeezed(read_values(existing(path)))
    with reading(path):
        if stored.ndim != 2:
            raise InputError(f"this is a picture (shape {stored.shape}), not measured disparity")
        pixels = np.where(np.isfinite(stored) & (stored > 0), stored, np.nan).astype(np.float32)
        if stored.dtype.kind == "f":
            return pixels
        if scale is None and stored.dtype.itemsize == 1:
            raise InputError(f"8-bit disparity needs {SCALE_HINT}")
        pixels[stored == UINT16_MAX] = np.nan
        return pixels * np.float32(scale or KITTI_SCALE)


def write_disparity(
    path: PathLike, pixels: NDArray[np.float32], provenance: Provenance | None = None
) -> Path:
    """Writes (H, W) pixels: a PNG as KITTI does, with 0 for unknown, the others as float32."""

    def to_units() -> np.ndarray:
        return np.round(pixels / KITTI_SCALE).clip(min=1)

    return write_map(path, pixels, "disparity", to_units, provenance)
