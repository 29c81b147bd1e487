"""The pick list of one frame."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from PIL import Image

from orchardvision.geometry.approaches import Gripper
from orchardvision.geometry.camera import Camera
from orchardvision.geometry.transforms import moved, turned
from orchardvision.geometry.vectors import fibonacci_sphere
from orchardvision.io.files import PathLike
from orchardvision.io.ply import write_ply
from orchardvision.results.axes import Axes
from orchardvision.results.base import FruitTable, cells
from orchardvision.results.depth import DepthMap, DepthSource
from orchardvision.results.draw import draw_arrows
from orchardvision.results.instances import Instances
from orchardvision.results.overlay import CYAN, MAGENTA, WHITE, Mark, Status, draw_marks
from orchardvision.results.picks import Picks
from orchardvision.results.planning import SURE_AXIS_DEG, plan_picks

SIZED = Status("located and sized", CYAN)
UNSIZED = Status("located", MAGENTA)
UNLOCATED = Status("not located", WHITE, is_faint=True)
_SPHERE_COLOUR, _AXIS_COLOUR = np.array([(0, 255, 255), (255, 0, 255)])


@dataclass(frozen=True, eq=False, repr=False)
class Fruits(FruitTable):
    """N fruit as parallel arrays, surest first. Index it like an array: `fruits[fruits.located]`.

    Positions and axes are in the camera's optical frame, or in the robot's if a transform was
    given. An unknown value is NaN. Each error is the bound that holds for nine fruit in ten.

    Attributes:
        ids: (N,) each fruit's number in its frame, which it keeps when filtered, saved or drawn.
        centers_m: (N, 3) the middle of each fruit, not its surface.
        diameters_m: (N,).
        axes: (N, 3) unit vectors from stem to calyx. Without a centre, they hang down.
        distances_m: (N,) from the camera to the centre.
        visible_shares: (N,) of the outline that the fruit would have, unhidden and uncut.
        depth_shares: (N,) of its visible pixels that have a depth.
        red_shares: (N,) of its visible skin that is red. That is its colour, not its ripeness.
        center_errors_m: (N,) a distance from the centre.
        diameter_errors_m: (N,) either way.
        axis_errors_deg: (N,) an angle from the axis.
        reasons: For each fruit, why its centre or diameter is unknown; else None.
        instances: The masks, scores and classes.
        directions: The stem and calyx in the picture.
        depth: The depth that was used.
        camera: The camera.
        camera_to_robot: (4, 4), or None.
        size_scale_error: The share by which all diameters may be off alike. Their bounds hold it.
    """

    ids: np.ndarray
    centers_m: np.ndarray
    diameters_m: np.ndarray
    axes: np.ndarray
    distances_m: np.ndarray
    visible_shares: np.ndarray
    depth_shares: np.ndarray
    red_shares: np.ndarray
    center_errors_m: np.ndarray
    diameter_errors_m: np.ndarray
    axis_errors_deg: np.ndarray
    reasons: tuple[str | None, ...]
    instances: Instances
    directions: Axes
    depth: DepthMap
    camera: Camera
    camera_to_robot: np.ndarray | None
    size_scale_error: float

    columns: ClassVar[list[str]] = [
        *("fruit", "class", "score", "x0", "y0", "x1", "y1", "x_m", "y_m", "z_m", "distance_m"),
        *("diameter_m", "axis_x", "axis_y", "axis_z", "center_error_m", "diameter_error_m"),
        *("axis_error_deg", "visible_share", "depth_share", "depth_source", "frame", "reason"),
        "red_share",
    ]

    of_the_frame = ("depth", "camera", "camera_to_robot", "size_scale_error")

    def __repr__(self) -> str:
        counts = f"{self.located.sum()} located, {np.isfinite(self.diameters_m).sum()} sized"
        return f"Fruits({len(self)} found, {counts}; {self.depth_source} depth, {self.frame} frame)"

    @property
    def boxes(self) -> np.ndarray:
        """(N, 4) xyxy around the visible part."""
        return self.instances.boxes

    @property
    def scores(self) -> np.ndarray:
        """(N,) the segmenter's, from 0 to 1. NaN for a find from elsewhere."""
        return self.instances.scores

    @property
    def located(self) -> np.ndarray:
        """(N,) whether the centre is known."""
        return np.isfinite(self.distances_m)

    @property
    def depth_source(self) -> DepthSource:
        """Where the depth came from: "sensor", "stereo" or "monocular"."""
        return self.depth.source

    @property
    def frame(self) -> str:
        """What the positions and axes are relative to: "camera" or "robot"."""
        return "camera" if self.camera_to_robot is None else "robot"

    def rows(self) -> list[list[Any]]:
        parts = [self.scores, self.boxes, self.centers_m, self.distances_m, self.diameters_m]
        parts += [self.axes, self.center_errors_m, self.diameter_errors_m, self.axis_errors_deg]
        numbers = np.column_stack([*parts, self.visible_shares, self.depth_shares, self.red_shares])
        rows = zip(
            self.ids.tolist(), self.instances.names, cells(numbers), self.reasons, strict=True
        )
        return [
            [number, name, *measures, self.depth_source, self.frame, reason, red_share]
            for number, name, (*measures, red_share), reason in rows
        ]

    def in_camera_frame(self) -> Fruits:
        """The same fruit, with their positions and axes in the optical frame."""
        if self.camera_to_robot is None:
            return self
        back = np.linalg.inv(self.camera_to_robot)
        centres, axes = moved(self.centers_m, back), turned(self.axes, back)
        return replace(self, centers_m=centres, axes=axes, camera_to_robot=None)

    def plan(
        self, *, gripper_radius_m: float = 0.06, reach_m: float = 1.2, approach_m: float = 0.25
    ) -> Picks:
        """Plans a straight approach to each fruit in reach, through space that is seen to be free.

        It comes along the axis, from the calyx, if that is sure and clear. Otherwise it takes the
        nearest clear direction. Space behind a surface, or without depth, is not free.

        Args:
            gripper_radius_m: Of the cylinder that the gripper sweeps, up to the fruit's skin.
            reach_m: From the robot's origin, or else from the camera, to a fruit's centre.
            approach_m: How long that cylinder is.

        Returns:
            The `Picks`, from the nearest fruit on to each next nearest.

        Example:
            ```python
            picks = fruits.plan(gripper_radius_m=0.05, reach_m=1.0)
            picks.grasp_poses, picks.clearances_m, picks.skipped
            ```
        """
        return plan_picks(self, Gripper(gripper_radius_m, approach_m), reach_m)

    def plot(self) -> Image.Image:
        """The photo with each located fruit's id, distance and size, and each sure axis."""
        sure = self.directions[self.located & (self.axis_errors_deg <= SURE_AXIS_DEG)]
        arrows = draw_arrows(self.instances.image, sure.keypoints, [1.0] * len(sure))
        marks = [self._mark(index) for index in np.argsort(self.distances_m)]
        return draw_marks(np.asarray(arrows), marks)

    def _mark(self, index: int) -> Mark:
        mask, number = self.instances.crops[index], str(self.ids[index])
        distance, diameter = self.distances_m[index], self.diameters_m[index]
        if np.isnan(distance):
            return Mark(mask, UNLOCATED)
        place = f"{number}: {distance:.2f} m"
        if np.isnan(diameter):
            return Mark(mask, UNSIZED, [place, number])
        return Mark(mask, SIZED, [f"{place}\n{1000 * diameter:.0f} mm", number])

    def save(self, path: PathLike) -> Path:
        """Writes `.csv` or `.jsonl` rows, a `.ply` of the scene and its spheres, or the picture."""
        if Path(path).suffix.lower() == ".ply":
            return write_ply(path, *self._cloud())
        return super().save(path)

    def _cloud(self) -> tuple[np.ndarray, np.ndarray]:
        """The scene at about 320 points across, then the spheres in cyan and the axes."""
        step = max(self.camera.width // 320, 1)
        rows, columns = step * np.argwhere(self.depth.known[::step, ::step]).T
        scene = self.camera.rays(columns, rows) * self.depth.meters[rows, columns, None]
        if self.camera_to_robot is not None:
            scene = moved(scene, self.camera_to_robot)
        shown = self[self.located]
        centres = shown.centers_m[:, None]
        radii = shown.diameters_m / 2
        spheres = centres + radii[:, None, None] * fibonacci_sphere(600)
        # From above the stem, where a gripper would pull, to the calyx.
        axes = centres + np.linspace(-0.07, 0.04, 60)[:, None] * shown.axes[:, None]
        parts = scene, spheres[np.isfinite(radii)].reshape(-1, 3), axes.reshape(-1, 3)
        colours = self.instances.image[rows, columns], _SPHERE_COLOUR, _AXIS_COLOUR
        each = zip(colours, parts, strict=True)
        return np.vstack(parts), np.vstack([np.broadcast_to(c, part.shape) for c, part in each])
