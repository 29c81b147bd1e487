"""FruitMap: each fruit of a row once, from the pick lists of many frames."""

from __future__ import annotations

from itertools import compress, count
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from orchardvision.geometry.transforms import as_pose, moved
from orchardvision.io.errors import InputError
from orchardvision.io.files import PathLike
from orchardvision.locate.mapping.counting import CameraPath, counted_fruit, fused
from orchardvision.locate.mapping.landmarks import Grid, Landmark, Sightings
from orchardvision.locate.mapping.matching import MOST_DRIFT_M, Known, match
from orchardvision.locate.mapping.poses import GivenPoses, Odometry, Poses
from orchardvision.results import Fruits, Row

UNMAPPED = -1
MIN_VISIBLE_SHARE = 0.47
DENSITY_KG_M3 = 800.0
MISSES_PER_VIEW = 8
"""A landmark that is missed more often than this is forgotten."""
MOST_LOST = 0.1
"""The share of frames without a pose, beyond which the count is not the row's."""


class FruitMap:
    """Counts each fruit once, by matching the finds of many frames in 3D.

    Args:
        row_depth_m: Fruit farther than this behind the canopy's front belong to the next row. By
            default, the row ends at the first gap in the fruit's depths.
        min_visible_share: A fruit counts if one view showed this much of it. With the default,
            the count is about that of the fruit that are ever half visible. 0 keeps all finds.
        density_kg_m3: For the estimated mass. The default is an apple's.
        hand_count: How many fruit this stretch really holds. It scales the totals, if the map
            `is_whole`.

    Attributes:
        lost: The first and last frame, counted from 0, of each stretch without a pose. Their fruit
            are left out.
        pose: (4, 4) the last frame's, given or estimated, or None if it was lost.

    Example:
        ```python
        row = FruitMap()
        for frame in open_frames("row7.mcap"):
            fruits = locator.locate(
                frame.image, camera=frame.camera, depth=frame.depth, right=frame.right
            )
            ids = row.add(fruits, camera_to_world=frame.pose)
        row.save("fruit.csv")
        ```
    """

    def __init__(
        self,
        *,
        row_depth_m: float | None = None,
        min_visible_share: float = MIN_VISIBLE_SHARE,
        density_kg_m3: float = DENSITY_KG_M3,
        hand_count: int | None = None,
    ) -> None:
        settings = {"row_depth_m": row_depth_m, "density_kg_m3": density_kg_m3}
        for name, value in (settings | {"hand_count": hand_count}).items():
            if value is not None and not value > 0:
                raise InputError(f"{name} must be above 0, not {value}")
        if not 0 <= min_visible_share <= 1:
            raise InputError(f"min_visible_share must lie from 0 to 1, not {min_visible_share}")
        self.row_depth_m = row_depth_m
        self.min_visible_share = min_visible_share
        self.density_kg_m3 = density_kg_m3
        self.hand_count = hand_count
        self.frames = 0
        self.lost: list[tuple[int, int]] = []
        self.pose: np.ndarray | None = None
        self._landmarks = Grid()
        self._ids = count()
        self._poses: Poses = Odometry(self._landmarks)
        self._path: CameraPath | None = None
        self._size_scale_error = 0.0

    def __len__(self) -> int:
        return len(self.fruit)

    def __repr__(self) -> str:
        return f"FruitMap({len(self)} fruit from {self.placed} of {self.frames} frames)"

    @property
    def placed(self) -> int:
        """How many frames had a pose."""
        return self.frames - sum(last - first + 1 for first, last in self.lost)

    @property
    def is_whole(self) -> bool:
        """Whether at least nine in ten did."""
        return self.placed >= (1 - MOST_LOST) * self.frames

    def add(self, fruits: Fruits, camera_to_world: ArrayLike | None = None) -> np.ndarray:
        """Takes in the next frame.

        Args:
            fruits: What `locate` found in it, with sensor or stereo depth.
            camera_to_world: (4, 4) the pose of its optical frame. Without poses, the motion is
                estimated, and the world is the first frame's optical frame.

        Returns:
            (N,) each fruit's id in the map; -1 if it has no position, or the frame has no pose.

        Raises:
            ValueError: The depth is monocular, or the poses do not move as the frames do.
        """
        if fruits.depth_source == "monocular":
            raise InputError(
                "a map needs sensor or stereo depth; one photo places a fruit only to tens of "
                "centimetres, so it would be counted many times"
            )
        given = None if camera_to_world is None else as_pose(camera_to_world, "camera_to_world")
        seen = Sightings.of(fruits[fruits.located])
        ids = np.full(len(fruits), UNMAPPED)
        if given is not None and not isinstance(self._poses, GivenPoses):
            self._start_with_poses()
        among_landmarks = self._poses.place(fruits, seen, given)
        if among_landmarks is None:
            self._note_loss()
        else:
            self.pose = among_landmarks if given is None else given
            self._path = self._path or CameraPath(self.pose, has_world=given is not None)
            self._path.add(self.pose, fruits)
            depths = seen.centre @ self._path.into_row(self.pose)
            ids[fruits.located] = self._update(seen, depths, among_landmarks, self.pose, fruits)
            self._size_scale_error = max(self._size_scale_error, fruits.size_scale_error)
        self.frames += 1
        return ids

    def _start_with_poses(self) -> None:
        """Poses may begin a little after the frames. What came before is in another world."""
        self.lost = [(0, self.frames - 1)] if self.frames else []
        self._landmarks = Grid()
        self._poses = GivenPoses(self._landmarks)
        self._path = None

    def _note_loss(self) -> None:
        is_going_on = self.lost and self.lost[-1][1] == self.frames - 1
        first = self.lost.pop()[0] if is_going_on else self.frames
        self.lost.append((first, self.frames))
        self.pose = None

    def _update(
        self,
        optical: Sightings,
        depths: np.ndarray,
        pose: np.ndarray,
        to_world: np.ndarray,
        fruits: Fruits,
    ) -> list[int]:
        grid, seen = self._landmarks, optical.placed(pose)
        nearby = grid.near(np.vstack([seen.centre, pose[:3, 3]]), MOST_DRIFT_M)
        known = Known.of(nearby, grid.sway_m)
        finds, matched = match(seen, known, pose[:3, 3])
        if len(finds) >= 5:
            gaps = np.linalg.norm(seen.centre[finds] - known.centres[matched], axis=1)
            grid.sway_m += 0.5 * (np.median(gaps) - grid.sway_m)

        is_missed = _is_in_plain_view(known, pose, fruits)
        is_missed[matched] = False
        for landmark in compress(nearby, is_missed):
            landmark.misses += 1
            if landmark.misses > MISSES_PER_VIEW * landmark.views:
                grid.remove(landmark)

        owners = {find: nearby[index] for find, index in zip(finds, matched, strict=True)}
        ids = []
        for find, in_world in enumerate(moved(optical.centre, to_world)):
            landmark = owners.get(find) or Landmark(next(self._ids))
            landmark.add(seen.one(find), in_world, depths[find], self.frames)
            if find not in owners:
                grid.add(landmark)
            ids.append(landmark.id)
        return ids

    @property
    def fruit(self) -> Row:
        """The near row's fruit so far."""
        path = self._path or CameraPath(np.eye(4), has_world=False)
        limits = path.front_m, self.row_depth_m, self.min_visible_share
        counted = counted_fruit(list(self._landmarks), *limits)
        factor = 1.0
        if self.hand_count and counted and self.is_whole:
            factor = self.hand_count / len(counted)
        directions = path.directions
        return Row(
            **fused(counted, directions, self._size_scale_error),
            directions=directions,
            density_kg_m3=self.density_kg_m3,
            count_factor=factor,
        )

    def plot(self) -> Image.Image:
        """The row from the side."""
        return self.fruit.plot()

    def save(self, path: PathLike) -> Path:
        """Writes a row per fruit as `.csv` or `.jsonl`, spheres as `.ply`, or else the picture."""
        return self.fruit.save(path)


def _is_in_plain_view(known: Known, pose: np.ndarray, fruits: Fruits) -> np.ndarray:
    """(M,) whether each is in the picture, with nothing measured in front of it."""
    centres = moved(known.centres, np.linalg.inv(pose))
    is_plain, rows, columns = fruits.camera.pixels_of(centres)
    depths = fruits.depth.meters[rows, columns]
    is_plain[is_plain] = ~(depths < (centres[:, 2] - known.extents)[is_plain])
    return is_plain
