"""Scores depth weights on measured and on rendered depth, and on one tree through a season.

    orchardvision render --out unseen --seed 1000000 --count 40
    python examples/benchmarks/depth_scores.py kinect-orchard peach-rgbd unseen \\
        --season bologna-season --weights runs/mine/model

Scores are means over frames, of the pixels that are truly 0.5 to 3.86 m away (an Azure Kinect's
range), or from 0.25 m in `peach-rgbd`. "Rescaled" is after one factor per frame. "Covered" is the
share of errors within `errors_m`, and "error_scale" is the setting at which that would be 90%.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from orchardvision import DepthHRNet, DepthMap, DepthSFFNet
from orchardvision.data import DepthData
from orchardvision.data.formats.depth_frames import DepthFrame
from orchardvision.metrics import AbsRel, DeltaAccuracy, DepthBoundaryError
from orchardvision.predictors.depth import DepthPredictor
from orchardvision.predictors.opening import open_model

NEAR_M = defaultdict(lambda: 0.5, {"peach-rgbd": 0.25})
FAR_M = 3.86
FULL_TREE_M, CLOSER_M = 1.42, 0.95
"""How far the season's fruit are, from callipers and model-labelled outlines."""


def in_range(truth: np.ndarray, folder: Path) -> np.ndarray:
    """The true depth, with NaN where it is not scored."""
    return np.where((truth >= NEAR_M[folder.name]) & (truth <= FAR_M), truth, np.nan)


def accuracy(maps: list[np.ndarray], truths: list[np.ndarray]) -> str:
    abs_rel, rescaled, delta = AbsRel(), AbsRel(), DeltaAccuracy()
    ranks = []
    for meters, truth in zip(maps, truths, strict=True):
        scored = np.isfinite(truth)
        abs_rel.update(meters, truth)
        delta.update(meters, truth)
        rescaled.update(meters * np.median(truth[scored]) / np.median(meters[scored]), truth)
        ranks.append(spearmanr(meters[scored], truth[scored])[0] if np.ptp(meters) else 0)
    return (
        f"AbsRel {abs_rel.compute():.3f}, rescaled {rescaled.compute():.3f}, "
        f"delta1 {delta.compute():.3f}, Spearman {np.mean(ranks):.2f}"
    )


def coverage(depths: list[DepthMap], truths: list[np.ndarray], error_scale: float) -> str:
    """A pixel that is taken to be out of reach counts as not covered."""
    misses = [
        np.where(depth.known, np.abs(depth.meters - truth) / depth.errors_m, np.inf)[truth > 0]
        for depth, truth in zip(depths, truths, strict=True)
    ]
    covered = np.mean([np.mean(each <= 1) for each in misses])
    needed = error_scale * np.quantile(np.concatenate(misses), 0.9, method="nearest")
    return f"covered {covered:.0%}, error_scale {needed:.2f}"


def boundary(maps: list[np.ndarray], frames: list[DepthFrame], folder: Path) -> str:
    """With both maps clipped to the scored range."""
    edges = DepthBoundaryError()
    limits = NEAR_M[folder.name], FAR_M
    for meters, frame in zip(maps, frames, strict=True):
        edges.update(meters.clip(*limits), frame.load()[1].clip(*limits))
    return "boundary {accuracy:.2f} / {completeness:.2f} px".format_map(edges.compute())


def report_frames(folder: Path, models: dict[str, DepthPredictor]) -> None:
    data = DepthData(folder)
    data.setup()
    truths = [in_range(frame.load()[1], folder) for frame in data.test]
    overall = np.nanmedian(truths)
    print(folder.name)
    print("  one constant:", accuracy([np.full_like(t, overall) for t in truths], truths))
    medians = [np.full_like(truth, np.nanmedian(truth)) for truth in truths]
    print("  each frame's true median:", accuracy(medians, truths))
    for name, model in models.items():
        depths = [model.predict(frame.path, camera=frame.camera) for frame in data.test]
        bounds = coverage(depths, truths, model.config.arguments["error_scale"])
        maps = [depth.meters for depth in depths]
        print(f"  {name}: {accuracy(maps, truths)}, {boundary(maps, data.test, folder)}, {bounds}")


def report_season(folder: Path, models: dict[str, DepthPredictor]) -> None:
    """Per photo, the median depth at the tagged fruit over their true distance."""
    centres = defaultdict(list)
    for row in csv.DictReader((folder / "calliper.csv").read_text().splitlines()):
        x0, y0, x1, y1 = (int(row[key]) for key in ("x0", "y0", "x1", "y1"))
        centres[row["photo"]].append(((y0 + y1) // 2, (x0 + x1) // 2))
    photos = sorted(centres)  # by date, three a day
    truth = np.array([FULL_TREE_M if "full_tree" in photo else CLOSER_M for photo in photos])
    print(f"{folder.name}\n  one constant: {np.abs(np.median(truth) / truth - 1).mean():.1%}")
    for name, model in models.items():
        found = []
        for photo in photos:
            depth = model.predict(folder / "rgb" / photo, camera=folder / "camera.json")
            found.append(np.median(depth.meters[tuple(np.transpose(centres[photo]))]))
        ratios = found / truth
        by_date = ratios.reshape(-1, 3).mean(axis=1).round(2)
        print(f"  {name}: mean error {np.abs(ratios - 1).mean():.1%}, ratios by date {by_date}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--season", type=Path)
    bundled = [DepthHRNet.default_weights, DepthSFFNet.default_weights]
    parser.add_argument("--weights", nargs="+", default=bundled)
    args = parser.parse_args()
    models = {weights: open_model("depth", weights) for weights in args.weights}
    for folder in args.folders:
        report_frames(folder, models)
    if args.season:
        report_season(args.season, models)


if __name__ == "__main__":
    main()
