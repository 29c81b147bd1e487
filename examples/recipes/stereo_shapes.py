"""Stereo pairs of drawn objects: large, slanted or curved, and patterned, repetitive or plain.

Foliage alone would teach a matcher that every surface is small and full of texture.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from orchardvision.data.formats.stereo_pairs import LoadedPair

Size = tuple[int, int]

GROUND_SHARE = 0.3
SKY = np.array([-1, -0.4, 0.2])
"""From white towards a clear sky's colour."""


@dataclass(frozen=True)
class Layer:
    """One object over the whole canvas: (H, W, 3) colours, and (H, W) cover and disparity."""

    colours: np.ndarray
    cover: np.ndarray
    disparity: np.ndarray


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def waves(rng: Generator, size: Size, cell: float, channels: int = 1) -> np.ndarray:
    """(H, W, channels) smooth noise of about unit size, with features `cell` pixels across."""
    cells = [int(side / (cell * log_uniform(rng, 0.7, 1.4))) + 2 for side in size]
    coarse = rng.standard_normal((*cells, channels), np.float32)
    return cv2.resize(coarse, size[::-1], interpolation=cv2.INTER_CUBIC).reshape(*size, channels)


def turned(rng: Generator, image: np.ndarray, size: Size, zoom: float, border: int) -> np.ndarray:
    """An image repeated over the canvas, often upright as made things are."""
    angle = rng.normal(0, 4) + 90 * rng.integers(2) if rng.random() < 0.5 else rng.uniform(0, 360)
    matrix = cv2.getRotationMatrix2D(tuple(rng.uniform(0, len(image), 2)), angle, zoom)
    return cv2.warpAffine(image, matrix, size[::-1], borderMode=border)


def pattern(rng: Generator, size: Size, photos: Sequence[np.ndarray]) -> np.ndarray:
    """(H, W, 3) departures from an object's colour."""
    kind = rng.choice(
        ["photo", "noise", "tiles", "marks", "plain"], p=(0.3, 0.17, 0.11, 0.14, 0.28)
    )
    if kind == "photo":
        photo = photos[rng.integers(len(photos))]
        cut = turned(rng, photo, size, log_uniform(rng, 0.7, 3), cv2.BORDER_REFLECT)
        return (cut[..., rng.permutation(3)] / np.float32(255) - 0.4) * log_uniform(rng, 0.15, 1.3)
    if kind == "noise":  # stretched, it is wood grain
        slope, stretch = rng.uniform(-0.3, 0.6), rng.choice([1, 1, 4, 12])
        octaves = [
            c**slope * waves(rng, (256, 256), c, rng.choice([1, 3])) for c in (1.5, 4, 12, 40)
        ]
        grain = sum(octaves, np.zeros((256, 256, 3), np.float32))
        grain = cv2.resize(grain[: 256 // stretch], (256, 256)) / grain.std()
        return turned(rng, grain, size, 1, cv2.BORDER_REFLECT) * log_uniform(rng, 0.008, 0.15)
    if kind == "tiles":
        side = int(log_uniform(rng, 6, 48))
        tile = np.tanh(2 * waves(rng, (side, side), side / rng.uniform(1, 6), 3))
        tiles = turned(rng, tile, size, 1, cv2.BORDER_WRAP) + 0.15 * waves(rng, size, 3)
        return tiles * log_uniform(rng, 0.03, 0.3)
    marks = np.zeros((*size, 3), np.float32)
    for _ in range(rng.integers(1, 25) if kind == "marks" else 0):  # print is flat, unlike objects
        start, colour = rng.uniform(0, size[::-1]), rng.normal(0, 0.15) + rng.normal(0, 0.12, 3)
        corners = (start + rng.normal(0, log_uniform(rng, 3, 70), (4, 2))).astype(np.int32)
        if rng.random() < 0.5:
            cv2.fillConvexPoly(marks, cv2.convexHull(corners), colour.tolist())
        else:
            cv2.polylines(marks, [corners], False, colour.tolist(), int(rng.integers(1, 4)))
    faint = waves(rng, size, 2) + waves(rng, size, 9)
    return cv2.blur(marks, (2, 2)) + faint * log_uniform(rng, 0.0002, 0.006)


def outline(rng: Generator, size: Size) -> np.ndarray:
    """(H, W) 1 inside a blob, a box, a disc or some sticks."""
    cover, kind = np.zeros(size, np.uint8), rng.random()
    centre, extent = rng.uniform(0, size[::-1]), log_uniform(rng, 30, 330)
    angle = rng.normal(0, 6) if rng.random() < 0.5 else rng.uniform(0, 180)
    box = (tuple(centre), (extent, extent * log_uniform(rng, 0.4, 2.5)), angle)
    if kind < 0.25:
        blob = waves(rng, size, extent / 2 + 25) + rng.uniform(0, 0.15) * waves(rng, size, 14)
        cover = blob[..., 0] > rng.uniform(0.3, 1.2)
    elif kind < 0.6:
        cv2.fillConvexPoly(cover, cv2.boxPoints(box).astype(np.int32), 1)
    elif kind < 0.85:
        cv2.ellipse(cover, box, 1, -1)
    else:
        ends = (centre + rng.normal(0, 80, (rng.integers(2, 5), 2))).astype(np.int32)
        cv2.polylines(cover, [ends], False, 1, int(log_uniform(rng, 2, 25)))
    return cover.astype(np.float32)


def draw_layer(
    rng: Generator, size: Size, photos: Sequence[np.ndarray], cover: np.ndarray, level: float
) -> Layer:
    """An object whose middle lies at a disparity of about `level`."""
    rows, columns = np.indices(size, np.float32)
    moments = cv2.moments(cover)
    x, y = (moments[name] / (moments["m00"] + 1) for name in ("m10", "m01"))
    across, down = rng.normal(0, (0.045, 0.07)) * rng.choice([0.1, 0.4, 1, 1.5])
    plane = float(across) * (columns - x) + float(down) * (rows - y)
    relief = np.zeros(size, np.float32)
    if rng.random() < 0.45:  # folds
        cell = log_uniform(rng, 30, 160)
        relief += waves(rng, size, cell)[..., 0] * cell * rng.uniform(0.003, 0.03)
    if rng.random() < 0.45 and not cover.all():  # rounded towards its rim
        relief += cv2.blur(cv2.blur(cover, (25, 25)), (17, 17)) * rng.uniform(1, 7)
    slopes = np.gradient(relief)
    light = 1 + np.tanh(rng.normal(0, 1) * slopes[0] + rng.normal(0, 1) * slopes[1])[..., None] / 2
    light += waves(rng, size, 150) * rng.uniform(0.01, 0.12)
    colour = rng.uniform(0.15, 0.8) + rng.normal(0, log_uniform(rng, 0.02, 0.2), 3)
    if rng.random() < 0.22:  # white things, or else whatever is bright and plain would be sky
        colour = rng.uniform(0.75, 1.05) + rng.normal(0, 0.03, 3) + rng.uniform(-0.1, 0.2) * SKY
    colours = (colour.clip(min=0.05).astype(np.float32) + pattern(rng, size, photos)) * light
    disparity = np.maximum(level + plane + relief, 0.3)
    return Layer(colours.astype(np.float32), cv2.blur(cover, (3, 3)), disparity)


def draw_ground(
    rng: Generator, size: Size, photos: Sequence[np.ndarray], farthest: float, nearest: float
) -> Layer:
    """A level surface at the bottom, whose disparity changes far faster than an object's."""
    rows = np.indices(size, np.float32)[0]
    disparity = nearest - log_uniform(rng, 0.12, 0.9) * (size[0] - rows)
    layer = draw_layer(rng, size, photos, (disparity > farthest).astype(np.float32), 0)
    return replace(layer, disparity=np.maximum(disparity, 0.3))


def view(layers: Sequence[Layer], size: Size, start: float, side: float) -> tuple[np.ndarray, ...]:
    """Colours, disparity and ids from column `start`, as things move by `side` x disparity."""
    rows, columns = np.indices(size, np.float32)
    image, nearest = np.zeros((*size, 3), np.float32), np.full(size, -1, np.float32)
    ids = np.zeros(size, np.uint8)
    for index, layer in enumerate(layers):
        source = columns + start
        for _ in range(4):  # converges, as no slope comes near 1
            disparity = cv2.remap(layer.disparity, source, rows, 1, borderMode=cv2.BORDER_REPLICATE)
            source = columns + start - side * disparity
        cover = cv2.remap(layer.cover, source, rows, 1, borderMode=cv2.BORDER_REPLICATE)
        cover = (2 * cover - 0.5).clip(0, 1) * (disparity > nearest)
        colours = cv2.remap(layer.colours, source, rows, 2, borderMode=cv2.BORDER_REPLICATE)
        image = cv2.blendLinear(colours, image, cover, 1 - cover)
        nearest, ids = np.where(cover > 0.5, disparity, nearest), np.where(cover > 0.5, index, ids)
    return image, nearest, ids


def drawn_pair(rng: Generator, size: Size, reach: int, photos: Sequence[np.ndarray]) -> LoadedPair:
    """A pair of (height, width) with disparities mostly below `reach`."""
    canvas = size[0], size[1] + reach
    farthest = rng.uniform(0.03, 0.6) * reach
    span = rng.uniform(0.35, 1) * (0.92 * reach - farthest)
    layers = [draw_layer(rng, canvas, photos, np.ones(canvas, np.float32), farthest)]
    if rng.random() < GROUND_SHARE:
        layers.append(draw_ground(rng, canvas, photos, farthest, farthest + span))
    levels = farthest + span * np.sort(rng.uniform(0, 1, rng.integers(1, 8)))
    if rng.random() < 0.12:  # too near to be matched, which the confidence must notice
        levels[-1] = reach * rng.uniform(1.05, 1.6)
    for level in levels:
        cover = outline(rng, canvas)
        if rng.random() < 0.5:  # its shadow
            moved = np.roll(cover, rng.normal(0, 8, 2).astype(int), (0, 1))
            shade = cv2.blur(moved, (int(log_uniform(rng, 2, 30)),) * 2) * rng.uniform(0.05, 0.4)
            for behind in layers:
                np.multiply(behind.colours, 1 - shade[..., None], out=behind.colours)
        layers.append(draw_layer(rng, canvas, photos, cover, float(level)))

    start = reach / 2 + rng.random()
    left, disparity, ids = view(layers, size, start, 0.5)
    right, *_ = view(layers, size, start, -0.5)
    blur, noise = log_uniform(rng, 0.3, 1.0), log_uniform(rng, 0.001, 0.012)
    # The lens darkens the same places in both views, which is a false match at disparity 0.
    lens = 1 + waves(rng, size, 250) * rng.uniform(0, 0.03)

    def developed(image: np.ndarray) -> np.ndarray:
        sheen = waves(rng, size, log_uniform(rng, 40, 200)) * log_uniform(rng, 0.001, 0.015)
        image = cv2.GaussianBlur(image, (0, 0), blur * rng.uniform(0.9, 1.1)) * (lens + sheen)
        image += noise * rng.standard_normal(image.shape, np.float32)
        return (image.clip(0, 1) * 255).round().astype(np.uint8)

    return LoadedPair(developed(left), developed(right), disparity, ids)
