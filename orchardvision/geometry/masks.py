"""A binary mask stored as the crop that holds it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from faster_coco_eval.core import mask as coco_mask
from numpy.typing import ArrayLike, NDArray

from orchardvision.io.arrays import to_numpy, to_points
from orchardvision.io.errors import InputError


@dataclass(eq=False)  # not frozen, which Lightning refuses in a batch
class MaskCrop:
    """The (h, w) bool `pixels` of a mask, whose top left lies at column `x`, row `y`.

    Coordinates are continuous: pixel (0, 0) covers the square from (0, 0) to (1, 1).
    """

    x: int
    y: int
    pixels: NDArray[np.bool_]

    @classmethod
    def from_array(cls, mask: ArrayLike, x: int = 0, y: int = 0) -> MaskCrop:
        """The tightest crop of a 2D mask whose own top left lies at (x, y)."""
        pixels = to_numpy(mask, bool)
        rows, columns = np.flatnonzero(pixels.any(axis=1)), np.flatnonzero(pixels.any(axis=0))
        if len(rows) == 0:
            return cls(0, 0, np.zeros((0, 0), bool))
        crop = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        return cls(x + int(columns[0]), y + int(rows[0]), crop.copy())

    @classmethod
    def from_polygons(cls, polygons: Sequence[ArrayLike], height: int, width: int) -> MaskCrop:
        """The union of (P, 2) xy polygons inside an image, filled as COCO fills them."""
        outlines = [to_points(polygon, "a polygon") for polygon in polygons]
        outlines = [outline for outline in outlines if len(outline) >= 3]
        corners = np.concatenate(outlines) if outlines else np.zeros((1, 2))
        if not (np.abs(corners) < 100 * max(height, width)).all():
            raise InputError(f"a polygon lies far outside the {width}x{height} image")
        x0, y0 = np.clip(np.floor(corners.min(axis=0)), 0, (width, height)).astype(int).tolist()
        x1, y1 = np.clip(np.ceil(corners.max(axis=0)), 0, (width, height)).astype(int).tolist()
        if x1 == x0 or y1 == y0:
            return cls.from_array([[False]])
        shifted = [(outline - (x0, y0)).ravel().tolist() for outline in outlines]
        merged = coco_mask.merge(coco_mask.frPyObjects(shifted, y1 - y0, x1 - x0))
        return cls.from_array(coco_mask.decode(merged), x0, y0)

    @classmethod
    def from_rle(cls, rle: dict[str, Any]) -> MaskCrop:
        """A COCO run-length mask, compressed or not."""
        try:
            if isinstance(rle["counts"], list):
                rle = coco_mask.frPyObjects(rle, *rle["size"])
            pixels = coco_mask.decode(rle)
        except (ValueError, RuntimeError) as error:
            raise InputError(f"a mask's run lengths are damaged ({error})") from error
        x, y, width, height = map(int, coco_mask.toBbox(rle))
        return cls.from_array(pixels[y : y + height, x : x + width], x, y)

    @classmethod
    def union(cls, masks: Sequence[MaskCrop]) -> MaskCrop:
        """The pixels that are in any of the masks."""
        boxes = np.array([mask.box for mask in masks if mask.area] or [(0, 0, 0, 0)])
        x0, y0 = boxes[:, :2].min(axis=0).tolist()
        x1, y1 = boxes[:, 2:].max(axis=0).tolist()
        return cls(x0, y0, np.any([mask.window(x0, y0, x1, y1) for mask in masks], axis=0))

    @property
    def box(self) -> tuple[int, int, int, int]:
        """The crop's xyxy edges."""
        height, width = self.pixels.shape
        return self.x, self.y, self.x + width, self.y + height

    @property
    def area(self) -> int:
        """The number of pixels in the mask."""
        return int(np.count_nonzero(self.pixels))

    def window(self, x0: int, y0: int, x1: int, y1: int) -> NDArray[np.bool_]:
        """The (y1 - y0, x1 - x0) part of the full mask; `window(0, 0, W, H)` is all of it."""
        view = np.zeros((y1 - y0, x1 - x0), bool)
        left, top = max(x0, self.x), max(y0, self.y)
        right, bottom = min(x1, self.box[2]), min(y1, self.box[3])
        if left < right and top < bottom:
            view[top - y0 : bottom - y0, left - x0 : right - x0] = self.pixels[
                top - self.y : bottom - self.y, left - self.x : right - self.x
            ]
        return view

    def values_in(self, values: np.ndarray) -> np.ndarray:
        """What an (H, W) map of the whole image holds under the mask."""
        x0, y0, x1, y1 = self.box
        return values[y0:y1, x0:x1][self.pixels]

    def put(self, values: np.ndarray, new: ArrayLike) -> None:
        """Sets those values, in place."""
        x0, y0, x1, y1 = self.box
        values[y0:y1, x0:x1][self.pixels] = new

    def overlap(self, other: MaskCrop) -> int:
        """The number of pixels in both masks."""
        return int(np.count_nonzero(self.pixels & other.window(*self.box)))

    def to_rle(self, height: int, width: int) -> dict[str, Any]:
        """COCO's compressed run lengths in an image of this size, without expanding the mask."""
        column, row = np.nonzero(np.diff(self.pixels.T, axis=1, prepend=False, append=False))
        changes, repeats = np.unique((column + self.x) * height + row + self.y, return_counts=True)
        # A run that ends at the bottom and goes on at the next column's top is one run.
        changes = changes[(repeats == 1) & (changes < height * width)]
        counts = np.diff(changes, prepend=0, append=height * width).tolist()
        rle = coco_mask.frPyObjects({"size": [height, width], "counts": counts}, height, width)
        return {"size": [height, width], "counts": rle["counts"].decode("ascii")}

    def to_polygons(self, tolerance: float = 0.8) -> list[NDArray[np.float64]]:
        """One (P, 2) xy outline per separate part, within `tolerance` pixels. Holes are filled."""
        if not self.area:
            return []
        # OpenCV traces the centres of border pixels; enlarged, those lie close to the true edge.
        zoom = 4
        enlarged = self.pixels.astype(np.uint8).repeat(zoom, axis=0).repeat(zoom, axis=1)
        contours, _ = cv2.findContours(enlarged, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        outlines = []
        for contour in contours:
            simple = cv2.approxPolyDP(contour, zoom * tolerance, closed=True)
            points = (simple if len(simple) >= 3 else contour)[:, 0]
            outlines.append((points + 0.5) / zoom + (self.x, self.y))
        return outlines
