"""What hangs in a tree and is not fruit: balls, tags, tapes, and the paper bags around fruit."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from orchardvision.synthetic.apples import Apples
from orchardvision.synthetic.style import linear
from orchardvision.synthetic.surfaces import UP, Floats, Material, Surfaces, pair
from orchardvision.synthetic.trees import Tree, along

_RIBBON_ROWS = 24
_WHITE, _RED, _YELLOW, _BLUE, _TENNIS = linear(
    np.array(
        [(0.9, 0.9, 0.9), (0.8, 0.1, 0.12), (0.9, 0.75, 0.1), (0.1, 0.3, 0.7), (0.75, 0.9, 0.3)]
    )
)


def hang_clutter(rng: Generator, tree: Tree, mean_count: float) -> Iterator[Surfaces]:
    """About that many things, tied to the tree's limbs."""
    count = rng.poisson(mean_count)
    knots, _ = along(rng.choice(tree.limbs, count), rng.random(count))
    for knot in knots:
        make = (_ball, _tag, _tag, _tape)[rng.integers(4)]
        yield make(rng, knot)


def paper_bags(apples: Apples, colour: Floats) -> Surfaces:
    """A flat, creased bag around each fruit, gathered at its stalk."""
    drop = np.linspace(0, 1, 9)[:, None]
    turn = np.linspace(0, 2 * np.pi, 17)
    phases = apples.serials[:, None, None]  # differs from bag to bag, but not from view to view
    creases = 1 + 0.1 * np.sin(5 * turn + 3 * drop + phases) + 0.08 * np.sin(9 * drop + 2 * phases)
    wide = 0.004 + 0.06 * np.minimum(2 * drop, 1) ** 0.7
    thick = 0.002 + 0.052 * np.sin(np.pi * drop).clip(0) ** 0.6
    first, second = np.moveaxis(apples.spokes(np.array([0, np.pi / 2])), 2, 0)[..., None, :]
    around = (wide * np.cos(turn))[..., None] * first + (thick * np.sin(turn))[..., None] * second
    down = (0.14 * drop - 0.07)[..., None] * apples.axes[:, None, None]
    points = apples.centres[:, None, None] + down + creases[..., None] * around
    return Surfaces(Material.POST, points, colour, pair(drop, turn / 6))


def _ball(rng: Generator, knot: Floats) -> Surfaces:
    polar = np.linspace(1e-3, np.pi - 1e-3, 15)[:, None]
    turn = np.linspace(0, 2 * np.pi, 25)
    parts = np.sin(polar) * np.cos(turn), np.sin(polar) * np.sin(turn), np.cos(polar)
    sphere = np.stack(np.broadcast_arrays(*parts), axis=-1)
    points = knot - 0.08 * UP + rng.uniform(0.02, 0.04) * sphere
    return Surfaces(Material.POST, points[None], rng.choice([_WHITE, _TENNIS]), pair(0.5, 0.5))


def _tag(rng: Generator, knot: Floats) -> Surfaces:
    colour = rng.choice([_WHITE, _WHITE, _YELLOW, _BLUE])
    return _ribbon(rng, knot, rng.uniform(0.06, 0.16), rng.uniform(0.015, 0.05), colour)


def _tape(rng: Generator, knot: Floats) -> Surfaces:
    is_red = (np.arange(_RIBBON_ROWS) // 2 % 2 == 0) | (rng.random() < 0.3)
    colours = np.where(is_red[:, None, None], _RED, _WHITE)
    return _ribbon(rng, knot, rng.uniform(0.3, 1.2), rng.uniform(0.015, 0.05), colours)


def _ribbon(rng: Generator, knot: Floats, length: float, width: float, colours: Floats) -> Surfaces:
    """A strip that hangs from a knot and twists on its way down."""
    drop = np.linspace(0, length, _RIBBON_ROWS)[:, None, None]
    heading = rng.uniform(0, np.pi) + rng.normal(0, 5) * drop
    sideways = np.concatenate([np.cos(heading), np.sin(heading), 0 * heading], axis=-1)
    edges = np.array([[-0.5], [0.5]]) * width * sideways
    points = knot + drop * (rng.normal(0, 0.12, 3) - UP) + edges
    return Surfaces(Material.POST, points[None], colours, pair(0.5, 0.5))
