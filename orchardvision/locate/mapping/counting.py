"""Which landmarks are the row's fruit, what they measure, and which way the row runs."""

from collections import Counter
from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np

from orchardvision.geometry.transforms import turned
from orchardvision.geometry.vectors import across, unit
from orchardvision.locate.hanging import UNKNOWN_DEG, down_of
from orchardvision.locate.mapping.landmarks import TYPICAL_DIAMETER_M, Landmark
from orchardvision.results import Fruits

HANGING_WEIGHT = 0.25**3
"""That fruit hang down counts as much as one view with that score."""
BEST_VIEW_LUCK = 1.15
"""On the bound of an axis. The highest of many scores is partly luck."""
SURE_SIZE = 0.15
FRONT = 0.1
"""The quantile of the depths that is taken for the front of the row."""
ROW_DEPTHS_M = np.arange(1.2, 2.85, 0.1)
"""How deep a row may be, from a fruiting wall to free-standing trees."""
LANE_M = 0.4
STRAY_SHARE = 0.01
LEAST_DRIVE_M = 1.0
MOST_YAW_DEG = 50
"""A camera that is turned further toward its heading is not driving past a row."""


class CameraPath:
    """What the map keeps of a drive: how far it got, which way was down, and the canopy's front."""

    def __init__(self, first: np.ndarray, has_world: bool) -> None:
        self.first = first
        self.has_world = has_world
        self.travel = np.zeros(3)
        self.down = np.zeros(3)
        self.fronts_cm = Counter[int]()

    def add(self, pose: np.ndarray, fruits: Fruits) -> None:
        """Takes in a frame and its (4, 4) pose."""
        self.down += turned(down_of(fruits.camera_to_robot), pose)
        self.travel = max(self.travel, pose[:3, 3] - self.first[:3, 3], key=lambda x: x @ x)
        camera = fruits.camera
        quarter = camera.height // 4  # the ground may be nearer than the leaves
        rows, columns = np.mgrid[quarter : camera.height - quarter : 8, : camera.width : 8]
        points = camera.rays(columns, rows) * fruits.depth.meters[rows, columns, None]
        depths = points @ self.into_row(pose)
        if np.isfinite(depths).any():
            self.fronts_cm[round(100 * np.nanquantile(depths, FRONT))] += 1

    def into_row(self, pose: np.ndarray) -> np.ndarray:
        """(3,) in that pose's optical frame: its z axis, turned square to the heading.

        A camera that looks ahead sees the near row at the optical depth of the next.
        """
        optical_axis = np.array([0.0, 0, 1])
        if np.linalg.norm(self.travel) < LEAST_DRIVE_M:
            return optical_axis
        heading = unit(self.travel) @ pose[:3, :3]
        is_passing = abs(heading[2]) < np.sin(np.radians(MOST_YAW_DEG))
        return across(heading, optical_axis) if is_passing else optical_axis

    @property
    def front_m(self) -> float:
        """The usual depth of the nearest leaves."""
        return float(np.median(list(self.fronts_cm.elements()) or np.inf)) / 100

    @property
    def directions(self) -> np.ndarray:
        """(3, 3) rows: along the row to the right, away from the camera, and up."""
        forward, up = self.first[:3, 2], -unit(self.down)
        if self.has_world and abs(forward[2]) < 0.7:  # then z is the vertical, if not always up
            up = np.array([0, 0, -1.0 if up[2] < -0.5 else 1.0])
        right = across(up, np.cross(forward, up) + 1e-3 * self.first[:3, 0])
        if np.linalg.norm(self.travel) > LEAST_DRIVE_M:
            along = unit(self.travel)
            is_on_its_side = abs(along @ up) > 0.7
            up = across(along, np.cross(along, forward) if is_on_its_side else up)
            right = along * np.copysign(1, along @ np.cross(forward, up))
        return np.stack([right, np.cross(up, right), up])


def counted_fruit(
    landmarks: list[Landmark], front_m: float, row_depth_m: float | None, min_visible_share: float
) -> list[Landmark]:
    """Leaves out ghosts, fruit that were only glimpsed, and the next row."""
    real = [each for each in landmarks if not each.is_ghost]
    if not real:
        return []
    depths = _column(real, lambda each: each.depth.value)
    front = min(front_m, np.quantile(depths, FRONT))
    farthest = front + (row_depth_m or depth_to_lane(depths - front))
    near = list(compress(real, depths < farthest))
    shares = visible_shares(near)
    return [each for each, share in zip(near, shares, strict=True) if share >= min_visible_share]


def depth_to_lane(depths: np.ndarray) -> float:
    """Where the row ends, given (N,) fruit's depths behind its front: at the first gap."""
    ordered = np.sort(depths)
    before = np.searchsorted(ordered, ROW_DEPTHS_M)
    within = np.searchsorted(ordered, ROW_DEPTHS_M + LANE_M) - before
    emptiest = np.maximum(within, STRAY_SHARE * len(depths)).argmin()
    return float(ROW_DEPTHS_M[emptiest] + LANE_M / 2)


def visible_shares(landmarks: list[Landmark]) -> np.ndarray:
    """(N,) in each one's best view. For this, a doubtful size is drawn toward the usual one."""
    diameters = _column(landmarks, lambda each: each.diameter.value)
    errors = _column(landmarks, lambda each: each.diameter.error)
    is_sure = errors < SURE_SIZE * diameters
    usual = np.median(diameters[is_sure]) if is_sure.any() else TYPICAL_DIAMETER_M
    trust = 1 / (1 + (errors / (SURE_SIZE * usual)) ** 2)
    whole_areas = np.pi / 4 * (usual + np.nan_to_num(trust * (diameters - usual))) ** 2
    return (_column(landmarks, lambda each: each.visible_area) / whole_areas).clip(max=1)


def fused(
    landmarks: list[Landmark], directions: np.ndarray, size_scale_error: float
) -> dict[str, Any]:
    """The fields of a `Row` that have a value per fruit."""

    def column(measure: Callable[[Landmark], Any]) -> np.ndarray:
        return _column(landmarks, measure)

    diameters = column(lambda each: each.diameter.value)
    own_errors = column(lambda each: each.diameter.error)
    centres = column(lambda each: each.in_world.value).reshape(-1, 3)
    along = centres @ directions[0]
    axes = column(lambda each: each.axis.total).reshape(-1, 3) - HANGING_WEIGHT * directions[2]
    axis_errors = BEST_VIEW_LUCK * column(lambda each: each.axis.least_error)
    return {
        "ids": column(lambda each: each.id).astype(int),
        "centers_m": centres,
        "along_m": along - along.min(initial=np.inf),
        "diameters_m": diameters,
        "axes": unit(axes),
        "center_errors_m": column(lambda each: np.hypot(each.centre.error, each.camera_error)),
        "diameter_errors_m": np.hypot(own_errors, size_scale_error * diameters),
        "axis_errors_deg": axis_errors.clip(max=UNKNOWN_DEG),
        "red_shares": column(lambda each: each.red_share.value),
        "visible_shares": visible_shares(landmarks),
        "views": column(lambda each: each.views).astype(int),
        "frames": column(lambda each: each.frame).astype(int),
        "names": tuple(each.names.most_common(1)[0][0] for each in landmarks),
    }


def _column(landmarks: list[Landmark], measure: Callable[[Landmark], Any]) -> np.ndarray:
    return np.array(list(map(measure, landmarks)), float)
