"""Scores planned approaches against the renderer's own triangles.

    python examples/benchmarks/pick_scores.py

A gripper collides if any surface but its fruit's lies in its cylinder. A fruit has a clear approach
if one of 600 directions that face the camera is free in that way. Frames are 960x540, with the
depth spoilt as `synthetic.sensed` says; fruit count from half visible.
"""

import argparse
from collections import Counter

import numpy as np
from drives import CAMERA, owners_of

from orchardvision import FruitLocator
from orchardvision.geometry.vectors import fibonacci_sphere, unit
from orchardvision.synthetic import sensed
from orchardvision.synthetic.frame import Scene
from orchardvision.synthetic.orchard import build_orchard

RADIUS_M, APPROACH_M, REACH_M = 0.06, 0.25, 1.2
DIRECTIONS = fibonacci_sphere(600)
_SAMPLES = np.array([(a, b, 3 - a - b) for a in range(4) for b in range(4 - a)]) / 3


def surface_points(scene: Scene) -> np.ndarray:
    """(N, 3) in the optical frame: ten on each triangle in reach."""
    mesh, _ = build_orchard(scene.seed, scene.style, scene.view)
    points = scene.view.to_camera(mesh.points)
    is_near = np.linalg.norm(points, axis=1) < REACH_M + 0.4
    corners = points[mesh.triangles[is_near[mesh.triangles].any(axis=1)]]
    cells = np.unique(np.round((_SAMPLES @ corners).reshape(-1, 3) / 0.002), axis=0)
    return 0.002 * cells


def is_free(
    points: np.ndarray, centre: np.ndarray, diameter: float, outward: np.ndarray
) -> np.ndarray:
    """(K,) for (K, 3) directions. The fruit itself, a bit more than a sphere, is no obstacle."""
    offsets = (points - centre).astype(np.float32)
    distances = np.linalg.norm(offsets, axis=1)
    near = (distances > 0.6 * diameter) & (distances < APPROACH_M + 0.1)
    heights = outward.astype(np.float32) @ offsets[near].T
    is_beside = (heights > diameter / 2) & (heights < diameter / 2 + APPROACH_M)
    return ~(is_beside & (distances[near] ** 2 - heights**2 < RADIUS_M**2)).any(axis=1)


def tally(locator: FruitLocator, seed: int) -> Counter[str]:
    scene = Scene(seed, CAMERA, distance=0.6 + 0.1 * (seed % 4))
    frame = scene.photograph(scene.view)
    points, apples = surface_points(scene), frame.apples
    fruits = locator.locate(frame.image, camera=CAMERA, depth=sensed(frame.depth, seed))
    picks = fruits.plan(gripper_radius_m=RADIUS_M, reach_m=REACH_M, approach_m=APPROACH_M)
    owners = owners_of(fruits[picks.ids], frame)

    counts = Counter(planned=len(picks))
    for centre, diameter, way in zip(
        picks.centers_m, picks.diameters_m, picks.approaches, strict=True
    ):
        counts["free"] += is_free(points, centre, diameter, -way[None]).item()
    in_reach = fruits[(fruits.distances_m < REACH_M) & np.isfinite(fruits.diameters_m)]
    for centre, diameter in zip(in_reach.centers_m, in_reach.diameters_m, strict=True):
        counts["straight"] += 1
        counts["straight and free"] += is_free(points, centre, diameter, unit(-centre)[None]).item()
    is_plain = (apples.visible_shares >= 0.5) & (np.linalg.norm(apples.centres, axis=1) < REACH_M)
    for row in np.flatnonzero(is_plain):
        facing = DIRECTIONS[DIRECTIONS @ apples.centres[row] < 0]
        if is_free(points, apples.centres[row], apples.diameters[row], facing).any():
            counts["clear"] += 1
            counts["clear and planned"] += row in owners
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=3_400_000)
    parser.add_argument("--count", type=int, default=40)
    args = parser.parse_args()
    locator = FruitLocator()
    counts = sum((tally(locator, args.seed + step) for step in range(args.count)), Counter())
    for whole, part in (
        ("planned", "free"),
        ("clear", "clear and planned"),
        ("straight", "straight and free"),
    ):
        print(f"{part}: {counts[part]} of {counts[whole]} {whole}")


if __name__ == "__main__":
    main()
