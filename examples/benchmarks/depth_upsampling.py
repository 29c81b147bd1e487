"""Scores SFFNet alone against bicubic interpolation, on depth shrunk four times each way.

    orchardvision render --out unseen --seed 1000000 --count 40
    python examples/benchmarks/depth_upsampling.py unseen middlebury-2006

Middlebury's disparity becomes depth by one nominal calibration. Bicubic cannot take holes, so
both methods get them filled from the nearest pixel; only known pixels are scored.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import distance_transform_edt

from orchardvision import DepthSFFNet
from orchardvision.data import DepthData
from orchardvision.io.images import load_image
from orchardvision.metrics import RMSE, AbsRel, DepthBoundaryError

Scene = tuple[np.ndarray, np.ndarray]

SENSORS = {"block means": Image.Resampling.BOX, "point samples": Image.Resampling.NEAREST}
FARTHEST_M = 8  # with the sky at 60 m, the skyline would be all that is scored
MIDDLEBURY_FOCAL_PX, MIDDLEBURY_BASELINE_M, MIDDLEBURY_OFFSET_PX = 3740, 0.16, 270
"""At full size. The true offset differs by scene; this one only sets a plausible depth range."""


def rendered(folder: Path) -> Iterator[Scene]:
    data = DepthData(folder)
    data.setup()
    for frame in data.test:
        photo, depth = frame.load()
        yield photo, depth.clip(max=FARTHEST_M)


def middlebury(folder: Path) -> Iterator[Scene]:
    for path in sorted(folder.glob("*/disp1.png")):
        disparity = np.array(Image.open(path), np.float32)
        depth = MIDDLEBURY_FOCAL_PX * MIDDLEBURY_BASELINE_M / (disparity + MIDDLEBURY_OFFSET_PX)
        yield load_image(path.with_name("view1.png")), np.where(disparity > 0, depth, np.nan)


def resize(depth: np.ndarray, shape: tuple[int, ...], resample: Image.Resampling) -> np.ndarray:
    return np.array(Image.fromarray(depth).resize((shape[1], shape[0]), resample))


def compare(model: DepthSFFNet, scenes: list[Scene], sensor: Image.Resampling) -> dict[str, str]:
    metrics = {name: (RMSE(), AbsRel(), DepthBoundaryError()) for name in ("bicubic", "SFFNet")}
    for photo, truth in scenes:
        rows, columns = (side // 4 for side in truth.shape)
        photo, truth = (whole[: 4 * rows, : 4 * columns] for whole in (photo, truth))
        nearest = distance_transform_edt(np.isnan(truth), return_indices=True)[1]
        coarse = resize(truth[tuple(nearest)], (rows, columns), sensor)
        bicubic = resize(coarse, truth.shape, Image.Resampling.BICUBIC)
        enlarged = {
            "bicubic": bicubic.clip(coarse.min(), coarse.max()),
            "SFFNet": model.upsample(photo, coarse).meters,
        }
        for name, meters in enlarged.items():
            for metric in metrics[name]:
                metric.update(meters, truth)
    return {
        name: f"RMSE {rmse.compute():.4f} m, AbsRel {abs_rel.compute():.4f}, boundary "
        f"{edges.compute()['accuracy']:.3f} / {edges.compute()['completeness']:.3f} px"
        for name, (rmse, abs_rel, edges) in metrics.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rendered", type=Path)
    parser.add_argument("middlebury", type=Path)
    parser.add_argument("--weights")
    args = parser.parse_args()
    model = DepthSFFNet.from_pretrained(args.weights)
    sets = {"rendered": rendered(args.rendered), "Middlebury": middlebury(args.middlebury)}
    for name, source in sets.items():
        scenes = list(source)
        for sensor, resample in SENSORS.items():
            for method, scores in compare(model, scenes, resample).items():
                print(f"{name}, {sensor}, {method}: {scores}")


if __name__ == "__main__":
    main()
