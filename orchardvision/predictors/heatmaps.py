"""From heatmaps and a part affinity field to each fruit's stem and calyx.

Points are x and y in cells of a map, whose first cell spans 0 to 1.
"""

import numpy as np
from scipy.ndimage import map_coordinates, maximum_filter

from orchardvision.geometry.vectors import dot, unit

PEAKS = 3
"""Each point's highest peaks, among which the field chooses a pair."""
_FLOOR = 1e-9  # keeps the mean shift finite on an empty map
_BANDWIDTH_CELLS = 1.5
_OFF_CENTRE = 0.25  # of the crop


def decode(heatmaps: np.ndarray, fields: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(B, 2, 2) points and (B,) scores from 0 to 1, given (B, 2, h, h) heatmaps and fields."""
    heatmaps = heatmaps.clip(min=0) + _FLOOR
    count, _, _, side = heatmaps.shape
    is_peak = (heatmaps == maximum_filter(heatmaps, (1, 1, 3, 3))) & (heatmaps > 2 * _FLOOR)
    peaks = np.where(is_peak, heatmaps, 0).reshape(count, 2, -1)
    highest = np.argsort(-peaks, axis=2)[..., :PEAKS]
    points, masses = mean_shift(heatmaps, np.stack([highest % side, highest // side], -1) + 0.5)
    masses = np.where(np.take_along_axis(peaks, highest, axis=2) > 0, masses.clip(max=1), 0)

    # Every stem peak with every calyx peak.
    stem_peaks, calyx_peaks = np.divmod(np.arange(PEAKS**2), PEAKS)
    stems, calyxes = points[:, 0, stem_peaks], points[:, 1, calyx_peaks]
    heat = np.sqrt(masses[:, 0, stem_peaks] * masses[:, 1, calyx_peaks])
    scores = heat * (0.3 + 0.7 * _agreement(fields, stems, calyxes))
    # The ends lie on opposite sides, though one dimple that could be either peaks in both maps.
    off_centre = np.linalg.norm((stems + calyxes) / (2 * side) - 0.5, axis=-1)
    best = np.arange(count), (scores * np.exp(-((off_centre / _OFF_CENTRE) ** 2))).argmax(axis=1)
    return np.stack([stems[best], calyxes[best]], axis=1), scores[best]


def mean_shift(heatmaps: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Moves (B, 2, K, 2) points to their peaks' modes, and gives the share of heat around each."""
    steps = np.arange(heatmaps.shape[-1]) + 0.5
    for _ in range(4):
        kernels = np.exp(-((steps - points[..., None]) ** 2) / (2 * _BANDWIDTH_CELLS**2))
        across, down = np.moveaxis(kernels, 3, 0)
        by_column = (down @ heatmaps) * across
        by_row = (across @ heatmaps.swapaxes(2, 3)) * down
        mass = by_column.sum(axis=-1)
        points = np.stack([by_column @ steps, by_row @ steps], axis=-1) / mass[..., None]
    return points, mass / heatmaps.sum(axis=(2, 3))[..., None].clip(min=1)


def _agreement(fields: np.ndarray, stems: np.ndarray, calyxes: np.ndarray) -> np.ndarray:
    """(B, K) from 0 to 1: OpenPose's line integral of the field, from each stem to its calyx."""
    lines = stems + np.linspace(0.1, 0.9, 9).reshape(-1, 1, 1, 1) * (calyxes - stems) - 0.5
    crops = np.broadcast_to(np.arange(len(fields))[:, None], lines.shape[:3])
    places = [crops, lines[..., 1], lines[..., 0]]
    flow = [map_coordinates(fields[:, xy], places, order=1, mode="grid-constant") for xy in (0, 1)]
    return dot(np.stack(flow, axis=-1).mean(axis=0), unit(calyxes - stems)).clip(0, 1)
