"""How far an exported graph's outputs are from PyTorch's."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torchvision.ops import box_iou

from orchardvision.nets.mask_rcnn import Detections

_COMPARED = 20


def difference(names: Sequence[str], ours: Sequence[Tensor], theirs: Sequence[Tensor]) -> float:
    """The largest relative difference of any output: 0 if they are equal, about 1 if unrelated."""
    if tuple(names) == Detections._fields:
        found = Detections(*ours), Detections(*theirs)
        return max(_unmatched(*found), _unmatched(*reversed(found)))
    shares = [
        (one - other).abs().mean() / (one.abs().mean() + 0.01)
        if one.shape == other.shape
        else torch.tensor(1.0)
        for one, other in zip(ours, theirs, strict=True)
    ]
    return float(torch.stack(shares).nan_to_num(1).max())


def _unmatched(ours: Detections, theirs: Detections) -> float:
    """What our best detections lose against their nearest, since tied ones may change places."""
    best = ours.select(torch.arange(len(ours.scores))[:_COMPARED])
    if not len(best.scores) or not len(theirs.scores):
        return float(best.scores.sum() / _COMPARED)
    overlap, index = box_iou(best.boxes, theirs.boxes).max(dim=1)
    twins = theirs.select(index)
    masks = (best.mask_logits.sigmoid() - twins.mask_logits.sigmoid()).abs().mean(dim=(1, 2))
    lost = best.scores * (1 - overlap * (best.labels == twins.labels) + masks)
    lost += (best.scores - twins.scores).abs()
    return float((lost.sum() / best.scores.sum().clamp(min=1)).nan_to_num(1))
