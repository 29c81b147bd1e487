"""Random crops of photos with a map of depth or disparity, which may be sparse."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from orchardvision.io.errors import InputError


def check_zoom(zoom: float) -> None:
    """Refuses a largest zoom that is out of range."""
    if not 1 <= zoom <= 4:
        raise InputError(f"zoom must be from 1 to 4, not {zoom}")


def random_zoom(largest: float) -> float:
    """A factor from 1 / `largest` to `largest`, even on a log scale."""
    return largest ** (2 * float(torch.rand(())) - 1)


def random_corner(known: np.ndarray, size: tuple[int, int]) -> tuple[int, int]:
    """The top and left of a (height, width) crop that holds one of the (H, W) known pixels."""
    places = np.flatnonzero(known)
    anchor = places[int(torch.randint(len(places), ()))] if len(places) else 0
    corner = np.unravel_index(anchor, known.shape) - torch.rand(2).numpy() * size + 1
    top, left = np.clip(corner, 0, np.maximum(np.subtract(known.shape, size), 0)).astype(int)
    return top, left


def padded(maps: Tensor, size: tuple[int, int], fill: float) -> Tensor:
    """(C, h, w) maps, filled out to (height, width) on the right and below."""
    return F.pad(maps, (0, size[1] - maps.shape[2], 0, size[0] - maps.shape[1]), value=fill)
