"""Each metric's `update` and `compute` on one image, beside torchmetrics' own where it has one."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from timing import in_ms, median_seconds, print_head, print_row
from torchmetrics import MeanAbsoluteError, MeanAbsolutePercentageError, MeanSquaredError, Metric
from torchmetrics.detection import MeanAveragePrecision

from orchardvision import Camera, FruitLocator, metrics
from orchardvision.synthetic import render, sensed

CAMERAS = Camera.centred(320, 240, 400), Camera.centred(1920, 1080, 1400)


def score(metric: Metric, *inputs: Any) -> None:
    metric.reset()
    metric.update(*inputs)
    metric.compute()


def score_known(metric: Metric, prediction: torch.Tensor, truth: torch.Tensor) -> None:
    """The peers take no holes, so their user would cut those out."""
    known = truth.isfinite()
    score(metric, prediction[known], truth[known])


def contests(camera: Camera) -> Iterator[tuple[str, Any, Any]]:
    """Each metric's name, its call, and its peer's."""
    frame = render(1_000_300, camera, distance=1.0)
    maps = torch.tensor(frame.depth), torch.tensor(sensed(frame.depth, 0))
    peers = {
        "AbsRel": MeanAbsolutePercentageError(),
        "RMSE": MeanSquaredError(squared=False),
        "EPE": MeanAbsoluteError(),
    }
    for name in (*peers, "Log10Error", "DeltaAccuracy", "BadPixels", "D1", "DepthBoundaryError"):
        peer = partial(score_known, peers[name], *maps) if name in peers else None
        yield name, partial(score, getattr(metrics, name)(), *maps), peer

    fruits = FruitLocator().locate(frame.image, camera=camera, depth=frame.depth, min_score=0.05)
    found, sure = fruits.instances, fruits.scores > 0.5
    dense = [
        [{name: torch.tensor(getattr(x, name)) for name in ("masks", "scores", "labels")}]
        for x in (found, found[sure])
    ]
    theirs = MeanAveragePrecision(iou_type="segm", backend="faster_coco_eval")
    theirs.warn_on_many_detections = False  # it scores only the best 100
    peer = partial(score, theirs, *dense)
    yield "MaskMAP", partial(score, metrics.MaskMAP(), found, found[sure]), peer
    axes = fruits.directions
    truth = {"boxes": axes.boxes, "keypoints": axes.keypoints + np.float32(2)}
    for name in ("KeypointMAP", "AngleError"):
        yield name, partial(score, getattr(metrics, name)(), axes, truth), None


def time_metrics(args: Namespace, _: Path) -> None:
    sizes = [f"{camera.width}x{camera.height}" for camera in CAMERAS]
    print_head("Metric", *(cell for size in sizes for cell in (size, "torchmetrics")))
    for each_size in zip(*map(contests, CAMERAS), strict=True):
        calls = [call for _, *pair in each_size for call in pair]
        cells = (in_ms(median_seconds(call, args.rounds)) if call else "" for call in calls)
        print_row(f"`{each_size[0][0]}`", *cells)
