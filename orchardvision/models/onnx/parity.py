"""How far an exported graph's outputs are from PyTorch's."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from orchardvision.geometry.boxes import box_iou
from orchardvision.predictors.tiling import Finds

_COMPARED = 20


def difference(
    names: Sequence[str], ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]
) -> float:
    """The largest relative difference of any output: 0 if they are equal, about 1 if unrelated."""
    if tuple(names) == Finds._fields:
        shares = [
            _unmatched(Finds(*ours), Finds(*theirs)),
            _unmatched(Finds(*theirs), Finds(*ours)),
        ]
    else:
        shares = [
            abs(one - other).mean() / (abs(one).mean() + 0.01) if one.shape == other.shape else 1
            for one, other in zip(ours, theirs, strict=True)
        ]
    return float(np.nan_to_num(shares, nan=1).max())


def _unmatched(ours: Finds, theirs: Finds) -> float:
    """What our best finds lose against their nearest, since tied ones may change places."""
    best = ours.select(np.arange(len(ours.scores))[:_COMPARED])
    if not len(best.scores) or not len(theirs.scores):
        return float(best.scores.sum() / _COMPARED)
    overlaps = box_iou(best.boxes, theirs.boxes)
    twins = theirs.select(overlaps.argmax(axis=1))
    agreement = np.where(best.labels == twins.labels, overlaps.max(axis=1), 0)
    mask_errors = abs(expit(best.mask_logits) - expit(twins.mask_logits)).mean(axis=(1, 2))
    lost = best.scores * (1 - agreement + mask_errors) + abs(best.scores - twins.scores)
    return float(lost.sum() / max(best.scores.sum(), 1))
