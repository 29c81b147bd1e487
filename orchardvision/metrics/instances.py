"""COCO average precision for masks and boxes, without COCO's cap of 100 detections."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from faster_coco_eval.core import mask as coco_mask
from torch import Tensor

from orchardvision.geometry.masks import MaskCrop
from orchardvision.io.errors import InputError
from orchardvision.metrics.coco import (
    ImageFruit,
    Record,
    RecordMetric,
    average_precisions,
    coco_annotations,
    each_pair,
    evaluate,
)


class MaskMAP(RecordMetric):
    """Mask and box AP, with precision and recall.

    `update` takes `Instances`, or dicts as torchmetrics' `MeanAveragePrecision` does: `boxes`
    (N, 4) xyxy, `labels` (N,), `masks` (N, H, W) bool or N `MaskCrop`s, and `scores` (N,) for a
    prediction or an optional `iscrowd` (N,) for a target. An image whose target lacks `masks`
    counts for the box scores alone.

    `compute` gives `mask_ap`, `mask_ap50`, `mask_ap75`, the same three for `box_`, and the
    `precision` and `recall` of boxes at IoU 0.5. A score with nothing to measure is NaN.

    Args:
        min_score: The score from which a detection counts toward precision and recall.

    Example:
        ```python
        metric = MaskMAP()
        metric.update([model.predict("tree.jpg", min_score=0.05)], [truth])
        metric.compute()["mask_ap"]
        ```
    """

    higher_is_better = True

    def __init__(self, min_score: float = 0.5, **kwargs: Any) -> None:
        super().__init__(min_score, **kwargs)
        self.min_score = min_score

    def update(
        self, preds: ImageFruit | Sequence[ImageFruit], target: ImageFruit | Sequence[ImageFruit]
    ) -> None:
        """Adds one image, or a list of them."""
        for found, truth in each_pair(preds, target):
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
    record: Record = {"found": coco_annotations(found), "truth": coco_annotations(truth)}
    record["outlined"] = "masks" in truth and "masks" in found
    if not record["outlined"]:
        return record
    masks = [*found["masks"], *truth["masks"]]
    dense = [mask for mask in masks if not isinstance(mask, MaskCrop)]
    if any(mask.ndim != 2 or "float" in str(mask.dtype) for mask in dense):
        raise InputError("masks must be (N, H, W) bool; threshold them first")
    if len({tuple(mask.shape) for mask in dense}) > 1:
        raise InputError("predicted and true masks differ in size")
    crops = [mask if isinstance(mask, MaskCrop) else MaskCrop.from_array(mask) for mask in masks]
    # Overlaps do not depend on the frame, so any that holds every mask will do.
    width, height = np.max([(1, 1), *(crop.box[2:] for crop in crops)], axis=0).tolist()
    for entry, crop in zip(record["found"] + record["truth"], crops, strict=True):
        entry["segmentation"] = crop.to_rle(height, width)
    return record | {"size": {"height": height, "width": width}}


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
