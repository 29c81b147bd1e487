"""Searching a photo of any size with a detector that knows a limited range of fruit sizes.

The photo is searched at several scales, each in overlapping tiles. Every scale reports only the
fruit sizes that it sees well, and what is found twice is merged.
"""

import math
from collections.abc import Callable, Iterator
from itertools import product

import cv2
import numpy as np
import torch
from torch import Tensor
from torchvision import ops

from orchardvision.geometry.masks import MaskCrop
from orchardvision.io.images import RGB, check_pixels, to_tensor
from orchardvision.nets.mask_rcnn import Detections

TILE = 1088
LARGEST_FRUIT = 96
"""Pixels. Wider fruit is left to a smaller scale. Tiles overlap by this, so one holds it whole."""
SCALE_STEP = 2
SMALLEST_REDUCED_FRUIT = 32
"""Pixels. Narrower fruit in a reduced photo is left to the scale before."""
SEAM_SLACK = 16
SAME_FRUIT_SHARE = 0.7
REPEAT_PENALTY = 0.3
"""The factor on the score of a likely repeat. Some are not, so a low `min_score` keeps them."""

Detector = Callable[[Tensor, Tensor], list[Detections]]
"""From (B, 3, H, W) tiles in [0, 1] and the (2,) least and most longer side of a box, to each
tile's detections, on the CPU."""


def search_photo(
    image: RGB, detect: Detector, scale: float, nms_iou: float, min_score: float, batch: int = 1
) -> tuple[Tensor, Tensor, Tensor, tuple[MaskCrop, ...]]:
    """(N, 4) boxes, (N,) scores, (N,) labels and N masks, best first, in the photo's pixels."""
    if not 0 < scale <= 8:
        raise ValueError(f"scale must be above 0 and at most 8, not {scale}")
    check_pixels(image.shape[1] * scale, image.shape[0] * scale)
    parts = list(_search_scales(image, detect, scale, batch))
    found = Detections(*(torch.cat(field) for field in zip(*parts, strict=True)))
    height, width = image.shape[:2]
    order = ops.nms(found.boxes, found.scores, nms_iou)
    boxes = ops.clip_boxes_to_image(found.boxes[order], (height, width))
    masks = [
        paste_mask(logits, box) for logits, box in zip(found.mask_logits[order], boxes, strict=True)
    ]
    scores = found.scores[order] * torch.where(_is_distinct(boxes, masks), 1, REPEAT_PENALTY)
    kept = scores.argsort(descending=True)[: int((scores >= min_score).sum())]
    return boxes[kept], scores[kept], found.labels[order[kept]], tuple(masks[i] for i in kept)


def _search_scales(image: RGB, detect: Detector, scale: float, batch: int) -> Iterator[Detections]:
    height, width = image.shape[:2]
    level, smallest = image, 0
    while True:
        columns, rows = max(round(width * scale), 1), max(round(height * scale), 1)
        smooth = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        level = np.asarray(cv2.resize(level, (columns, rows), interpolation=smooth))
        last = min(rows, columns) <= LARGEST_FRUIT
        to_photo = torch.tensor([width / columns, height / rows] * 2)
        sides = torch.tensor([smallest, math.inf if last else LARGEST_FRUIT], dtype=torch.float32)
        for found in _search_tiles(level, detect, sides, batch):
            yield found._replace(boxes=found.boxes * to_photo)
        if last:
            return
        scale, smallest = scale / SCALE_STEP, SMALLEST_REDUCED_FRUIT


def _search_tiles(image: RGB, detect: Detector, sides: Tensor, batch: int) -> Iterator[Detections]:
    height, width = image.shape[:2]
    spans = list(product(tile_spans(height), tile_spans(width)))
    tiles = [image[y0:y1, x0:x1] for (y0, y1), (x0, x1) in spans]
    batches = (np.stack(tiles[start : start + batch]) for start in range(0, len(tiles), batch))
    results = (found for pixels in batches for found in detect(to_tensor(pixels), sides))
    for ((y0, y1), (x0, x1)), found in zip(spans, results, strict=True):
        boxes = found.boxes + torch.tensor([x0, y0, x0, y0])
        # Near a seam a fruit may be cut; the neighbour sees it whole. Both report the middle of
        # the overlap, so that none falls between them.
        inset = LARGEST_FRUIT / 2 - SEAM_SLACK
        seams = torch.tensor([x0 > 0, y0 > 0, x1 < width, y1 < height])
        edges, inward = torch.tensor([x0, y0, x1, y1]), torch.tensor([1, 1, -1, -1])
        centres = ((boxes[:, :2] + boxes[:, 2:]) / 2).repeat(1, 2)
        foreign = ((centres - edges) * inward < inset) | ((boxes - edges) * inward < 1)
        yield found._replace(boxes=boxes).select(~(foreign & seams).any(dim=1))


def tile_spans(length: int) -> list[tuple[int, int]]:
    """The fewest equal spans of at most TILE that cover a length and overlap by a fruit."""
    if length <= TILE:
        return [(0, length)]
    overlap = LARGEST_FRUIT + 2
    count = math.ceil((length - overlap) / (TILE - overlap))
    size = math.ceil((length - overlap) / count) + overlap
    starts = np.linspace(0, length - size, count).round().astype(int).tolist()
    return [(start, start + size) for start in starts]


def paste_mask(logits: Tensor, box: Tensor) -> MaskCrop:
    """The mask that a square map of logits gives when stretched over an xyxy box."""
    x0, y0, x1, y1 = box.tolist()
    left, top = round(x0), round(y0)
    size = max(round(x1) - left, 1), max(round(y1) - top, 1)
    step_x, step_y = len(logits) / (x1 - x0), len(logits) / (y1 - y0)
    to_logits = np.array(
        [
            [step_x, 0, (left + 0.5 - x0) * step_x - 0.5],
            [0, step_y, (top + 0.5 - y0) * step_y - 0.5],
        ]
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    pasted = cv2.warpAffine(logits.numpy(), to_logits, size, None, flags, cv2.BORDER_REPLICATE)
    return MaskCrop.from_array(pasted > 0, left, top)


def _is_distinct(boxes: Tensor, masks: list[MaskCrop]) -> Tensor:
    """(N,) False for each mask that mostly lies in a better one, or mostly covers it.

    Box overlap misses a part of a fruit that was reported beside the whole.
    """
    corners, areas = boxes.numpy(), [mask.area for mask in masks]
    kept = np.zeros(len(masks), bool)
    for index, (box, mask) in enumerate(zip(corners, masks, strict=True)):
        touching = (corners[:, :2] < box[2:]).all(axis=1) & (corners[:, 2:] > box[:2]).all(axis=1)
        kept[index] = not any(
            mask.overlap(masks[other]) > SAME_FRUIT_SHARE * min(areas[index], areas[other])
            for other in np.flatnonzero(kept & touching)
        )
    return torch.from_numpy(kept)
