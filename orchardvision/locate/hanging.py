"""From a stem and a calyx in the picture to an axis in space, given that fruit mostly hang down."""

from collections.abc import Sequence

import numpy as np

from orchardvision.geometry.camera import Camera
from orchardvision.geometry.vectors import unit
from orchardvision.io.images import RGB
from orchardvision.results import Axes

AxisBounds = Sequence[Sequence[float]]
"""Rising scores, each with the degrees that nine in ten such axes keep within."""

GUESS_SCORE, SEEN_SCORE = 0.15, 0.5
"""Up to the first, the axis is straight down. From the second, it is what the network says."""
UNKNOWN_DEG = 180.0


def down_of(camera_to_robot: np.ndarray | None) -> np.ndarray:
    """(3,) gravity in the optical frame, for a robot whose z is up, or else a level camera."""
    return np.array([0.0, 1, 0]) if camera_to_robot is None else -camera_to_robot[2, :3]


def quarter_turns(down: np.ndarray) -> int:
    """How often to turn the photo anticlockwise so that fruit hang toward its bottom."""
    if np.hypot(down[0], down[1]) < 0.3:  # a camera that looks straight down or up
        return 0
    return round(np.arctan2(-down[0], down[1]) / (np.pi / 2)) % 4


def guessed_axes(boxes: np.ndarray, image: RGB, down: np.ndarray) -> Axes:
    """Axes that hang straight down in (N, 4) boxes, with a score of 0."""
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    halves = (boxes[:, 2:] - middles) * down[:2].astype(np.float32)
    scores = np.zeros(len(boxes), np.float32)
    return Axes(middles - halves, middles + halves, scores, scores + np.nan, boxes, image)


def seen_axes(directions: Axes, camera: Camera, down: np.ndarray) -> np.ndarray:
    """(N, 3) unit axes as the network has them. If it gives no tilt, that is the tilt of `down`."""
    pixels = directions.keypoints.astype(float) - 0.5
    stems, calyxes = unit(camera.rays(*pixels.transpose(2, 1, 0)))
    across = unit(calyxes - stems + 1e-12 * down)  # seen end on, the two may coincide
    sights = unit(stems + calyxes)
    hanging = np.arcsin((sights @ down).clip(-1, 1))
    tilts = np.where(np.isnan(directions.tilts), hanging, np.radians(directions.tilts))[:, None]
    return np.cos(tilts) * across + np.sin(tilts) * sights


def hanging_axes(directions: Axes, camera: Camera, down: np.ndarray) -> np.ndarray:
    """(N, 3) unit axes. One whose ends the network could not see gives way to `down`."""
    trust = np.interp(directions.scores, (GUESS_SCORE, SEEN_SCORE), (0, 1))[:, None]
    return unit(trust * seen_axes(directions, camera, down) + (1 - trust) * down)


def axis_errors(
    scores: np.ndarray, names: Sequence[str], bounds: AxisBounds | None, known: Sequence[str] | None
) -> np.ndarray:
    """(N,) degrees. There is no bound for a fruit whose name holds none of the `known` classes."""
    if bounds is None:
        return np.full(len(scores), UNKNOWN_DEG)
    is_known = [known is None or any(x.lower() in name.lower() for x in known) for name in names]
    return np.where(is_known, np.interp(scores, *np.transpose(bounds)), UNKNOWN_DEG)
