"""The rigid transform from the camera's optical frame to a robot's."""

import os

import numpy as np
from numpy.typing import ArrayLike

from orchardvision.io.arrays import to_numbers
from orchardvision.io.errors import InputError, reading
from orchardvision.io.files import PathLike, existing, read_text

MAX_OFFSET_M = 50.0


def as_transform(transform: ArrayLike | PathLike) -> np.ndarray:
    """A checked (4, 4) matrix in metres, from an array or a text or JSON file of its rows."""
    if isinstance(transform, str | os.PathLike):
        text = read_text(existing(os.fspath(transform)))
        with reading(os.fspath(transform)):
            numbers = to_numbers(
                text.translate(str.maketrans("[],;", "    ")).split(), "each entry"
            )
            return as_transform(numbers.reshape(4, 4) if numbers.size == 16 else numbers)
    matrix = to_numbers(transform, "each entry of camera_to_robot")
    if matrix.shape != (4, 4) or not np.array_equal(matrix[3], (0, 0, 0, 1)):
        raise InputError("camera_to_robot must be a 4x4 matrix whose last row is 0, 0, 0, 1")
    rotation = matrix[:3, :3]
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01) or np.linalg.det(rotation) < 0:
        raise InputError("camera_to_robot must only turn and move, but it scales or mirrors")
    if not np.abs(matrix[:3, 3]).max() < MAX_OFFSET_M:
        raise InputError(
            f"camera_to_robot is in metres, but {matrix[:3, 3]} looks like millimetres"
        )
    return matrix


def moved(points: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """(..., 3) points in the other frame."""
    return points @ transform[:3, :3].T + transform[:3, 3]
