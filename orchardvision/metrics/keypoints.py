"""Scores for a fruit's stem and calyx.

Both metrics take `Axes`, or one dict per image with `keypoints` (N, 2, 2) and `boxes` (N, 4) xyxy.
A prediction also has `scores` (N,).
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from orchardvision.geometry.axes import MIN_SPAN, angles_from_down, spans
from orchardvision.io.arrays import to_numpy
from orchardvision.io.errors import InputError
from orchardvision.metrics.coco import (
    ImageFruit,
    Record,
    RecordMetric,
    average_precisions,
    coco_annotations,
    each_pair,
)

Images = ImageFruit | Sequence[ImageFruit]


class KeypointMAP(RecordMetric):
    """COCO's average precision by object keypoint similarity, with no cap on the fruit per image.

    A point scores exp(-d^2 / (8 sigma^2 A)), where A is the true box's area. A true point may have
    COCO's visibility as a third value: 0 is not scored, and a hidden point is.

    `compute` gives `oks_ap`, `oks_ap50`, `oks_ap75`, `oks_ap_small` and `oks_ap_large`.

    Args:
        sigmas: For the stem and the calyx.
        large_side: Fruit from this side squared, in box area, are large, and the rest small.
    """

    higher_is_better = True

    def __init__(
        self, sigmas: tuple[float, float] = (0.05, 0.05), large_side: float = 64, **kwargs: Any
    ) -> None:
        super().__init__(sigmas, large_side, **kwargs)
        self.sigmas = sigmas
        self.large_side = large_side

    def update(self, preds: Images, target: Images) -> None:
        """Adds a batch of images."""
        for found, truth in each_pair(preds, target):
            self.keep({"found": _annotations(found), "truth": _annotations(truth)})

    def compute(self) -> dict[str, Tensor]:
        """The scores of all images so far; NaN where there is no such fruit."""
        records = self.records()
        split = self.large_side**2

        def within(low: float, high: float) -> dict[str, float]:
            sigmas = list(self.sigmas)
            return average_precisions(
                records, "keypoints", areas=(low, high), kpt_oks_sigmas=sigmas
            )

        scores = within(0, 1e18)
        scores |= {"ap_small": within(0, split - 1e-6)["ap"], "ap_large": within(split, 1e18)["ap"]}
        return {f"oks_{k}": torch.tensor(v, device=self.device) for k, v in scores.items()}


def _annotations(fruit: Mapping[str, Any]) -> list[Record]:
    entries = coco_annotations(fruit)
    for entry, given in zip(entries, to_numpy(fruit["keypoints"]).tolist(), strict=True):
        points = np.array([[*point, 2][:3] for point in given])
        entry["keypoints"] = points.ravel().tolist()
        entry["num_keypoints"] = int(np.count_nonzero(points[:, 2]))
    return entries


class AngleError(RecordMetric):
    """The angle between predicted and true axes, from 0 to 180 degrees. Rows must correspond.

    `compute` gives `angle_median` and `angle_mean`, and as `down_median` and `down_mean` the same
    for a guess that every fruit hangs straight down.

    Args:
        min_span: A true axis shorter than this share of its box's longer side is not scored.
    """

    higher_is_better = False

    def __init__(self, min_span: float = MIN_SPAN, **kwargs: Any) -> None:
        super().__init__(min_span, **kwargs)
        self.min_span = min_span

    def update(self, preds: Images, target: Images) -> None:
        """Adds a batch of images."""
        for found, truth in each_pair(preds, target):
            ours, theirs = (to_numpy(side["keypoints"], float) for side in (found, truth))
            if len(ours) != len(theirs):
                raise InputError(f"{len(ours)} axes cannot be compared with {len(theirs)}")
            scored = spans(theirs, to_numpy(truth["boxes"])) >= self.min_span
            scored &= (theirs[..., 2:] > 0).all(axis=(1, 2))
            true = angles_from_down(theirs[scored])
            errors = (angles_from_down(ours[scored]) - true + 180) % 360 - 180
            self.keep({"angle": abs(errors).tolist(), "down": abs(true).tolist()})

    def compute(self) -> dict[str, Tensor]:
        """The scores of all fruit so far; NaN if none was scored."""
        scores: dict[str, Any] = {}
        records = self.records()
        for name in ("angle", "down"):
            errors = [error for record in records for error in record[name]] or [math.nan]
            scores |= {f"{name}_median": np.median(errors), f"{name}_mean": np.mean(errors)}
        return {name: torch.tensor(float(v), device=self.device) for name, v in scores.items()}
