"""Each frame's pose: a given one, or one that is estimated. Both are checked against the map."""

from abc import ABC, abstractmethod

import numpy as np

from orchardvision.geometry.transforms import moved, rigid
from orchardvision.locate.mapping.features import LEAST_AGREEING, Features, motion_between
from orchardvision.locate.mapping.landmarks import Grid, Sightings
from orchardvision.locate.mapping.matching import MOST_DRIFT_M, Known, best_fit, drift, match
from orchardvision.locate.mapping.pose_check import PoseCheck
from orchardvision.results import Fruits

KEYFRAME_SUPPORT = 150
"""A keyframe is kept while this many corners agree, so a camera that stands still never drifts."""
LEAST_RECOGNISED = 6
TRUSTED_WITHIN_M = 0.01
"""A given pose is left as it is while the fruit agree with it this well."""


class Poses(ABC):
    """Places the frames of one drive in the world of these landmarks."""

    def __init__(self, landmarks: Grid) -> None:
        self.landmarks = landmarks

    @abstractmethod
    def place(self, fruits: Fruits, seen: Sightings, given: np.ndarray | None) -> np.ndarray | None:
        """The next frame's (4, 4) pose among the landmarks, or None if it cannot be known."""

    def known_near(self, seen: Sightings, pose: np.ndarray) -> Known:
        """The landmarks that finds at about this pose might be."""
        return Known.of(
            self.landmarks.near(moved(seen.centre, pose), MOST_DRIFT_M), self.landmarks.sway_m
        )


class GivenPoses(Poses):
    """Wheel odometry drifts, and a fruit that is met again must not become a new one by that."""

    def __init__(self, landmarks: Grid) -> None:
        super().__init__(landmarks)
        self.check = PoseCheck()
        self.correction = np.eye(4)

    def place(self, fruits: Fruits, seen: Sightings, given: np.ndarray | None) -> np.ndarray | None:
        if given is None or not self.check.accepts(Features.of(fruits), given):
            return None
        corrected = self.correction @ given
        known = self.known_near(seen, corrected)
        is_as_good = _matched(seen, known, given) >= max(_matched(seen, known, corrected), 3)
        fits = is_as_good and not _moves_finds(seen, given, _laid_on_map(seen, known, given))
        pose = _without_drift(seen, known, given if fits else corrected)
        laid = _laid_on_map(seen, known, pose)
        if _moves_finds(seen, pose, laid):
            pose = laid
        self.correction = pose @ np.linalg.inv(given)
        return pose


class Odometry(Poses):
    """Follows corners from a keyframe. Where that fails, it looks for a pattern of known fruit."""

    def __init__(self, landmarks: Grid) -> None:
        super().__init__(landmarks)
        self.keyframes: list[tuple[Features, np.ndarray]] = []
        """The keyframe and the last frame that was placed, with their poses."""
        self.step = np.eye(4)
        self.frames_since = 0

    def place(self, fruits: Fruits, seen: Sightings, given: np.ndarray | None) -> np.ndarray | None:
        features = Features.of(fruits)
        if not self.keyframes:
            if len(features.points) < LEAST_AGREEING and len(seen.centre) < LEAST_RECOGNISED:
                return None
            self.keyframes = [(features, np.eye(4))]
            return np.eye(4)

        self.frames_since += 1
        guess, keeps_keyframe = self._follow(features)
        if guess is None:
            guess = self._recognise(seen)
        if guess is None:
            return None
        known = self.known_near(seen, guess)
        pose = _laid_on_map(seen, known, _without_drift(seen, known, guess))

        if self.frames_since == 1:
            self.step = np.linalg.inv(self.keyframes[-1][1]) @ pose
        self.frames_since = 0
        latest = features, pose
        self.keyframes = [self.keyframes[0], latest] if keeps_keyframe else [latest]
        return pose

    def _follow(self, features: Features) -> tuple[np.ndarray | None, bool]:
        for index, (keyframe, pose) in enumerate(self.keyframes):
            if motion := motion_between(features, keyframe):
                return pose @ motion.transform, index == 0 and motion.support >= KEYFRAME_SUPPORT
        return None, False

    def _recognise(self, seen: Sightings) -> np.ndarray | None:
        """Tries the place that the camera would have reached by now, and the last that is known."""
        latest = self.keyframes[-1][1]
        onward = rigid(np.eye(3), self.frames_since * self.step[:3, 3])
        for guess in (latest @ onward, latest):
            known = self.known_near(seen, guess)
            pose = _without_drift(seen, known, guess)
            placed = seen.placed(pose)
            finds, landmarks = match(placed, known, pose[:3, 3])
            gaps = np.linalg.norm(placed.centre[finds] - known.centres[landmarks], axis=1)
            if np.sum(gaps < 0.4 * known.extents[landmarks]) >= LEAST_RECOGNISED:
                return pose
        return None


def _matched(seen: Sightings, known: Known, pose: np.ndarray) -> int:
    return len(match(seen.placed(pose), known, pose[:3, 3])[0])


def _laid_on_map(seen: Sightings, known: Known, pose: np.ndarray) -> np.ndarray:
    placed = seen.placed(pose)
    return best_fit(placed, known, match(placed, known, pose[:3, 3])) @ pose


def _moves_finds(seen: Sightings, pose: np.ndarray, other: np.ndarray) -> bool:
    moves = moved(seen.centre, other) - moved(seen.centre, pose)
    return len(moves) > 0 and bool(np.linalg.norm(moves.mean(axis=0)) > TRUSTED_WITHIN_M)


def _without_drift(seen: Sightings, known: Known, pose: np.ndarray) -> np.ndarray:
    """The pose, shifted if that makes far more of the finds known fruit."""
    matched = _matched(seen, known, pose)
    shift = drift(seen.placed(pose), known) if matched < 0.6 * len(seen.centre) else None
    if shift is not None and _matched(seen, known, shift @ pose) > 1.5 * matched + 1:
        return shift @ pose
    return pose
