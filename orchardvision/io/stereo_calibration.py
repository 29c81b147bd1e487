"""The text calibration files of Middlebury and KITTI, as `Camera` fields."""

import re
from typing import Any

import numpy as np

from orchardvision.io.arrays import shaped
from orchardvision.io.errors import InputError, field_of

_ENTRY = re.compile(r"^\s*(\w+)\s*[=:](.*)$", re.MULTILINE)


def parse_stereo_calibration(text: str) -> dict[str, float]:
    """The left camera of a rectified pair. KITTI's short form gives no width and height."""
    entries = dict(_ENTRY.findall(text))

    def numbers(name: str, *shape: int) -> Any:
        words = re.sub(r"[\[\];]", " ", field_of(entries, name, str)).split()
        values = shaped(words, name, *shape)
        return values if shape else values.item()

    if "cam0" in entries:
        size = {name: numbers(name) for name in ("width", "height") if name in entries}
        pair = {"baseline": numbers("baseline") / 1000, "doffs": numbers("doffs")}
        return size | intrinsics(numbers("cam0", 3, 3)) | pair
    if "P_rect_02" in entries:
        width, height = numbers("S_rect_02", 2)
        pair = _projections(numbers("P_rect_02", 3, 4), numbers("P_rect_03", 3, 4))
        return {"width": width, "height": height} | pair
    if "P2" in entries:
        return _projections(numbers("P2", 3, 4), numbers("P3", 3, 4))
    raise InputError("holds neither Middlebury's cam0 nor KITTI's P_rect_02 or P2")


def intrinsics(matrix: np.ndarray) -> dict[str, float]:
    """The fields in a camera or projection matrix."""
    return {"fx": matrix[0, 0], "fy": matrix[1, 1], "cx": matrix[0, 2], "cy": matrix[1, 2]}


def _projections(left: np.ndarray, right: np.ndarray) -> dict[str, float]:
    baseline = (left[0, 3] - right[0, 3]) / left[0, 0]
    return intrinsics(left) | {"baseline": baseline, "doffs": right[0, 2] - left[0, 2]}
