"""Painting in the fruit that labels tend to miss: the hidden and the distant.

Labelled sets favour near fruit in plain view, and model-labelled masks are least reliable on hidden
fruit. Hiding or shrinking a well outlined apple makes a hard example whose mask is exact.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardvision.data.formats.annotations import Box
from orchardvision.geometry.masks import MaskCrop
from orchardvision.io.images import RGB

TWIG_SHARE = 0.15
SMALLEST_COPY = 11


def paste_smaller(image: RGB, fruit: MaskCrop, rng: np.random.Generator) -> MaskCrop:
    """Paints a shrunken copy of a fruit anywhere in the image, in place, and returns its mask."""
    x0, y0, x1, y1 = fruit.box
    least = np.clip(SMALLEST_COPY / max(fruit.pixels.shape), 0.2, 1)
    width, height = np.ceil(least ** rng.uniform(0.1, 1) * np.array([x1 - x0, y1 - y0])).astype(int)
    layers = np.dstack([image[y0:y1, x0:x1], np.ones_like(fruit.pixels)]) * fruit.pixels[..., None]
    small = cv2.resize(layers.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
    small = cv2.GaussianBlur(small, (0, 0), rng.uniform(0.3, 0.9))  # distant fruit is out of focus
    x, y = rng.integers((image.shape[1] - width + 1, image.shape[0] - height + 1)).tolist()
    patch = image[y : y + height, x : x + width]
    alpha = small[..., 3:]
    patch[:] = (small[..., :3] * rng.uniform(0.7, 1) + (1 - alpha) * patch).clip(0, 255)
    return MaskCrop.from_array(alpha[..., 0] > 0.5, x, y)


def draw_occluder(
    image: RGB,
    ids: NDArray[np.int32],
    box: Box,
    occupied: NDArray[np.bool_],
    rng: np.random.Generator,
) -> None:
    """Paints a leaf or twig across `box`, in place, and clears the (H, W) `ids` under it.

    Its texture is an enlarged patch of the image from outside the `occupied` pixels.
    """
    outline = _outline(box, rng)
    height, width = ids.shape
    x0, y0 = np.clip(outline.min(axis=0) - 2, 0, (width, height)).astype(int)
    x1, y1 = np.clip(outline.max(axis=0) + 3, 0, (width, height)).astype(int)
    if min(x1 - x0, y1 - y0) < 3:
        return
    texture = _foliage(image, occupied, x1 - x0, y1 - y0, rng)
    if texture is None:
        return
    shape = np.zeros((y1 - y0, x1 - x0), np.uint8)
    points = ((outline - (x0, y0)) * 16).astype(np.int32)
    cv2.fillPoly(shape, [points], (255,), shift=4)
    alpha = cv2.GaussianBlur(shape, (0, 0), rng.uniform(0.4, 0.9))[..., None] / 255
    image[y0:y1, x0:x1] = alpha * texture + (1 - alpha) * image[y0:y1, x0:x1]
    ids[y0:y1, x0:x1][shape > 0] = 0


def _outline(box: Box, rng: np.random.Generator) -> NDArray[np.float64]:
    """(P, 2) xy points of a bent, pointed blade near the box."""
    x0, y0, x1, y1 = box
    side = max(x1 - x0, y1 - y0)
    along = np.linspace(-1, 1, 17)
    if rng.random() < TWIG_SHARE:
        length = side * rng.uniform(1, 2)
        reach = rng.uniform(0, 0.35)
        half_width = np.full_like(along, side * rng.uniform(0.03, 0.1))
    else:
        length = side * rng.uniform(0.35, 0.8)
        reach = rng.uniform(0.15, 0.65)
        half_width = length * rng.uniform(0.25, 0.65) * (1 - along**2) * (1 - 0.3 * along)
    midrib = length * (along + 1j * rng.uniform(-0.25, 0.25) * along**2)
    blade = np.concatenate([midrib + 1j * half_width, (midrib - 1j * half_width)[::-1]])
    turn, direction = np.exp(2j * np.pi * rng.random(2))
    points = blade * turn + side * reach * direction + complex(x0 + x1, y0 + y1) / 2
    return np.stack([points.real, points.imag], axis=1)


def _foliage(
    image: RGB, occupied: NDArray[np.bool_], width: int, height: int, rng: np.random.Generator
) -> RGB | None:
    zoom = rng.uniform(1, 3)
    columns, rows = max(int(width / zoom), 1), max(int(height / zoom), 1)
    for _ in range(8):
        x = rng.integers(image.shape[1] - columns + 1)
        y = rng.integers(image.shape[0] - rows + 1)
        if not occupied[y : y + rows, x : x + columns].any():
            return np.asarray(cv2.resize(image[y : y + rows, x : x + columns], (width, height)))
    return None
