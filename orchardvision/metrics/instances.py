"""COCO average precision for masks and boxes, without COCO's cap of 100 detections."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from faster_coco_eval.core import mask as coco_mask
from torch import Tensor

from orchardvision.geometry.masks import MaskCrop
from orchardvision.metrics.coco import Record, RecordMetric, average_precisions, evaluate


class MaskMAP(RecordMetric):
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

    def __init__(self, min_score: float = 0.5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.min_score = min_score

    def update(
        self, preds: Sequence[Mapping[str, Any]], target: Sequence[Mapping[str, Any]]
    ) -> None:
        """Adds a batch of images."""
        for found, truth in zip(preds, target, strict=True):
            self.keep(_record(found, truth))

    def compute(self) -> dict[str, Tensor]:
        """The scores of all images so far."""
        records = self.records()
        masks = average_precisions([r for r in records if r["outlined"]], "segm")
        scores = {f"mask_{name}": score for name, score in masks.items()}
        scores |= {f"box_{k}": v for k, v in average_precisions(records, "bbox").items()}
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


def _precision_and_recall(records: list[Record], min_score: float) -> dict[str, float]:
    confident = [r | {"found": [e for e in r["found"] if e["score"] >= min_score]} for r in records]
    right = counted = 0
    if any(record["found"] for record in confident):
        evaluator = evaluate(confident, "bbox", [0.5])
        pairs = (map(int, pair.split("_")) for pair in evaluator.eval["matched"])
        matched = {found for found, true in pairs if not evaluator.cocoGt.anns[true]["iscrowd"]}
        others = (entry for key, entry in evaluator.cocoDt.anns.items() if key not in matched)
        right = len(matched)
        counted = right + sum(not _on_crowd(e, records[e["image_id"] - 1]["truth"]) for e in others)
    true = sum(not entry["iscrowd"] for record in records for entry in record["truth"])
    return {
        "precision": right / counted if counted else math.nan,
        "recall": right / true if true else math.nan,
    }


def _on_crowd(found: Record, truth: list[Record]) -> bool:
    crowds = [e["bbox"] for e in truth if e["iscrowd"] and e["category_id"] == found["category_id"]]
    return bool(crowds) and np.max(coco_mask.iou([found["bbox"]], crowds, [1] * len(crowds))) >= 0.5
