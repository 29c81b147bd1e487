"""Taking tensors wherever arrays are taken, without importing torch."""

import math
from typing import Any

import numpy as np

from orchardvision.io.errors import InputError


def is_tensor(value: Any) -> bool:
    """Whether this is a PyTorch tensor."""
    return hasattr(value, "detach")


def to_numpy(values: Any, dtype: Any = None) -> np.ndarray:
    """An array of a list, an array, a PIL image, or a tensor on any device."""
    if is_tensor(values):
        is_half = values.is_floating_point() and values.element_size() < 4  # NumPy has no bf16
        values = (values.float() if is_half else values).numpy(force=True)
    return np.asarray(values, dtype)


def to_numbers(values: Any, name: str) -> np.ndarray:
    """A float array of what a user gave or wrote as `name`."""
    try:
        return to_numpy(values, float)
    except (ValueError, TypeError):
        raise InputError(f"{name} must be a number, not {values!r:.60}") from None


def shaped(values: Any, name: str, *shape: int) -> np.ndarray:
    """The same for numbers that must fill a shape."""
    numbers = to_numbers(values, name)
    if numbers.size != math.prod(shape):
        raise InputError(f"{name} needs {math.prod(shape)} number(s), not {numbers.size}")
    return numbers.reshape(shape)


def to_points(values: Any, name: str) -> np.ndarray:
    """The same for any number of x and y, as (P, 2)."""
    return shaped(values, name, to_numbers(values, name).size // 2, 2)
