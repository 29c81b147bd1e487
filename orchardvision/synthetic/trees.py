"""Growing one tree: where its wood runs, and where its leaves and apples sit."""

from dataclasses import dataclass

import numpy as np

from orchardvision.geometry.vectors import unit
from orchardvision.synthetic.apples import Apples, hang_apples
from orchardvision.synthetic.leaves import Leaves, sprout_leaves
from orchardvision.synthetic.style import Style
from orchardvision.synthetic.surfaces import UP, Floats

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
    limbs, radii = _SHAPES[style.training](rng, style)
    limbs = limbs * (1, style.flatness, 1) + foot
    lengths = np.linalg.norm(np.diff(limbs, axis=1), axis=-1).sum(axis=1)
    if style.training != "spindle":
        lengths[0] = 0  # the trunk is bare

    def spots(count: int, outward: float) -> tuple[Floats, Floats]:
        chosen = rng.choice(len(limbs), count, p=lengths / lengths.sum())
        return along(limbs[chosen], 0.15 + 0.85 * rng.random(count) ** (1 / outward))

    count = round(lengths.sum() * 15 * style.leafiness / thinning)
    starts, tangents = spots(count, outward=1.1)
    directions = unit(rng.normal(size=(count, 3)) + 0.6 * tangents + 0.4 * UP)
    # Mostly short spurs with a rosette of leaves, and some long shoots.
    shoot_lengths = np.where(rng.random(count) < 0.4, 0.42, 0.12) * rng.uniform(0.3, 1, count)
    if style.training == "wall":
        shoot_lengths *= 0.6  # pruned back to the wires
    shoots = _paths(rng, starts, directions, shoot_lengths, sag=-0.3)
    shares = np.tile(np.linspace(0.2, 1, LEAVES_PER_SHOOT), count)
    nodes = along(shoots.repeat(LEAVES_PER_SHOOT, axis=0), shares)
    spurs, _ = spots(round(style.apples_per_tree / 1.6 / thinning**0.6), outward=1.8)
    apples = hang_apples(rng, style, spurs)
    leaves = sprout_leaves(rng, style, *nodes, foot, size=thinning**0.5).clear_of(apples)
    return Tree(limbs, style.girth * radii, shoots, leaves, apples)


def along(paths: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The point and direction at a share of the way along each path."""
    position = shares * (paths.shape[1] - 1.001)
    rows = np.arange(len(paths))
    step = position.astype(int)
    start = paths[rows, step]
    segment = paths[rows, step + 1] - start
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
    heading = 2.4 * np.arange(count) + rng.normal(0, 0.5, count)
    pitch = rng.uniform(*rise, count)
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
    count = int(rng.integers(5, 8))
    each = 13  # side branches on a limb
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


def _wall(rng: np.random.Generator, style: Style) -> tuple[Floats, Floats]:
    """A cordon along the lowest wire, from which upright leaders rise with short side shoots."""
    start = np.array([[-style.tree_spacing / 2, 0, rng.uniform(0.3, 0.6)]])
    along_row = np.array([[1.0, 0, 0]])
    cordon = _paths(rng, start, along_row, np.array([style.tree_spacing]), sag=0, wander=0.05)
    count = int(rng.integers(3, 6))
    each = 12  # side shoots on a leader
    starts, _ = along(cordon.repeat(count, axis=0), (np.arange(count) + 0.5) / count)
    heights = style.height * rng.uniform(0.7, 0.95, count)
    leaders = _paths(rng, starts, np.tile(UP, (count, 1)), heights, sag=-1.0, wander=0.025)
    cordon[0, 0, 2] = 0  # it rises from the ground
    starts, _ = along(leaders.repeat(each, axis=0), rng.random(count * each))
    lengths = rng.uniform(0.08, 0.3, count * each)
    shoots = _paths(rng, starts, _fan(rng, count * each, (-0.2, 0.7)), lengths, sag=0.4)
    radii = [
        _taper(rng.uniform(0.015, 0.025, 1), 0.7),
        _taper(rng.uniform(0.009, 0.016, count), 0.4),
        _taper(np.full(count * each, 0.004), 0.5),
    ]
    return np.concatenate([cordon, leaders, shoots]), np.concatenate(radii)


_SHAPES = {"spindle": _spindle, "crown": _open_crown, "wall": _wall}
