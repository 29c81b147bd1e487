"""Checks on rendered trees that depth follows the distance, and does not follow the lens.

python examples/benchmarks/depth_scale.py
"""

import argparse

import numpy as np

from orchardvision import Camera, DepthHRNet, DepthSFFNet
from orchardvision.models.depth import DepthModel
from orchardvision.predictors.opening import open_model
from orchardvision.synthetic import Frame, render

SEEDS = range(1_000_000, 1_000_008)
DISTANCES_M = (0.8, 1.5, 3.0)
FOCALS_PX = (400, 800)


def median_ratio(model: DepthModel, frame: Frame, distance: float) -> float:
    """The predicted median over the true one, on the near row of trees."""
    meters = model.predict(frame.image, camera=frame.camera).meters
    near = frame.depth < distance + 1.5
    return float(np.median(meters[near]) / np.median(frame.depth[near]))


def describe(ratios: list[float], tolerance: float) -> str:
    errors = np.subtract(ratios, 1)
    return (
        f"mean error {np.abs(errors).mean():.1%}, from {errors.min():+.0%} to {errors.max():+.0%}, "
        f"{(np.abs(errors) <= tolerance).sum()} of {len(errors)} within {tolerance:.0%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "weights", nargs="*", default=[DepthHRNet.default_weights, DepthSFFNet.default_weights]
    )
    models = {name: open_model("depth", name) for name in parser.parse_args().weights}
    for distance in DISTANCES_M:
        frames = [render(seed, distance=distance) for seed in SEEDS]
        for name, model in models.items():
            ratios = [median_ratio(model, frame, distance) for frame in frames]
            print(f"{name} from {distance} m: {describe(ratios, 0.15)}")
    cameras = [Camera.centred(640, 480, focal) for focal in FOCALS_PX]
    pairs = [[render(seed, camera, distance=1.5) for camera in cameras] for seed in SEEDS]
    for name, model in models.items():
        ratios = [
            median_ratio(model, long, 1.5) / median_ratio(model, wide, 1.5) for wide, long in pairs
        ]
        print(f"{name} at twice the focal length: {describe(ratios, 0.1)}")


if __name__ == "__main__":
    main()
