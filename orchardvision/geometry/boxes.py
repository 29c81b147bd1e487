"""Boxes, as (N, 4) arrays of x0, y0, x1, y1."""

from typing import Any

import cv2
import numpy as np
from faster_coco_eval.core import mask as coco_mask
from numpy.typing import ArrayLike, NDArray

from orchardvision.io.arrays import to_numbers
from orchardvision.io.errors import InputError
from orchardvision.io.images import RGB


def as_boxes(boxes: ArrayLike | None, image: RGB) -> NDArray[np.float32]:
    """A user's boxes, checked to lie on the image. None stands for the whole of it."""
    height, width = image.shape[:2]
    given = to_numbers([0, 0, width, height] if boxes is None else boxes, "each of x0, y0, x1, y1")
    if given.size and (given.shape[-1:] != (4,) or given.ndim > 2):
        raise InputError(f"boxes must be (N, 4) as x0, y0, x1, y1, not {given.shape}")
    rows = given.reshape(-1, 4).astype(np.float32)
    starts, ends = rows[:, :2], rows[:, 2:]
    sound = np.isfinite(ends - starts) & (starts < ends) & (ends > 0) & (starts < (width, height))
    if not sound.all():
        raise InputError(
            f"{rows[~sound.all(axis=1)][0].tolist()} is not x0, y0, x1, y1 of a box in the "
            f"{width}x{height} image"
        )
    return rows


def box_iou(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """The (N, M) intersection over union of each pair."""
    overlaps = coco_mask.iou(_xywh(these), _xywh(those), [0] * len(those))
    return np.reshape(overlaps, (len(these), len(those)))


def non_maximum_suppression(boxes: np.ndarray, scores: np.ndarray, iou: float) -> np.ndarray:
    """The indices, best first, of the boxes that no better one overlaps by more than `iou`."""
    return np.array(cv2.dnn.NMSBoxes(_xywh(boxes), scores.tolist(), 0, iou), int)


def _xywh(boxes: np.ndarray) -> Any:
    return np.c_[boxes[:, :2], boxes[:, 2:] - boxes[:, :2]].tolist()
