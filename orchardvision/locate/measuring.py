"""From masks, axes and depth to positions, sizes and their errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from orchardvision.geometry.camera import Camera
from orchardvision.geometry.transforms import moved, turned
from orchardvision.geometry.vectors import unit
from orchardvision.locate.bounds import FitBounds, SizeScale, camera_errors, estimate_errors
from orchardvision.locate.hanging import AxisBounds, axis_errors, down_of, hanging_axes
from orchardvision.locate.spheres import Spheres, fit_spheres
from orchardvision.locate.surfaces import Surface, sample_surface
from orchardvision.results import Axes, DepthMap, Fruits, Instances

MIN_DEPTH_SHARES = {"sensor": 0.2, "monocular": 0.2, "stereo": 0.5}
"""Of a mask. Where stereo doubts most of a fruit, the rest is often a leaf's match."""
MIN_DEPTH_PIXELS = 12
DIAMETERS_M = (0.01, 0.3)
SPECK_M, SPECK_DEG = 0.04, 1.5
MAX_DIAMETER_ERROR = 0.3
"""As a share of the diameter. A fit that is less sure than this would be a guess."""
RED_HUES_DEG = (320, 25)

NO_DEPTH = "too little depth on the fruit"
NO_OUTLINE = "too little round outline is seen to tell the size"
WRONG_DEPTH = "the depth gives no likely size: it is a leaf's, or depth_scale is wrong"
NO_SCALE = "with monocular depth, the size would only repeat the scale that was assumed"


@dataclass(frozen=True)
class Fitted:
    """What was fitted to the camera and to the weights that found the fruit and their axes."""

    size_scale: SizeScale = field(default_factory=SizeScale)
    fit_bounds: FitBounds = field(default_factory=FitBounds)
    axis_bounds: AxisBounds | None = None
    axis_classes: Sequence[str] | None = None


def measure_fruit(
    found: Instances,
    find_axes: Callable[[np.ndarray], Axes],
    depth: DepthMap,
    camera: Camera,
    fitted: Fitted,
    camera_to_robot: np.ndarray | None = None,
) -> Fruits:
    """The pick list, given each fruit's mask and the frame's depth.

    `find_axes` takes (N,) whether each fruit has a position, and need not look at the others.
    """
    spheres, depth_shares = fit_each(found, depth, camera)
    diameters = 2 * spheres.radii
    is_absurd = _is_absurd(spheres) & (depth.source != "monocular")
    for every in spheres:
        every[is_absurd] = np.nan

    centres = spheres.centres
    distances = np.linalg.norm(centres, axis=1)
    place_errors, size_errors = fitted.fit_bounds.errors(spheres, camera.focal)
    shares = estimate_errors(centres[:, 2], found, depth, camera)
    place_errors = np.hypot(place_errors, shares * distances)
    size_errors = np.hypot(size_errors, shares * diameters)
    reasons = tuple(
        WRONG_DEPTH if wrong else _reason(diameter, error, depth)
        for diameter, error, wrong in zip(diameters, size_errors, is_absurd, strict=True)
    )
    scale = fitted.size_scale
    factors = np.where([reason is None for reason in reasons], scale.factor, np.nan)

    directions = find_axes(np.isfinite(distances))
    axes = hanging_axes(directions, camera, down_of(camera_to_robot))
    to_result = np.eye(4) if camera_to_robot is None else camera_to_robot
    arrays = {
        "centers_m": moved(centres, to_result),
        "diameters_m": factors * diameters,
        "axes": unit(turned(axes, to_result)),
        "distances_m": distances,
        "visible_shares": spheres.visible_shares,
        "depth_shares": depth_shares,
        "red_shares": np.array([red_share(mask.values_in(found.image)) for mask in found.crops]),
        "center_errors_m": np.hypot(place_errors, camera_errors(centres)),
        "diameter_errors_m": factors * np.hypot(size_errors, scale.error * diameters),
        "axis_errors_deg": axis_errors(
            directions.scores, found.names, fitted.axis_bounds, fitted.axis_classes
        ),
    }
    return Fruits(
        ids=np.arange(len(found)),
        **{name: values.astype(np.float32) for name, values in arrays.items()},
        reasons=reasons,
        instances=found,
        directions=directions,
        depth=depth,
        camera=camera,
        camera_to_robot=camera_to_robot,
        size_scale_error=scale.error,
    )


def fit_each(found: Instances, depth: DepthMap, camera: Camera) -> tuple[Spheres, np.ndarray]:
    """A sphere per fruit, NaN where there is too little depth; and each mask's share with depth."""
    meters = depth.meters if depth.errors_m is None else np.where(depth.known, depth.meters, np.nan)
    depth_shares = np.zeros(len(found))
    least_share = MIN_DEPTH_SHARES[depth.source]
    surfaces = {}
    for index, mask in enumerate(found.crops):
        measured = np.isfinite(mask.values_in(meters)).sum()
        depth_shares[index] = measured / max(mask.area, 1)
        if measured >= MIN_DEPTH_PIXELS and depth_shares[index] >= least_share:
            surfaces[index] = sample_surface(mask, found.image, meters, camera.focal)
    shapes = ((3,), (), (4,), (), (), ())
    spheres = Spheres(*(np.full((len(found), *shape), np.nan) for shape in shapes))
    if surfaces:
        stacked = Surface(*map(np.stack, zip(*surfaces.values(), strict=True)))
        for every, fitted in zip(spheres, fit_spheres(stacked, camera), strict=True):
            every[list(surfaces)] = fitted
    return spheres, depth_shares


def red_share(pixels: np.ndarray) -> float:
    """The share of (N, 3) RGB pixels that are red, among those neither dark nor bleached."""
    if len(pixels) == 0:
        return np.nan
    hue, saturation, value = cv2.cvtColor(pixels[None] / np.float32(255), cv2.COLOR_RGB2HSV)[0].T
    hues = hue[(saturation > 0.12) & (value > 0.12)]
    is_red = (hues > RED_HUES_DEG[0]) | (hues < RED_HUES_DEG[1])
    return float(is_red.mean()) if len(hues) > len(pixels) / 5 else np.nan


def _is_absurd(spheres: Spheres) -> np.ndarray:
    """(N,) of no fruit's size, or like a far fruit in a gap that a sensor filled with its edges."""
    diameters = 2 * spheres.radii
    angles = np.degrees(diameters / np.linalg.norm(spheres.centres, axis=1))
    is_in_gap = (diameters < SPECK_M) & (angles < SPECK_DEG) & (spheres.rim_shares < 0.5)
    return is_in_gap | (diameters < DIAMETERS_M[0]) | (diameters > DIAMETERS_M[1])


def _reason(diameter: float, error: float, depth: DepthMap) -> str | None:
    if np.isnan(diameter):
        return NO_DEPTH
    if depth.source == "monocular":
        return NO_SCALE
    return None if error <= MAX_DIAMETER_ERROR * diameter else NO_OUTLINE
