"""Scores stereo weights beside OpenCV's SGBM and a constant, on every pixel with ground truth.

    orchardvision render --out unseen --seed 1000000 --count 20 --baseline 0.06
    python examples/benchmarks/stereo_scores.py unseen
    python examples/benchmarks/stereo_scores.py middlebury-2006 runs/fit-stereo/model

Pixels are "near edges" within 2 px of a step in the true disparity, and "near fruit" within 2 px
of a change of id. The constant is each pair's true median. Seconds are per pair, the median.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from skimage.segmentation import find_boundaries

from orchardvision import Disparity, StereoRDNet
from orchardvision.data import StereoData
from orchardvision.data.formats.stereo_pairs import LoadedPair, jumps
from orchardvision.metrics import D1, EPE, BadPixels

Method = Callable[[LoadedPair], np.ndarray | Disparity]


def sgbm(left: np.ndarray, right: np.ndarray, disparities: int) -> np.ndarray:
    """SGBM at its best: the left border padded, and holes filled from the farther side."""
    block = 3
    matcher = cv2.StereoSGBM.create(
        numDisparities=disparities,
        blockSize=block,
        P1=8 * 3 * block**2,
        P2=32 * 3 * block**2,
        disp12MaxDiff=1,
        uniquenessRatio=10,
        speckleWindowSize=200,
        preFilterCap=63,
        speckleRange=2,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )
    padded = (np.pad(view, ((0, 0), (disparities, 0), (0, 0)), "edge") for view in (left, right))
    found = matcher.compute(*padded)[:, disparities:] / np.float32(16)

    def from_the_left(rows: np.ndarray) -> np.ndarray:
        last = np.maximum.accumulate(np.where(rows >= 0, np.arange(rows.shape[1]), 0), axis=1)
        return np.take_along_axis(np.where(rows >= 0, rows, np.inf), last, axis=1)

    filled = np.minimum(from_the_left(found), from_the_left(found[:, ::-1])[:, ::-1])
    return np.nan_to_num(filled, posinf=0)


def near(edges: np.ndarray) -> np.ndarray:
    return cv2.dilate(edges.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0


def score(method: Method, pairs: list[LoadedPair]) -> dict[str, float]:
    overall = {"EPE": EPE(), "bad-2": BadPixels(), "D1": D1()}
    edges, fruit, sure, kept, seconds = BadPixels(), BadPixels(), BadPixels(), [], []
    for pair in pairs:
        start = time.perf_counter()
        result = method(pair)
        seconds.append(time.perf_counter() - start)
        truth = pair.disparity
        if isinstance(result, Disparity):
            found, confident = result.pixels, result.confidence >= 0.5
        else:
            found, confident = result, np.isfinite(truth)
        sure.update(found, truth, confident)
        kept.append(confident[np.isfinite(truth)].mean())
        for metric in overall.values():
            metric.update(found, truth)
        edges.update(found, truth, near(jumps(pair.disparity)))
        ids = np.zeros(truth.shape, int) if pair.ids is None else pair.ids
        fruit.update(found, truth, near(find_boundaries(ids)))
    metrics = overall | {"near edges": edges, "near fruit": fruit, "where confident": sure}
    scores = {name: float(metric.compute()) for name, metric in metrics.items()}
    return scores | {"confident": np.mean(kept), "seconds": np.median(seconds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("weights", nargs="*", default=[StereoRDNet.default_weights])
    args = parser.parse_args()
    data = StereoData(args.data)
    data.setup()
    pairs = [pair.load() for pair in data.test]

    def disparities(pair: LoadedPair) -> int:
        """96, or enough for the nearest thing in the pair."""
        return max(96, 16 * int(np.nanmax(pair.disparity) / 16 + 1))

    methods: dict[str, Method] = {
        "constant": lambda pair: np.full_like(pair.disparity, np.nanmedian(pair.disparity)),
        "SGBM": lambda pair: sgbm(pair.left, pair.right, disparities(pair)),
    }
    for name in args.weights:
        model = StereoRDNet.from_pretrained(name)
        methods[name] = lambda pair, model=model: model.predict(*pair[:2])
    for name, method in methods.items():
        print(f"{name}:", ", ".join(f"{k} {v:.3f}" for k, v in score(method, pairs).items()))


if __name__ == "__main__":
    main()
