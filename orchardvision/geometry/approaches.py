"""Choosing the direction from which a gripper comes to a fruit, and the order of the fruit."""

from typing import NamedTuple

import numpy as np

from orchardvision.geometry.free_space import FreeSpace
from orchardvision.geometry.masks import MaskCrop
from orchardvision.geometry.transforms import rigid
from orchardvision.geometry.vectors import across, dot, fibonacci_sphere

LEAST_CLEARANCE_M = 0.003
MOST_CLEARANCE_M = 0.05
"""Obstacles are not looked for beyond this."""
MOST_UNSEEN = 0.04
"""Of the gripper's way. Every leaf in front hides a little of it."""
_DIRECTIONS = fibonacci_sphere(1000)  # about 6° apart
_AT_ONCE = 16


class Gripper(NamedTuple):
    """The cylinder that it sweeps, up to the fruit's skin."""

    radius_m: float
    approach_m: float

    def reach(self, fruit_radius: float) -> float:
        """How far from a fruit's centre an obstacle may matter."""
        return float(np.hypot(fruit_radius + self.approach_m, self.radius_m + MOST_CLEARANCE_M))

    def clearances(self, outward: np.ndarray, skin: float, obstacles: np.ndarray) -> np.ndarray:
        """(K,) the room beside it along (K, 3) unit vectors, among (M, 3) points around a fruit."""
        heights = outward.astype(np.float32) @ obstacles.T
        is_beside = (heights > skin) & (heights < skin + self.approach_m)
        squares = np.where(is_beside, dot(obstacles, obstacles) - heights**2, np.inf)
        return np.sqrt(squares.min(axis=1, initial=np.inf).clip(min=0)) - self.radius_m

    def swept(self, outward: np.ndarray, skin: float, count: int = 300) -> np.ndarray:
        """(K, count, 3) points around a fruit that fill the cylinders, closest near its skin."""
        steps = np.arange(count)[:, None]
        heights = skin + self.approach_m * (steps / count) ** 1.5
        radii = self.radius_m * np.sqrt(steps * 2**0.5 % 1)
        turns = steps * np.pi * (3 - 5**0.5)
        z = outward[:, None]
        x = across(z, np.eye(3)[np.abs(z).argmin(axis=-1)])
        return heights * z + radii * (np.cos(turns) * x + np.sin(turns) * np.cross(z, x))


class Approach(NamedTuple):
    """The (3,) unit vector from a fruit to where the gripper starts, and the room beside it."""

    outward: np.ndarray
    clearance_m: float


def clear_approach(
    space: FreeSpace,
    gripper: Gripper,
    centre: np.ndarray,
    radius: float,
    mask: MaskCrop,
    wanted: np.ndarray,
) -> Approach | None:
    """The `wanted` direction if it is clear, else the nearest that is. All in the optical frame."""
    facing = _DIRECTIONS[_DIRECTIONS @ centre < 0]
    candidates = np.vstack([wanted, facing[np.argsort(-facing @ wanted)]])
    obstacles = space.obstacles(centre, radius, mask, gripper.reach(radius))
    # A few obstacles rule out most directions.
    few = obstacles[:: max(len(obstacles) // 400, 1)]
    candidates = candidates[gripper.clearances(candidates, radius, few) > 0]
    for start in range(0, len(candidates), _AT_ONCE):
        batch = candidates[start : start + _AT_ONCE]
        batch = batch[_is_seen(space, gripper, centre, radius, batch)]
        clearances = gripper.clearances(batch, radius, obstacles)
        for outward, clearance in zip(batch, clearances.clip(max=MOST_CLEARANCE_M), strict=True):
            if clearance > LEAST_CLEARANCE_M:
                # Room that was not seen is no clearance.
                rooms = np.linspace(clearance, 0, 6)
                are_seen = [
                    _is_seen(space, gripper, centre, radius, outward[None], x) for x in rooms
                ]
                return Approach(outward, float(rooms[np.argmax(are_seen)]))
    return None


def _is_seen(
    space: FreeSpace,
    gripper: Gripper,
    centre: np.ndarray,
    radius: float,
    outward: np.ndarray,
    room: float = 0,
) -> np.ndarray:
    """(K,) whether what is unseen within `room` of the gripper is little against its own way."""
    wider = gripper._replace(radius_m=gripper.radius_m + room)
    unseen = 1 - space.is_free(centre + wider.swept(outward, radius)).mean(axis=1)
    return unseen * (wider.radius_m / gripper.radius_m) ** 2 <= MOST_UNSEEN


def grasp_pose(centre: np.ndarray, forward: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """(4, 4) at the centre, with z `forward` and y as near the fruit's axis as that allows."""
    is_along_axis = abs(dot(forward, axis)) > 0.99
    y = across(forward, np.eye(3)[np.abs(forward).argmin()] if is_along_axis else axis)
    return rigid(np.column_stack([np.cross(y, forward), y, forward]), centre)


def nearest_neighbour_tour(points: np.ndarray) -> list[int]:
    """An order of (N, 3) points that starts at the origin and always goes to the nearest left."""
    left = list(range(len(points)))
    place = np.zeros(3)
    tour = []
    while left:
        tour.append(left.pop(int(np.linalg.norm(points[left] - place, axis=1).argmin())))
        place = points[tour[-1]]
    return tour
