"""Scores and times depth weights where the true depth is 0.5 to 3.86 m, with no rescaling.

    orchardvision render --out unseen --seed 1000000 --count 40
    python examples/benchmarks/depth_scores.py unseen
    python examples/benchmarks/depth_scores.py kinect-orchard runs/mine/model

Scores are means over frames. For the boundary error, both maps are clipped to that range.
"""

import argparse
import time
from collections.abc import Sequence

import numpy as np
import torch
from scipy.stats import spearmanr
from torch import Tensor

from orchardvision import DepthHRNet, DepthSFFNet
from orchardvision.data import DepthData
from orchardvision.metrics import AbsRel, DeltaAccuracy, DepthBoundaryError
from orchardvision.predictors.opening import open_model

NEAR_M, FAR_M = 0.5, 3.86
"""The range of an Azure Kinect."""


def in_range(truth: Tensor) -> Tensor:
    return (truth >= NEAR_M) & (truth <= FAR_M)


def scores(predictions: Sequence[Tensor], truths: Sequence[Tensor]) -> str:
    abs_rel, delta, everywhere, edges = AbsRel(), DeltaAccuracy(), AbsRel(), DepthBoundaryError()
    ranks = []
    for meters, truth in zip(predictions, truths, strict=True):
        scored = in_range(truth)
        abs_rel.update(meters, truth, scored)
        delta.update(meters, truth, scored)
        everywhere.update(meters, truth, truth <= 20)
        edges.update(meters.clamp(NEAR_M, FAR_M), truth.clamp(NEAR_M, FAR_M))
        ranks.append(spearmanr(meters[scored], truth[scored])[0] if meters.std() > 1e-4 else 0)
    boundary = edges.compute()
    return (
        f"AbsRel {abs_rel.compute():.3f}, delta1 {delta.compute():.3f}, "
        f"Spearman {np.mean(ranks):.2f}, AbsRel to 20 m {everywhere.compute():.3f}, "
        f"boundary {boundary['accuracy']:.2f} / {boundary['completeness']:.2f} px"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument(
        "weights", nargs="*", default=[DepthHRNet.default_weights, DepthSFFNet.default_weights]
    )
    args = parser.parse_args()
    data = DepthData(args.data)
    data.setup()
    photos, depths = zip(*(frame.load() for frame in data.test), strict=True)
    truths = [torch.from_numpy(depth) for depth in depths]

    known = [truth[in_range(truth)] for truth in truths]
    overall = torch.cat(known).median()
    print(
        "one constant:", scores([truth.new_ones(truth.shape) * overall for truth in truths], truths)
    )
    medians = [t.new_ones(t.shape) * k.median() for t, k in zip(truths, known, strict=True)]
    print("each frame's true median:", scores(medians, truths))
    for weights in args.weights:
        model, predictions, seconds = open_model("depth", weights), [], []
        for photo in photos:
            start = time.perf_counter()
            predictions.append(model.predict(photo, camera=data.root / "camera.json").meters)
            seconds.append(time.perf_counter() - start)
        print(f"{weights}: {scores(predictions, truths)}, {1000 * np.median(seconds):.0f} ms")


if __name__ == "__main__":
    main()
