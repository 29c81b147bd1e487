"""The steps before and after a direction network: cutting crops, and reading their maps."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn import functional as F

from orchardvision.geometry.axes import CROP_SPAN, MIN_SPAN, cut_square, spans
from orchardvision.io.images import RGB, to_tensor
from orchardvision.results import Axes

Mapper = Callable[[Tensor], tuple[Tensor, ...]]
"""From (B, 3, size, size) crops to (B, 2, h, h) heatmaps and fields, and (B,) sines of tilt."""

BATCH_SIZE = 32
PEAKS = 3
"""Each point's highest peaks, among which the field chooses a pair."""
_SHIFT_SIGMA = 1.5  # cells
_OFF_CENTRE = 0.25  # of the crop


def as_boxes(boxes: "ArrayLike | Tensor | None", image: RGB) -> Tensor:
    """(N, 4) float xyxy boxes. None stands for the whole image."""
    if boxes is None:
        return torch.tensor([[0.0, 0, image.shape[1], image.shape[0]]])
    given = (
        boxes.detach().cpu() if isinstance(boxes, Tensor) else torch.tensor(np.array(boxes, float))
    )
    if given.numel() and (given.shape[-1] != 4 or given.ndim > 2):
        raise ValueError(f"boxes must be (N, 4) as x0, y0, x1, y1, not {tuple(given.shape)}")
    rows = given.float().reshape(-1, 4).clone()
    sound = rows.isfinite().all(dim=1) & (rows[:, 2:] > rows[:, :2]).all(dim=1)
    seen = (rows[:, 2:] > 0).all(dim=1) & (rows[:, :2] < torch.tensor(image.shape[1::-1])).all(
        dim=1
    )
    if not (sound & seen).all():
        raise ValueError(
            f"{rows[~(sound & seen)][0].tolist()} is not x0, y0, x1, y1 of a box in the "
            f"{image.shape[1]}x{image.shape[0]} image"
        )
    return rows


def find_axes(mapper: Mapper, size: int, image: RGB, boxes: Tensor) -> Axes:
    """The axis of the fruit in each box."""
    points, scores, tilts = torch.zeros(len(boxes), 2, 2), *torch.zeros(2, len(boxes))
    for start in range(0, len(boxes), BATCH_SIZE):
        rows = slice(start, start + BATCH_SIZE)
        cuts = (cut_square(image, box, CROP_SPAN, size) for box in boxes[rows].numpy())
        crops, corners, scales = zip(*cuts, strict=True)
        heatmaps, fields, sines = mapper(to_tensor(np.stack(crops)))
        cells, scores[rows] = decode(heatmaps, fields)
        cell_sides = torch.tensor(scales).view(-1, 1, 1) * size / heatmaps.shape[-1]
        points[rows] = cells * cell_sides + torch.tensor(np.array(corners))[:, None]
        tilts[rows] = sines.asin().rad2deg()
    scores = scores * (spans(points, boxes) / (1.25 * MIN_SPAN)).clamp(max=1) ** 2
    return Axes(points[:, 0], points[:, 1], scores, tilts, boxes, image)


def decode(heatmaps: Tensor, fields: Tensor) -> tuple[Tensor, Tensor]:
    """(B, 2, 2) points in cells, whose first spans 0 to 1, and (B,) scores from 0 to 1."""
    heatmaps, side = heatmaps.clamp(min=0) + 1e-9, heatmaps.shape[-1]
    peaks = heatmaps * (heatmaps == F.max_pool2d(heatmaps, 3, 1, 1))
    heights, index = peaks.flatten(2).topk(PEAKS, dim=2)
    points = torch.stack([index % side, index // side], dim=-1) + 0.5
    points, masses = _climbed(heatmaps, points)

    stems, calyxes = points[:, 0, :, None], points[:, 1, None]
    line = stems[..., None, :].lerp(calyxes[..., None, :], torch.linspace(0.1, 0.9, 9)[:, None])
    flow = F.grid_sample(fields, 2 * line.flatten(1, 2) / side - 1, align_corners=False).mean(dim=3)
    agreement = (flow.mT * F.normalize(calyxes - stems, dim=-1).flatten(1, 2)).sum(-1).clamp(0, 1)
    masses = masses.clamp(max=1) * (heights > 0)
    both = (masses[:, 0, :, None] * masses[:, 1, None]).flatten(1).sqrt()
    scores = both * (0.3 + 0.7 * agreement)
    # The ends lie on opposite sides, though one dimple that could be either peaks in both maps.
    off_centre = ((stems + calyxes) / (2 * side) - 0.5).norm(dim=-1).flatten(1)
    best = (scores * (-((off_centre / _OFF_CENTRE) ** 2)).exp()).argmax(dim=1)
    each = torch.arange(len(best))
    ends = [points[each, 0, best // PEAKS], points[each, 1, best % PEAKS]]
    return torch.stack(ends, dim=1), scores[each, best]


def _climbed(heatmaps: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """Moves (B, 2, K, 2) points to the middle of their peaks, and gives the heat around each."""
    steps = torch.arange(heatmaps.shape[-1]) + 0.5
    for _ in range(4):
        across, down = (-((steps - points[..., None]) ** 2) / (2 * _SHIFT_SIGMA**2)).exp().unbind(3)
        by_column, by_row = (down @ heatmaps) * across, (across @ heatmaps.mT) * down
        mass = by_column.sum(dim=-1)
        points = torch.stack([by_column @ steps, by_row @ steps], dim=-1) / mass[..., None]
    return points, mass / heatmaps.sum(dim=(2, 3))[..., None].clamp(min=1)
