"""The orchard's floor: soil and grass, and a lawn's blades."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.random import Generator

from orchardvision.synthetic.style import Style, linear
from orchardvision.synthetic.surfaces import UP, Floats, Material, Surfaces, pair
from orchardvision.synthetic.view import View

LAWN_REACH_M = 7
BLADES_PER_SQUARE_METRE = 2500


def ground(rng: Generator, style: Style) -> Surfaces:
    """Bare strips under the rows, with grass between them."""
    spread = 55 * np.sinh(np.linspace(-4, 4, 80)) / np.sinh(4)  # finest near the origin
    x, y = np.meshgrid(spread, spread + 1, indexing="ij")
    grass = _grassiness(rng, style, y)[..., None]
    colours = grass * style.grass_colour + (1 - grass) * style.soil_colour
    colours[rng.random(x.shape) < 0.08] = linear((0.62, 0.56, 0.38))  # straw
    points = np.stack([x, y, rng.normal(0, 0.008, x.shape)], axis=-1)
    return Surfaces(Material.GROUND, points[None], colours, pair(x, y) / 1.7)


def lawn(seed: int, style: Style, view: View) -> Iterator[Surfaces]:
    """Blades on each square metre in view. Far squares get fewer and wider ones."""
    steps = range(-LAWN_REACH_M, LAWN_REACH_M + 1)
    corners = np.floor(view.position * (1, 1, 0)) + [(x, y, 0) for x, y in product(steps, steps)]
    middles = corners + np.array([0.5, 0.5, 0])
    distances = np.linalg.norm(middles - view.position, axis=1)
    shown = view.sees(middles, 0.8) & (distances < LAWN_REACH_M)
    for corner, distance in zip(corners[shown], distances[shown], strict=True):
        rng = np.random.default_rng([seed, 8, *(corner[:2] + 1000).astype(int)])
        yield _blades(rng, style, corner, thinning=max(distance / 1.5, 1))


def _grassiness(rng: Generator, style: Style, y: Floats) -> Floats:
    """From 0 for bare soil to 1, at these distances across the rows."""
    from_row = np.abs(np.sin(np.pi * y / style.row_spacing))
    return (3 * (from_row + 2 * style.grass_share - 1.5 + rng.normal(0, 0.25, y.shape))).clip(0, 1)


def _blades(rng: Generator, style: Style, corner: Floats, thinning: float) -> Surfaces:
    count = BLADES_PER_SQUARE_METRE
    roots = corner + rng.random((count, 3)) * (1, 1, 0)
    leans = rng.normal(0, 0.45, (count, 3)) * (1, 1, 0)
    sides = np.cross(leans, UP) / np.linalg.norm(leans, axis=1, keepdims=True)
    tufts = 1 + 0.4 * np.sin(7 * roots[:, 0]) * np.sin(5 * roots[:, 1])
    heights = style.lawn_height * tufts * rng.uniform(0.4, 1.2, count)
    colours = style.grass_colour * np.exp(rng.normal(0, 0.3, (count, 1)) * (1.3, 1, 0.8))
    kept = (_grassiness(rng, style, roots[:, 1]) > 0.5) & (np.arange(count) < count / thinning**2)

    rise = np.linspace(0, 1, 3)[:, None]
    spines = roots[:, None] + heights[:, None, None] * (rise * UP + rise**2 * leans[:, None])
    half_widths = 0.003 * thinning * (1.1 - rise) * sides[:, None]
    points = np.stack([spines - half_widths, spines + half_widths], axis=2)
    return Surfaces(Material.LEAF, points[kept], colours[kept, None, None], pair(0.5, 0.3))
