"""Growing one tree: where its wood runs, and where its leaves and apples sit."""

from dataclasses import dataclass

import numpy as np

from orchardvision.synthetic.apples import Apples, hang_apples
from orchardvision.synthetic.leaves import Leaves, sprout_leaves
from orchardvision.synthetic.style import Style
from orchardvision.synthetic.surfaces import UP, Floats, unit

POINTS_PER_PATH = 7
LEAVES_PER_SHOOT = 8


@dataclass(frozen=True)
class Tree:
    """`limbs` and `shoots` are (N, 7, 3) paths; the trunk is the first limb."""

    limbs: Floats
    limb_radii: Floats
    shoots: Floats
    leaves: Leaves
    apples: Apples


def grow_tree(rng: np.random.Generator, style: Style, foot: Floats, thinning: float = 1) -> Tree:
    """A tree at `foot`. A distant one has less fruit and `thinning` times fewer, larger leaves."""
    limbs, radii = (_spindle if style.trellised else _open_crown)(rng, style)
    limbs = limbs + foot
    lengths = np.linalg.norm(np.diff(limbs, axis=1), axis=-1).sum(axis=1)
    lengths[0] *= style.trellised  # a free-standing trunk is bare

    def spots(count: int, outward: float) -> tuple[Floats, Floats]:
        chosen = rng.choice(len(limbs), count, p=lengths / lengths.sum())
        return along(limbs[chosen], 0.15 + 0.85 * rng.random(count) ** (1 / outward))

    count = round(lengths.sum() * 15 * style.leafiness / thinning)
    starts, tangents = spots(count, outward=1.1)
    directions = unit(rng.normal(size=(count, 3)) + 0.6 * tangents + 0.4 * UP)
    # Mostly short spurs with a rosette of leaves, and some long shoots.
    shoot_lengths = np.where(rng.random(count) < 0.4, 0.42, 0.12) * rng.uniform(0.3, 1, count)
    shoots = _paths(rng, starts, directions, shoot_lengths, sag=-0.3)
    shares = np.tile(np.linspace(0.2, 1, LEAVES_PER_SHOOT), count)
    nodes = along(shoots.repeat(LEAVES_PER_SHOOT, axis=0), shares)
    apples = hang_apples(
        rng, style, spots(round(style.apples_per_tree / 1.6 / thinning**0.6), outward=1.8)[0]
    )
    leaves = sprout_leaves(rng, style, *nodes, foot, size=thinning**0.5).clear_of(apples)
    return Tree(limbs, radii, shoots, leaves, apples)


def along(paths: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The point and direction at a share of the way along each path."""
    position = shares * (paths.shape[1] - 1.001)
    rows, step = np.arange(len(paths)), position.astype(int)
    start, segment = paths[rows, step], paths[rows, step + 1] - paths[rows, step]
    return start + (position - step)[:, None] * segment, unit(segment)


def _paths(
    rng: np.random.Generator,
    starts: Floats,
    directions: Floats,
    lengths: Floats,
    sag: float,
    wander: float = 0.16,
) -> Floats:
    """Crooked paths that turn downward by `sag` toward their tips."""
    steps = POINTS_PER_PATH - 1
    turns = rng.normal(0, wander, (len(starts), steps, 3)) - sag / steps * UP
    moves = unit(directions[:, None] + turns.cumsum(axis=1)) * lengths[:, None, None] / steps
    return starts[:, None] + np.pad(moves.cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))


def _fan(rng: np.random.Generator, count: int, rise: tuple[float, float]) -> Floats:
    """Directions spread around a trunk as buds are, `rise` radians above the horizontal."""
    heading, pitch = 2.4 * np.arange(count) + rng.normal(0, 0.5, count), rng.uniform(*rise, count)
    return unit(np.stack([np.cos(heading), np.sin(heading), np.tan(pitch)], axis=1))


def _taper(base: Floats, tip: float) -> Floats:
    return base[:, None] * np.linspace(1, tip, POINTS_PER_PATH)


def _spindle(rng: np.random.Generator, style: Style) -> tuple[Floats, Floats]:
    """A tall leader with drooping side branches, longest at the bottom."""
    height = style.height * rng.uniform(0.88, 1.08, 1)
    trunk = _paths(rng, np.zeros((1, 3)), UP[None], height, sag=-0.6, wander=0.035)
    count = int(rng.integers(24, 36))
    shares = np.sort(rng.uniform(0.2, 0.98, count))
    lengths = style.reach * (1.65 - 1.15 * shares) * rng.uniform(0.6, 1.2, count)
    starts, _ = along(trunk.repeat(count, axis=0), shares)
    branches = _paths(rng, starts, _fan(rng, count, (0, 0.7)), lengths, sag=rng.uniform(0.4, 1.3))
    radii = [_taper(rng.uniform(0.025, 0.045, 1), 0.2), _taper(0.003 + 0.009 * lengths, 0.35)]
    return np.concatenate([trunk, branches]), np.concatenate(radii)


def _open_crown(rng: np.random.Generator, style: Style) -> tuple[Floats, Floats]:
    """A short trunk that forks into rising scaffold limbs, each with side branches."""
    trunk = _paths(rng, np.zeros((1, 3)), UP[None], rng.uniform(0.6, 0.9, 1), sag=0, wander=0.04)
    count, each = int(rng.integers(5, 8)), 13
    starts, _ = along(trunk.repeat(count, axis=0), rng.uniform(0.75, 0.98, count))
    lengths = 0.72 * style.height * rng.uniform(0.7, 1.1, count)
    limbs = _paths(rng, starts, _fan(rng, count, (0.5, 1.45)), lengths, sag=-0.4, wander=0.11)
    starts, _ = along(limbs.repeat(each, axis=0), rng.uniform(0.2, 1, count * each))
    lengths = style.reach * rng.uniform(0.35, 0.85, count * each)
    branches = _paths(rng, starts, _fan(rng, count * each, (-0.2, 0.6)), lengths, sag=1.0)
    radii = [
        _taper(rng.uniform(0.055, 0.09, 1), 0.7),
        _taper(rng.uniform(0.022, 0.036, count), 0.25),
        _taper(0.003 + 0.008 * lengths, 0.35),
    ]
    return np.concatenate([trunk, limbs, branches]), np.concatenate(radii)
