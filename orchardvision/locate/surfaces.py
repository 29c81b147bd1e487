"""What a mask, a photo and a depth map show of one fruit: its outline, and points on its skin."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from orchardvision.geometry.masks import MaskCrop

OUTLINE_POINTS = 64
SKIN_POINTS = 128
# Depths from a fruit's skin, in its radii.
_BEYOND_RIM = 0.3
_OTHER_FRUIT = (-0.7, 0.85)


class Surface(NamedTuple):
    """Samples of one fruit, or of N with one more leading dimension. Pixel centres are whole.

    Attributes:
        outline: (K, 2) columns and rows, evenly along the mask's edge.
        is_rim: (K,) 1 where the fruit ends, and 0 where something nearer or the frame cuts it.
        skin: (M, 2) columns and rows inside the mask.
        depths: (M,) metres at those.
        area: The mask's pixels.
    """

    outline: np.ndarray
    is_rim: np.ndarray
    skin: np.ndarray
    depths: np.ndarray
    area: np.ndarray


def sample_surface(mask: MaskCrop, image: np.ndarray, depth: np.ndarray, focal: float) -> Surface:
    """Samples a mask, its photo and (H, W) metres, of which some in the mask are not NaN."""
    mask = _without_neighbours(mask, depth, focal)
    x0, y0, x1, y1 = mask.box
    padded = np.pad(mask.pixels, 3).astype(np.uint8)
    window = depth[y0:y1, x0:x1]
    known = mask.pixels & np.isfinite(window)
    # Along the edge, masks spill over and depth flies between the surfaces.
    inward = cv2.distanceTransform(padded, cv2.DIST_L2, 3)[3:-3, 3:-3]
    inner = known & (inward > 0.2 * inward.max())
    rows, columns = np.nonzero(inner if inner.any() else known)
    chosen = np.arange(SKIN_POINTS) * len(rows) // SKIN_POINTS
    rows, columns = rows[chosen], columns[chosen]
    depths = window[rows, columns]
    skin = np.c_[columns + x0, rows + y0]

    edge, normals = _edge(padded)
    outline = np.add(edge, (x0 - 3, y0 - 3))
    radius = max(window.shape) / 2
    level = np.median(depths)
    steps = 1.5 + radius * np.array([0.1, 0.2, 0.3])
    x, y = np.round(outline + steps[:, None, None] * normals).astype(int).transpose(2, 0, 1)
    beyond = depth[y.clip(0, len(depth) - 1), x.clip(0, depth.shape[1] - 1)]
    rise = (beyond - level) / (radius * level / focal)
    behind = (rise > _BEYOND_RIM).sum(axis=0)
    in_front = (rise <= _BEYOND_RIM).sum(axis=0)
    is_rim = (behind + 0.25) / (behind + in_front + 0.5)  # a half, where all three are holes
    is_rim[((outline < 0.6) | (outline > np.subtract(depth.shape[::-1], 1.6))).any(axis=1)] = 0
    outline = _on_colour_edge(outline, normals, image, reach=max(1.5, 0.12 * radius))
    return Surface(outline, is_rim, skin, depths, np.array(mask.area))


def _without_neighbours(mask: MaskCrop, depth: np.ndarray, focal: float) -> MaskCrop:
    """The mask less any thick part at another depth, such as the next fruit of a cluster."""
    x0, y0, x1, y1 = mask.box
    window = depth[y0:y1, x0:x1]
    known = mask.pixels & np.isfinite(window)
    if known.sum() < 16:
        return mask
    nearest = distance_transform_edt(~known, return_distances=False, return_indices=True)
    filled = cv2.medianBlur(window[tuple(nearest)], 3)
    level = shorth(filled[known])
    radius = (np.sqrt(mask.area / np.pi) + max(window.shape) / 2) / 2
    rise = (filled - level) / (radius * level / focal)
    other = mask.pixels & ((rise < _OTHER_FRUIT[0]) | (rise > _OTHER_FRUIT[1]))
    # A sliver may only be depth that is a little out of line with the photo.
    side = 2 * max(round(0.14 * radius), 1) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    thick = cv2.morphologyEx(other.astype(np.uint8), cv2.MORPH_OPEN, disc, borderValue=0)
    if thick.sum() < 0.1 * mask.area:
        return mask
    rest = mask.pixels & ~(other & (cv2.dilate(thick, disc) > 0))
    rest = cv2.morphologyEx(rest.astype(np.uint8), cv2.MORPH_OPEN, disc, borderValue=0)
    enough = rest.sum() > mask.area / 4 and (rest & known).any()
    return MaskCrop.from_array(rest, x0, y0) if enough else mask


def shorth(values: np.ndarray) -> float:
    """The middle of the shortest half (Andrews et al., 1972), which no second surface pulls."""
    ordered = np.sort(values)
    half = len(values) // 2
    start = (ordered[half:] - ordered[:-half]).argmin()
    return float(ordered[start + half // 2])


def _on_colour_edge(
    outline: np.ndarray, normals: np.ndarray, image: np.ndarray, reach: float
) -> np.ndarray:
    """(K, 2) points moved to where the colour changes nearby, since a mask is only 28 cells wide.

    Brightness counts for little, as shadows cross the fruit and its own rim is often dark.
    """
    steps = np.linspace(-1.6, 1.6, 17)
    places = (outline[:, None] + reach * steps[:, None] * normals[:, None]).astype(np.float32)
    seen = cv2.remap(
        image, places[..., 0], places[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    colours = np.log(seen + np.float32(20))
    colours -= 0.8 * colours.mean(axis=2, keepdims=True)
    changes = np.linalg.norm(colours[:, 2:] - colours[:, :-2], axis=2)
    changes = 2 * changes + np.roll(changes, 1, axis=0) + np.roll(changes, -1, axis=0)
    weights = (changes**2 + 0.018) ** 2 * np.exp(-(steps[1:-1] ** 2))
    return outline + reach * (weights @ steps[1:-1] / weights.sum(axis=1))[:, None] * normals


def _edge(padded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(K, 2) points on a 0 and 1 mask's edge, and their outward normals."""
    contours, _ = cv2.findContours(padded, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    border = np.concatenate(contours)[:, 0]
    x, y = border[np.arange(OUTLINE_POINTS) * len(border) // OUTLINE_POINTS].T
    smooth = cv2.GaussianBlur(padded.astype(np.float32), (0, 0), 1.5)
    slopes = np.c_[smooth[y, x - 1] - smooth[y, x + 1], smooth[y - 1, x] - smooth[y + 1, x]]
    normals = slopes / (np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-6)
    # Contours run through the centres of the last pixels inside.
    return np.c_[x, y] + 0.45 * normals, normals
