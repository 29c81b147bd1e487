"""Choosing the direction from which a gripper comes to a fruit, and the order of the fruit."""

from functools import partial
from typing import NamedTuple

import numpy as np

from orchardvision.geometry.free_space import FreeSpace
from orchardvision.geometry.masks import MaskCrop
from orchardvision.geometry.transforms import rigid
from orchardvision.geometry.vectors import across, dot, fibonacci_sphere

LEAST_CLEARANCE_M = 0.003
AMPLE_CLEARANCE_M = 0.01
"""A leaf goes on behind its edge, so a way that grazes one is taken only for want of a better."""
MOST_CLEARANCE_M = 0.05
"""Obstacles are not looked for beyond this."""
HARDLY_UNSEEN, MOST_UNSEEN = 0.04, 0.08
"""Of the gripper's way. Every leaf in front hides a little of it."""
UNSEEN_PER_M = 3.0
"""Between two tight ways, a centimetre more clearance makes up for 3% more that is unseen."""
_DIRECTIONS = fibonacci_sphere(1000)  # about 6° apart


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
    """The direction nearest to `wanted` with ample room, or else the safest that is clear at all.

    Everything is in the optical frame.
    """
    facing = _DIRECTIONS[_DIRECTIONS @ centre < 0]
    candidates = np.vstack([wanted, facing[np.argsort(-facing @ wanted)]])
    obstacles = space.obstacles(centre, radius, mask, gripper.reach(radius))
    # A few obstacles rule out most directions.
    few = obstacles[:: max(len(obstacles) // 400, 1)]
    candidates = candidates[gripper.clearances(candidates, radius, few) > 0]
    safest, least_risk = None, np.inf
    for outward in candidates:
        [clearance] = gripper.clearances(outward[None], radius, obstacles)
        if clearance <= LEAST_CLEARANCE_M:
            continue
        unseen = _unseen(space, gripper, centre, radius, outward)
        if clearance > AMPLE_CLEARANCE_M and unseen <= HARDLY_UNSEEN:
            safest = Approach(outward, clearance)
            break
        risk = unseen - UNSEEN_PER_M * min(clearance, AMPLE_CLEARANCE_M)
        if unseen <= MOST_UNSEEN and risk < least_risk:
            safest, least_risk = Approach(outward, clearance), risk
    if safest is None:
        return None
    # Room that was not seen is no clearance.
    rooms = np.linspace(min(safest.clearance_m, MOST_CLEARANCE_M), 0, 6)
    unseen_in = partial(_unseen, space, gripper, centre, radius, safest.outward)
    room = next((room for room in rooms if unseen_in(room) <= HARDLY_UNSEEN), 0)
    return Approach(safest.outward, float(room))


def _unseen(
    space: FreeSpace,
    gripper: Gripper,
    centre: np.ndarray,
    radius: float,
    outward: np.ndarray,
    room: float = 0,
) -> float:
    """The unseen space within `room` of the gripper, as a share of its own way."""
    wider = gripper._replace(radius_m=gripper.radius_m + room)
    share = 1 - space.is_free(centre + wider.swept(outward[None], radius)).mean()
    return float(share * (wider.radius_m / gripper.radius_m) ** 2)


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
