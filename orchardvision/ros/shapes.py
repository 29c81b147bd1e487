"""Where the poses and markers of fruit lie, as plain numbers."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from orchardvision.geometry.approaches import grasp_pose
from orchardvision.results import Fruits
from orchardvision.results.overlay import CYAN, MAGENTA, WHITE
from orchardvision.results.planning import SURE_AXIS_DEG
from orchardvision.results.row import UNSIZED_DIAMETER_M

TEXT_HEIGHT_M = 0.03
ARROW_WIDTH_M = 0.006


class Shape(NamedTuple):
    """An RViz marker. `scale` is as in that message, and an arrow runs along its pose's x."""

    namespace: Literal["spheres", "ids", "axes"]
    id: int
    pose: np.ndarray
    scale: tuple[float, float, float]
    rgb: tuple[int, int, int]


def fruit_poses(fruits: Fruits) -> np.ndarray:
    """(N, 4, 4) at each located fruit's centre, with z from stem to calyx."""
    poses = map(grasp_pose, fruits.centers_m, fruits.axes, fruits.axes)
    return np.reshape(list(poses), (-1, 4, 4))


def position_and_quaternion(pose: np.ndarray) -> tuple[list[float], list[float]]:
    """A (4, 4) pose as xyz and xyzw."""
    return pose[:3, 3].tolist(), Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()


def fruit_shapes(fruits: Fruits) -> Iterator[Shape]:
    """For each located fruit a sphere, its id beyond the stem, and its axis if that is sure."""
    for row, pose in enumerate(fruit_poses(fruits)):
        number = int(fruits.ids[row])
        is_sized = np.isfinite(fruits.diameters_m[row])
        diameter = float(fruits.diameters_m[row]) if is_sized else UNSIZED_DIAMETER_M
        colour = CYAN if is_sized else MAGENTA
        yield Shape("spheres", number, pose, (diameter, diameter, diameter), colour)
        label = _on_axis(pose, -diameter / 2 - TEXT_HEIGHT_M)
        yield Shape("ids", number, label, (0.0, 0.0, TEXT_HEIGHT_M), WHITE)
        if fruits.axis_errors_deg[row] <= SURE_AXIS_DEG:
            stem = _on_axis(pose, -diameter / 2)
            yield Shape("axes", number, stem, (1.5 * diameter, ARROW_WIDTH_M, ARROW_WIDTH_M), WHITE)


def _on_axis(pose: np.ndarray, distance_m: float) -> np.ndarray:
    """The pose that far along this one's z, with its x pointing that way."""
    x, y, z, origin = pose.T
    return np.column_stack([z, x, y, origin + distance_m * z])
