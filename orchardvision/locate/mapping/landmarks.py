"""A fruit in the map: the weighted sums of its views, which take the same memory however many."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from orchardvision.geometry.transforms import moved, turned
from orchardvision.locate.bounds import camera_errors, own_size_errors, without
from orchardvision.locate.hanging import down_of, seen_axes
from orchardvision.results import Fruits

CELL_M = 2.0
SHARED = 0.7
"""The share of a view's variance that all views of that fruit have in common."""
TYPICAL_DIAMETER_M = 0.07
"""What a fruit without a size is matched and counted as."""


class Sightings(NamedTuple):
    """A frame's N located fruit, or one of them. Errors are their own, without the camera's."""

    centre: np.ndarray
    centre_error: np.ndarray
    camera_error: np.ndarray
    diameter: np.ndarray
    diameter_error: np.ndarray
    axis: np.ndarray
    axis_error: np.ndarray
    axis_score: np.ndarray
    red_share: np.ndarray
    visible_area: np.ndarray
    name: np.ndarray

    @classmethod
    def of(cls, located: Fruits) -> Sightings:
        """From fruit that all have a position. They are in the optical frame."""
        fruits = located.in_camera_frame()
        shared = camera_errors(fruits.centers_m)
        depths = fruits.centers_m[:, 2]
        pixel_areas = depths**3 / fruits.distances_m / fruits.camera.focal**2
        return cls(
            centre=fruits.centers_m.astype(float),
            centre_error=without(fruits.center_errors_m, shared),
            camera_error=shared,
            diameter=fruits.diameters_m,
            diameter_error=own_size_errors(fruits),
            axis=seen_axes(fruits.directions, fruits.camera, down_of(located.camera_to_robot)),
            axis_error=fruits.axis_errors_deg,
            axis_score=fruits.directions.scores,
            red_share=fruits.red_shares,
            visible_area=fruits.instances.areas * pixel_areas,
            name=np.array(fruits.instances.names, object),
        )

    def placed(self, pose: np.ndarray) -> Sightings:
        """The same in the world."""
        return self._replace(centre=moved(self.centre, pose), axis=turned(self.axis, pose))

    def one(self, index: int) -> Sightings:
        """One fruit's values."""
        return Sightings(*(values[index] for values in self))


@dataclass
class Mean:
    """A weighted mean of views, and its bound."""

    total: Any = 0.0
    weight: float = 0.0
    variance: float = 0.0
    least_error: float = np.inf

    def add(self, value: Any, error: Any, weight: Any) -> None:
        """Takes in a view, if it has a value."""
        if np.isfinite(value).all():
            weight = float(weight)
            self.total = self.total + weight * value
            self.weight += weight
            self.variance += (weight * float(error)) ** 2
            self.least_error = min(self.least_error, float(error))

    @property
    def value(self) -> Any:
        """NaN before the first view."""
        return self.total / self.weight if self.weight else np.nan

    @property
    def error(self) -> float:
        """However many the views, it stays above a share of the best one's."""
        if not self.weight:
            return np.nan
        averaged = self.variance / self.weight**2
        return float(np.sqrt(SHARED * self.least_error**2 + (1 - SHARED) * averaged))


@dataclass(eq=False)
class Landmark:
    """One fruit.

    Attributes:
        centre: Among the other landmarks, where given poses are corrected for their drift.
        in_world: The same by the poses as they were given.
        frame: The one that shows most of it.
        misses: The frames in which its place was in plain view, and it was not found.
        visible_area: The most square metres of its outline that one view showed.
        depth: Its distance from the camera's way, into the row.
    """

    id: int
    centre: Mean = field(default_factory=Mean)
    in_world: Mean = field(default_factory=Mean)
    diameter: Mean = field(default_factory=Mean)
    axis: Mean = field(default_factory=Mean)
    red_share: Mean = field(default_factory=Mean)
    depth: Mean = field(default_factory=Mean)
    names: Counter[Any] = field(default_factory=Counter)
    frame: int = 0
    misses: int = 0
    visible_area: float = 0.0
    camera_error: float = np.inf

    @property
    def views(self) -> int:
        """The frames in which it was found."""
        return self.names.total()

    @property
    def is_ghost(self) -> bool:
        """Whether it was found only once, and missed when its place was in plain view."""
        return self.views == 1 and self.misses > 0

    @property
    def extent(self) -> float:
        """Its diameter, or a guess."""
        return self.diameter.value if self.diameter.weight else TYPICAL_DIAMETER_M

    def add(self, view: Sightings, in_world: np.ndarray, depth: float, frame: int) -> None:
        """Takes in one view. Weights are cubes, since a poor view is often plainly wrong."""
        self.centre.add(view.centre, view.centre_error, view.centre_error**-3)
        self.in_world.add(in_world, view.centre_error, view.centre_error**-3)
        sureness = view.diameter / view.diameter_error
        self.diameter.add(view.diameter, view.diameter_error, view.visible_area * sureness**3)
        self.axis.add(view.axis, view.axis_error, view.axis_score**3 + 1e-9)
        self.red_share.add(view.red_share, 0, view.visible_area)
        self.depth.add(depth, 0, 1)
        self.names[view.name] += 1
        if view.visible_area > self.visible_area:
            self.visible_area = float(view.visible_area)
            self.frame = frame
        self.camera_error = min(self.camera_error, float(view.camera_error))


class Grid:
    """Landmarks by where they were first seen, so that a frame costs the same in any map."""

    def __init__(self) -> None:
        self.cells: dict[tuple[int, ...], list[Landmark]] = defaultdict(list)
        self.homes: dict[Landmark, tuple[int, ...]] = {}
        self.sway_m = 0.0
        """The usual gap of late between a find and its landmark."""

    def __iter__(self) -> Iterator[Landmark]:
        return iter(self.homes)

    def add(self, landmark: Landmark) -> None:
        self.homes[landmark] = tuple(np.floor(landmark.centre.value / CELL_M).astype(int).tolist())
        self.cells[self.homes[landmark]].append(landmark)

    def remove(self, landmark: Landmark) -> None:
        self.cells[self.homes.pop(landmark)].remove(landmark)

    def near(self, points: np.ndarray, margin: float) -> list[Landmark]:
        """At least those within `margin` of any of (N, 3) points."""
        corners = points[:, None] + margin * np.array(list(product((-1, 1), repeat=3)))
        keys = np.unique(np.floor(corners.reshape(-1, 3) / CELL_M).astype(int), axis=0)
        return [each for key in map(tuple, keys.tolist()) for each in self.cells.get(key, ())]
