"""COCO average precision for masks and boxes, without COCO's cap of 100 detections."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from faster_coco_eval import COCO, COCOeval_faster
from faster_coco_eval.core import mask as coco_mask
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities.data import dim_zero_cat

from orchardvision.geometry.masks import MaskCrop

Record = dict[str, Any]

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10).tolist()


class MaskMAP(Metric):
    """Mask and box AP, with precision and recall.

    `update` takes one dict per image, as torchmetrics' `MeanAveragePrecision` does: `boxes`
    (N, 4) xyxy, `labels` (N,), `masks` (N, H, W) bool or N `MaskCrop`s, and `scores` (N,) for a
    prediction or an optional `iscrowd` (N,) for a target. An image whose target lacks `masks`
    counts for the box scores alone.

    `compute` gives `mask_ap`, `mask_ap50`, `mask_ap75`, the same three for `box_`, and the
    `precision` and `recall` of boxes at IoU 0.5. A score with nothing to measure is NaN.

    Args:
        min_score: The score from which a detection counts toward precision and recall.
    """

    higher_is_better = True
    full_state_update = False

    records: list[Tensor]

    def __init__(self, min_score: float = 0.5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.min_score = min_score
        # JSON lines as bytes: processes can join those however many images each one saw.
        self.add_state("records", [], dist_reduce_fx="cat")

    def update(
        self, preds: Sequence[Mapping[str, Any]], target: Sequence[Mapping[str, Any]]
    ) -> None:
        """Adds a batch of images."""
        for found, truth in zip(preds, target, strict=True):
            line = json.dumps(_record(found, truth)).encode() + b"\n"
            self.records.append(
                torch.frombuffer(bytearray(line), dtype=torch.uint8).to(self.device)
            )

    def _sync_dist(self, *args: Any, **kwargs: Any) -> None:
        # A process with no images must still send bytes; torchmetrics would send floats.
        self.records.append(torch.empty(0, dtype=torch.uint8, device=self.device))
        super()._sync_dist(*args, **kwargs)

    def compute(self) -> dict[str, Tensor]:
        """The scores of all images so far."""
        lines = dim_zero_cat(self.records).cpu().numpy().tobytes() if len(self.records) else b""
        records = [json.loads(line) for line in lines.splitlines()]
        scores = _average_precisions([r for r in records if r["outlined"]], "segm", "mask")
        scores |= _average_precisions(records, "bbox", "box")
        scores |= _precision_and_recall(records, self.min_score)
        return {name: torch.tensor(score, device=self.device) for name, score in scores.items()}


def _record(found: Mapping[str, Any], truth: Mapping[str, Any]) -> Record:
    """One image's COCO annotations."""
    outlined = "masks" in truth and "masks" in found
    given: list[Any] = [side["masks"] if outlined else [] for side in (found, truth)]
    dense = [masks for masks in given if isinstance(masks, Tensor) and len(masks)]
    if any(masks.ndim != 3 or masks.is_floating_point() for masks in dense):
        raise ValueError("masks must be (N, H, W) bool; threshold them first")
    if len({masks.shape[1:] for masks in dense}) > 1:
        raise ValueError("predicted and true masks differ in size")
    crops = [
        [mask if isinstance(mask, MaskCrop) else MaskCrop.from_array(mask.cpu()) for mask in masks]
        for masks in given
    ]
    # Overlaps do not depend on the frame, so any that holds every mask will do.
    width, height = np.max([(1, 1), *(crop.box[2:] for crop in crops[0] + crops[1])], 0).tolist()

    def annotations(side: Mapping[str, Any], masks: list[MaskCrop]) -> list[Record]:
        entries = []
        for index, (x0, y0, x1, y1) in enumerate(side["boxes"].tolist()):
            entry = {
                "bbox": [x0, y0, x1 - x0, y1 - y0],
                "area": (x1 - x0) * (y1 - y0),
                "category_id": int(side["labels"][index]),
                "iscrowd": int(side["iscrowd"][index]) if "iscrowd" in side else 0,
            }
            if "scores" in side:
                entry["score"] = float(side["scores"][index])
            if outlined:
                entry["segmentation"] = masks[index].to_rle(height, width)
            entries.append(entry)
        return entries

    return {
        "size": {"height": height, "width": width},
        "outlined": outlined,
        "found": annotations(found, crops[0]),
        "truth": annotations(truth, crops[1]),
    }


def _evaluate(records: list[Record], iou_type: str, thresholds: Sequence[float]) -> COCOeval_faster:
    """Matches detections to true fruit of every size."""
    labels = {entry["category_id"] for r in records for entry in r["found"] + r["truth"]}

    def data_set(side: str) -> COCO:
        entries = [e | {"image_id": i} for i, r in enumerate(records, start=1) for e in r[side]]
        return COCO(
            {
                "images": [{"id": i, **r["size"]} for i, r in enumerate(records, start=1)],
                "annotations": [entry | {"id": i} for i, entry in enumerate(entries, start=1)],
                "categories": [{"id": label} for label in sorted(labels)],
            }
        )

    evaluator = COCOeval_faster(data_set("truth"), data_set("found"), iou_type)
    evaluator.params.maxDets = [max([1, *(len(record["found"]) for record in records)])]
    evaluator.params.areaRng, evaluator.params.areaRngLbl = [[0, 1e18]], ["all"]
    evaluator.params.iouThrs = np.array(thresholds)
    evaluator.evaluate()
    evaluator.accumulate()
    return evaluator


def _true_count(records: list[Record]) -> int:
    return sum(not entry["iscrowd"] for record in records for entry in record["truth"])


def _average_precisions(records: list[Record], iou_type: str, name: str) -> dict[str, float]:
    by_threshold = np.full(len(IOU_THRESHOLDS), np.nan)
    if _true_count(records):
        evaluator = _evaluate(records, iou_type, IOU_THRESHOLDS)
        # -1 marks a class without true fruit.
        by_threshold = np.array([t[t >= 0].mean() for t in evaluator.eval["precision"]])
    return {
        f"{name}_ap": float(by_threshold.mean()),
        f"{name}_ap50": float(by_threshold[0]),
        f"{name}_ap75": float(by_threshold[5]),
    }


def _precision_and_recall(records: list[Record], min_score: float) -> dict[str, float]:
    confident = [r | {"found": [e for e in r["found"] if e["score"] >= min_score]} for r in records]
    right = counted = 0
    if any(record["found"] for record in confident):
        evaluator = _evaluate(confident, "bbox", [0.5])
        pairs = (map(int, pair.split("_")) for pair in evaluator.eval["matched"])
        matched = {found for found, true in pairs if not evaluator.cocoGt.anns[true]["iscrowd"]}
        others = (entry for key, entry in evaluator.cocoDt.anns.items() if key not in matched)
        right = len(matched)
        counted = right + sum(not _on_crowd(e, records[e["image_id"] - 1]["truth"]) for e in others)
    true = _true_count(records)
    return {
        "precision": right / counted if counted else math.nan,
        "recall": right / true if true else math.nan,
    }


def _on_crowd(found: Record, truth: list[Record]) -> bool:
    crowds = [e["bbox"] for e in truth if e["iscrowd"] and e["category_id"] == found["category_id"]]
    return bool(crowds) and np.max(coco_mask.iou([found["bbox"]], crowds, [1] * len(crowds))) >= 0.5
