"""Where the camera stands."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from orchardvision.geometry.camera import Camera
from orchardvision.geometry.vectors import across, unit
from orchardvision.synthetic.style import Style
from orchardvision.synthetic.surfaces import UP, Floats


class Stance(NamedTuple):
    """The ranges of a view's distance and of its target's height, and its yaw, pitch and roll."""

    distances: tuple[float, float]
    heights: tuple[float, float]
    angles: tuple[float, float, float]


LEVEL = Stance((0.6, 3.0), (0.9, 1.7), (0.25, 0.09, 0.04))
VARIED = Stance((0.25, 3.0), (0.75, 1.9), (0.25, 0.2, 0.06))
"""From as near as a gripper's camera, and also looking up or down."""


@dataclass(frozen=True)
class View:
    """A camera at `position`, whose right, down and forward directions are the rows of `axes`."""

    camera: Camera
    position: Floats
    axes: Floats

    @classmethod
    def draw(
        cls,
        rng: Generator,
        style: Style,
        camera: Camera,
        distance: float | None,
        stance: Stance = LEVEL,
    ) -> "View":
        """A view of the tree at the origin, `distance` metres from the face of its canopy."""
        drawn = np.exp(rng.uniform(*np.log(stance.distances)))
        target = np.array([rng.normal(0, 0.25), style.canopy_face, rng.uniform(*stance.heights)])
        yaw, pitch, roll = rng.normal(0, stance.angles).clip(-0.6, 0.6)
        forward = unit(np.array([np.sin(yaw), np.cos(yaw), pitch]))
        position = target - forward * (drawn if distance is None else distance)
        position[2] = max(position[2], 0.4)
        down = across(forward, -UP + roll * np.cross(forward, UP))
        return cls(camera, position, np.stack([np.cross(down, forward), down, forward]))

    @property
    def camera_to_world(self) -> Floats:
        """The (4, 4) pose."""
        return np.vstack([np.c_[self.axes.T, self.position], (0, 0, 0, 1)])

    def shifted_right(self, baseline: float) -> "View":
        """The right view of a rectified pair."""
        return replace(self, position=self.position + baseline * self.axes[0])

    def to_camera(self, points: Floats) -> Floats:
        """World points in the optical frame."""
        return (points - self.position) @ self.axes.T

    def rays(self, columns: Floats, rows: Floats) -> Floats:
        """World directions through pixels, scaled so that the distance along them is depth."""
        return (self.camera.rays(columns, rows) @ self.axes).astype(np.float32)

    def sees(self, points: Floats, margin: float) -> NDArray[np.bool_]:
        """Whether each world point is in the picture or within `margin` metres of it."""
        camera = self.camera
        x, y, z = self.to_camera(points).T
        wide = max(camera.cx, camera.width - camera.cx) / camera.fx
        high = max(camera.cy, camera.height - camera.cy) / camera.fy
        return (z > -margin) & (np.abs(x) < wide * z + margin) & (np.abs(y) < high * z + margin)

    def pixels_per_metre(self, points: Floats) -> Floats:
        """How large things at these world points appear."""
        return self.camera.focal / np.linalg.norm(points - self.position, axis=-1)
