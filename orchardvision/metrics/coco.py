"""What the COCO-style scores share: a record per image, and matching with no cap on detections."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from faster_coco_eval import COCO, COCOeval_faster
from torch import Tensor
from torchmetrics.utilities.data import dim_zero_cat

from orchardvision.io.arrays import to_numpy
from orchardvision.io.coco import CocoFile, coco_annotation
from orchardvision.metrics.base import OrchardMetric
from orchardvision.results import Axes, Instances

Record = dict[str, Any]

THRESHOLDS = np.linspace(0.5, 0.95, 10).tolist()


ImageFruit = Mapping[str, Any] | Instances | Axes
"""One image's fruit: a result, or a dict of tensors or arrays."""


def each_pair(
    preds: ImageFruit | Sequence[ImageFruit], target: ImageFruit | Sequence[ImageFruit]
) -> Iterator[Any]:
    """Each image's prediction and target, as dicts."""
    sides = [side if isinstance(side, Sequence) else [side] for side in (preds, target)]
    for pair in zip(*sides, strict=True):
        yield [each if isinstance(each, Mapping) else each.to_dict() for each in pair]


def coco_annotations(fruit: Mapping[str, Any]) -> list[Record]:
    """An entry per box, with the `labels`, `iscrowd` and `scores` that there are."""
    boxes = to_numpy(fruit["boxes"], float).tolist()
    defaults = {"labels": 0, "iscrowd": False, "scores": math.nan}
    columns = [
        np.broadcast_to(to_numpy(fruit.get(name, default)), len(boxes)).tolist()
        for name, default in defaults.items()
    ]
    return list(map(coco_annotation, boxes, *columns))


class RecordMetric(OrchardMetric):
    """A metric that keeps plain data about each image until it is computed."""

    lines: list[Tensor]

    def __init__(self, *settings: Any, **kwargs: Any) -> None:
        super().__init__(*settings, **kwargs)
        # JSON lines as bytes: processes can join those however many images each one saw.
        self.add_state("lines", [], dist_reduce_fx="cat")

    def keep(self, record: Record) -> None:
        """Adds one image."""
        line = bytearray(json.dumps(record).encode() + b"\n")
        self.lines.append(torch.frombuffer(line, dtype=torch.uint8).to(self.device))

    def records(self) -> list[Record]:
        """All that were kept."""
        text = dim_zero_cat(self.lines).cpu().numpy().tobytes() if len(self.lines) else b""
        return [json.loads(line) for line in text.splitlines()]

    def _sync_dist(self, *args: Any, **kwargs: Any) -> None:
        # A process with no images must still send bytes; torchmetrics would send floats.
        self.lines.append(torch.empty(0, dtype=torch.uint8, device=self.device))
        super()._sync_dist(*args, **kwargs)


class _Evaluator(COCOeval_faster):
    def computeOks(self, imgId: int, catId: int) -> Any:
        """As the library's, which loops over every pair and takes seconds on a dense tree."""
        found, truth = (
            [each for each in side.imgToAnns[imgId] if each["category_id"] == catId]
            for side in (self.cocoDt, self.cocoGt)
        )
        if not (found and truth):
            return []
        found.sort(key=lambda each: -each["score"])
        return keypoint_similarities(found, truth, np.asarray(self.params.kpt_oks_sigmas))


def keypoint_similarities(found: list[Record], truth: list[Record], sigmas: np.ndarray) -> Any:
    """(N, M) COCO's OKS. A true fruit without points takes any within three times its box."""
    ours, theirs = (
        np.reshape([each["keypoints"] for each in side], (len(side), -1, 3))
        for side in (found, truth)
    )
    corners, sides = np.split(np.array([each["bbox"] for each in truth])[:, None], 2, axis=2)
    areas = np.array([each["area"] for each in truth])[:, None] + np.spacing(1)
    is_labelled = theirs[..., 2] > 0
    has_none = is_labelled.sum(axis=1, keepdims=True) == 0
    low = np.where(has_none[..., None], corners - sides, theirs[..., :2])
    high = np.where(has_none[..., None], corners + 2 * sides, theirs[..., :2])
    points = ours[:, None, :, :2]
    squares = np.square(points - points.clip(low, high)).sum(axis=3)
    return np.exp(-squares / (8 * sigmas**2 * areas)).mean(axis=2, where=is_labelled | has_none)


def evaluate(
    records: list[Record],
    iou_type: str,
    thresholds: Sequence[float] = THRESHOLDS,
    areas: tuple[float, float] = (0, 1e18),
    **options: Any,
) -> COCOeval_faster:
    """Matches each record's `found` COCO annotations to its `truth`."""
    labels = {entry["category_id"] for r in records for entry in r["found"] + r["truth"]}

    def data_set(side: str) -> COCO:
        coco = CocoFile(range(max(labels, default=0)))
        for record in records:
            coco.add(record[side], **record.get("size", {}))
        return COCO(vars(coco))

    evaluator = _Evaluator(data_set("truth"), data_set("found"), iou_type, **options)
    evaluator.params.maxDets = [max([1, *(len(record["found"]) for record in records)])]
    evaluator.params.areaRng = [list(areas)]
    evaluator.params.areaRngLbl = ["all"]
    evaluator.params.iouThrs = np.array(thresholds)
    evaluator.evaluate()
    evaluator.accumulate()
    return evaluator


def average_precisions(records: list[Record], iou_type: str, **options: Any) -> dict[str, float]:
    """`ap`, `ap50` and `ap75`, which are NaN if there is nothing to find."""
    by_threshold = np.full(len(THRESHOLDS), np.nan)
    if any(record["truth"] for record in records):
        precision = evaluate(records, iou_type, **options).eval["precision"]
        if (precision >= 0).any():  # -1 marks a class without true fruit
            by_threshold = np.array([each[each >= 0].mean() for each in precision])
    scores = by_threshold.mean(), by_threshold[0], by_threshold[5]
    return dict(zip(("ap", "ap50", "ap75"), map(float, scores), strict=True))
