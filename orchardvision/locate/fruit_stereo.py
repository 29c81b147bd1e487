"""Stereo depth for a pick list: the scene at a small size, and each fruit in full detail.

The scene's depth tells where a gripper is free to go, and about how far each fruit is. A window
around each fruit is then matched at least twice as large, over only the disparities near its own.
All windows are laid side by side, so that the network runs once.
"""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from orchardvision.geometry.camera import Camera
from orchardvision.geometry.masks import MaskCrop
from orchardvision.geometry.pairs import check_pair
from orchardvision.io.errors import InputError
from orchardvision.io.images import RGB
from orchardvision.predictors.matching import default_range
from orchardvision.predictors.stereo import StereoPredictor
from orchardvision.results import DepthMap, Disparity, Instances
from orchardvision.results.disparity import MIN_CONFIDENCE

SCENE_WIDTH_PX = 640
LEAST_SEEN_M = 0.02
"""Of a fruit's width. Its width in the picture then says how near it can be, and the scene's range
reaches that far."""
EITHER_WAY_PX = 16
"""A window's range, in front of and behind the scene's disparity for its fruit."""
MARGIN_PX = 8
LEAST_SURE_SHARE = 0.2
SHEET_WIDTH_PX = 1024


class _Window(NamedTuple):
    """An xyxy part of the left view, and how far left of that the right view's part lies."""

    x0: int
    y0: int
    x1: int
    y1: int
    shift: int

    @classmethod
    def around(cls, mask: MaskCrop, scene: Disparity) -> "_Window":
        x0, y0, x1, y1 = mask.box
        disparity = round(np.median(_sure_disparities(mask, scene)))
        start = x0 - MARGIN_PX - EITHER_WAY_PX  # so that the fruit's match lies within the window
        shift = max(disparity - EITHER_WAY_PX, 0)
        return cls(start, y0 - MARGIN_PX, x1 + MARGIN_PX, y1 + MARGIN_PX, shift)

    @property
    def size(self) -> tuple[int, int]:
        return self.x1 - self.x0, self.y1 - self.y0

    def cut(self, left: RGB, right: RGB) -> list[np.ndarray]:
        """Both parts. Beyond a view's edge, its last pixels repeat."""
        x, y = (self.x0 + self.x1 - 1) / 2, (self.y0 + self.y1 - 1) / 2
        centres = (x, y), (x - self.shift, y)
        views = zip((left, right), centres, strict=True)
        return [cv2.getRectSubPix(view, self.size, centre) for view, centre in views]


def depth_at_fruit(
    stereo: StereoPredictor, found: Instances, right: RGB, camera: Camera
) -> DepthMap:
    """The depth of the whole left view, which is finest at the fruit that were found in it."""
    left = found.image
    check = check_pair(left, right)
    if check.problem:
        raise InputError(f"not a usable pair: {check.problem}")
    masks = [mask for mask in found.crops if mask.area]
    widest = max((max(mask.pixels.shape) for mask in masks), default=0)
    nearest = widest * camera.check_baseline() / LEAST_SEEN_M
    reach = max(default_range(camera.width, check), nearest)
    scale = min(SCENE_WIDTH_PX / camera.width, 1)
    scene = _within_right_view(stereo.match_unchecked(left, right, reach, scale))
    # In a narrow range something always fits, so a window would turn a guess into a sure match.
    masks = [x for x in masks if len(_sure_disparities(x, scene)) >= LEAST_SURE_SHARE * x.area]
    if masks:
        scene = _with_windows(stereo, scene, right, masks, max(2 * scale, 1))
    return _within_right_view(scene).to_depth(camera)


def _sure_disparities(mask: MaskCrop, scene: Disparity) -> np.ndarray:
    return mask.values_in(scene.pixels)[mask.values_in(scene.confidence) >= MIN_CONFIDENCE]


def _within_right_view(matched: Disparity) -> Disparity:
    """Without confidence where the match would lie at or beyond the right view's edge."""
    columns = np.arange(matched.pixels.shape[1], dtype=np.float32)
    is_seen = matched.pixels + MARGIN_PX < columns
    return replace(matched, confidence=matched.confidence * is_seen)


def _with_windows(
    stereo: StereoPredictor, scene: Disparity, right: RGB, masks: list[MaskCrop], scale: float
) -> Disparity:
    """The scene, with each mask's pixels matched again at that scale."""
    windows = [_Window.around(mask, scene) for mask in masks]
    corners, (width, height) = shelf_packing(np.array([window.size for window in windows]))
    sheets = np.zeros((2, height, width, 3), np.uint8)
    for window, (x, y) in zip(windows, corners, strict=True):
        columns, rows = window.size
        sheets[:, y : y + rows, x : x + columns] = window.cut(scene.image, right)
    fine = stereo.match_unchecked(sheets[0], sheets[1], 2 * EITHER_WAY_PX, scale)

    pixels, confidence = scene.pixels.copy(), scene.confidence.copy()
    for mask, window, (x, y) in zip(masks, windows, corners, strict=True):
        on_sheet = MaskCrop(x + mask.x - window.x0, y + mask.y - window.y0, mask.pixels)
        mask.put(pixels, on_sheet.values_in(fine.pixels) + window.shift)
        mask.put(confidence, on_sheet.values_in(fine.confidence))
    return replace(scene, pixels=pixels, confidence=confidence)


def shelf_packing(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N, 2) corners for (N, 2) widths and heights, in rows from the tallest; and their extent."""
    corners = np.zeros_like(sizes)
    x = top = bottom = 0
    for index in np.argsort(-sizes[:, 1]):
        width, height = sizes[index]
        if x + width > SHEET_WIDTH_PX:
            x, top = 0, bottom
        corners[index] = x, top
        x += width
        bottom = max(bottom, top + height)
    return corners, (corners + sizes).max(axis=0)
