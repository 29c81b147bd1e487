"""Poses over time."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from orchardvision.geometry.transforms import rigid
from orchardvision.io.errors import InputError

SAME_TIME_S = 0.001  # files round their times
_GAP_PERIODS = 3
_GAP_LIMITS_S = (0.5, 2.0)
_MAX_NORM_ERROR = 0.02
_SAME_PLACE_M = 0.05


class Trajectory:
    """Timed poses, which are interpolated but never extrapolated or bridged over a long gap.

    Args:
        rows: (N, 8) time, position and quaternion x, y, z, w, in any order of time. A row with
            NaN, or with a quaternion of zeros, says that the pose was lost.
        name: The file or topic, for messages.
    """

    def __init__(self, rows: np.ndarray, name: str) -> None:
        self.name = name
        rows = self._one_per_time(rows)
        self.times = rows[:, 0]
        self._poses = rows[:, 1:]
        norms = np.linalg.norm(rows[:, 4:], axis=1)
        self._is_known = np.isfinite(rows).all(axis=1) & (norms > 0)
        if (is_wrong := self._is_known & (np.abs(norms - 1) > _MAX_NORM_ERROR)).any():
            raise InputError(
                f"{name}: the rotation at {self.times[is_wrong][0]:.3f} s is no unit quaternion; "
                "a pose is x, y, z, qx, qy, qz, qw"
            )
        period = np.median(np.diff(self.times)) if len(rows) > 1 else 0
        self._max_gap_s = np.clip(_GAP_PERIODS * period, *_GAP_LIMITS_S)

    def _one_per_time(self, rows: np.ndarray) -> np.ndarray:
        _, firsts, groups = np.unique(rows[:, 0], return_index=True, return_inverse=True)
        offsets = np.linalg.norm(rows[:, 1:4] - rows[firsts[groups], 1:4], axis=1)
        if (is_elsewhere := offsets > _SAME_PLACE_M).any():
            raise InputError(f"{self.name}: has different poses at {rows[is_elsewhere][0, 0]} s")
        return rows[firsts]

    def __len__(self) -> int:
        return len(self.times)

    def at(self, time_s: float) -> np.ndarray | None:
        """The (4, 4) pose at a time, or None where it is not known."""
        after = int(np.searchsorted(self.times, time_s))
        known = [i for i in (after - 1, after) if 0 <= i < len(self) and self._is_known[i]]
        if len(known) == 2 and np.ptp(self.times[known]) <= self._max_gap_s:
            times = self.times[known]
            poses = self._poses[known]
            position = [np.interp(time_s, times, axis) for axis in poses[:, :3].T]
            rotation = Slerp(times, Rotation.from_quat(poses[:, 3:]))(time_s)
            return pose_matrix([*position, *rotation.as_quat()])
        for index in known:
            if abs(self.times[index] - time_s) <= SAME_TIME_S:
                return pose_matrix(self._poses[index])
        return None

    def overlaps(self, first_s: float, last_s: float) -> bool:
        """Whether any of its time lies between the two."""
        return first_s - SAME_TIME_S <= self.times[-1] and self.times[0] <= last_s + SAME_TIME_S

    def check_overlap(self, first_s: float, last_s: float) -> None:
        """Refuses frames of another clock, none of which would get a pose."""
        if not self.overlaps(first_s, last_s):
            raise InputError(
                f"{self.name}: its poses are from {self.times[0]:.3f} to {self.times[-1]:.3f} s, "
                f"but the frames are from {first_s:.3f} to {last_s:.3f} s"
            )


def pose_matrix(pose: Sequence[float] | np.ndarray) -> np.ndarray:
    """The (4, 4) matrix of x, y, z, qx, qy, qz, qw."""
    return rigid(Rotation.from_quat(pose[3:]).as_matrix(), np.asarray(pose[:3]))
