"""What a Mask R-CNN learns from, and which label each anchor or proposal answers to."""

from typing import TypedDict

import torch
from torch import Tensor
from torchvision.ops import box_area, box_convert

ANCHORS_PER_FRUIT = 6


class Target(TypedDict):
    """The labels of one image."""

    boxes: Tensor
    """(N, 4) xyxy pixels."""
    labels: Tensor
    """(N,) class indices from 0."""
    masks: Tensor
    """(N, H, W) bool; all False where a fruit has only a box."""
    ignore: Tensor
    """(M, 4) xyxy regions that are neither fruit nor background."""


def match_anchors(anchors: Tensor, boxes: Tensor) -> Tensor:
    """The index of each anchor's box, or -1.

    Every box takes its nearest anchors in position and size. An IoU threshold would leave the
    visible sliver of a hidden apple with no anchor at all.
    """
    if len(boxes) == 0:
        return torch.full((len(anchors),), -1, device=anchors.device)
    anchor, box = (box_convert(corners, "xyxy", "cxcywh") for corners in (anchors, boxes))
    offset = ((anchor[:, :2] - box[:, None, :2]) / box[:, None, 2:].clamp(min=12)).square().sum(-1)
    stretch = (anchor[:, 2:].log() - box[:, None, 2:].log()).square().sum(-1)
    distance = offset + 0.25 * stretch
    nearest = distance.topk(min(ANCHORS_PER_FRUIT, len(anchors)), dim=1, largest=False)
    claims = torch.full_like(distance, torch.inf).scatter(1, nearest.indices, nearest.values)
    best, index = claims.min(dim=0)
    return torch.where(best.isfinite(), index, -1)


def is_ignored(boxes: Tensor, regions: Tensor) -> Tensor:
    """(N,) whether at least half of each box lies in one of the (M, 4) regions."""
    start = torch.maximum(boxes[:, None, :2], regions[:, :2])
    end = torch.minimum(boxes[:, None, 2:], regions[:, 2:])
    shared = (end - start).clamp(min=0).prod(-1)
    return (shared >= 0.5 * box_area(boxes)[:, None]).any(dim=1)
