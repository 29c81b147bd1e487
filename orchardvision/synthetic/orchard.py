"""Planting rows of trees, and meshing what a view can see of them."""

from collections.abc import Callable, Iterator

import numpy as np

from orchardvision.synthetic.apples import Apples
from orchardvision.synthetic.leaves import Leaves
from orchardvision.synthetic.style import Style, linear
from orchardvision.synthetic.surfaces import UP, Floats, Material, Mesh, Surfaces, pair, tubes
from orchardvision.synthetic.trees import Tree, grow_tree
from orchardvision.synthetic.view import View

ROW_THINNING = (1, 2, 7, 16)
HALF_ROW_M = 20.0
SHADOW_MARGIN_M = 0.7
"""Things this far outside the picture are kept for the shade that they cast into it."""
LENS_CLEARANCE_M = 0.25

# The fineness of a grid, by the least size in pixels that it is used from.
_LEAF_GRIDS = ((70, (13, 7)), (28, (8, 5)), (11, (5, 3)), (0, (3, 2)))
_APPLE_RINGS = ((60, 38), (26, 21), (14, 13), (8, 7), (0, 5))


def build_orchard(
    seed: int, style: Style, view: View, vary: Callable[[Apples], Apples] | None = None
) -> tuple[Mesh, Apples]:
    """The mesh, and its apples as `vary` leaves them. The first has the number 1."""
    trees = list(_plant(seed, style, view))
    leaves = Leaves.join([tree.leaves for tree in trees])
    apples = Apples.join([tree.apples for tree in trees])
    apples = apples[view.sees(apples.centres, 0.3) & _clear(view, apples.centres)]
    apples = vary(apples) if vary else apples
    rng = np.random.default_rng([seed, 0])
    parts = [
        *_leaf_surfaces(leaves, view),
        *_apple_surfaces(apples, style, view),
        *_wood(trees, style, view),
        *(_trellis(rng, style) if style.trellised else ()),
        _ground(np.random.default_rng([seed, 1]), style),
    ]
    return Mesh.join([part for part in parts if len(part.points)]), apples


def _plant(seed: int, style: Style, view: View) -> Iterator[Tree]:
    """Each tree has a seed of its own, so it is the same tree from every view."""
    half = int(HALF_ROW_M / style.tree_spacing)
    for row, thinning in enumerate(ROW_THINNING):
        for place in range(-half, half + 1):
            foot = np.array([(place + 0.37 * row) * style.tree_spacing, row * style.row_spacing, 0])
            if (
                row == place == 0
                or view.sees(foot + UP * [[0.5], [1.5], [2.5]], 1.3 * style.reach).any()
            ):
                rng = np.random.default_rng([seed, 2 + row, place + half])
                if row == place == 0 or rng.random() > 0.05:  # now and then a tree is missing
                    yield grow_tree(rng, style, foot, thinning)


def _clear(view: View, points: Floats) -> np.ndarray:
    return np.linalg.norm(points - view.position, axis=-1) > LENS_CLEARANCE_M


def _leaf_surfaces(leaves: Leaves, view: View) -> Iterator[Surfaces]:
    centres = leaves.centres
    pending = view.sees(centres, SHADOW_MARGIN_M) & _clear(view, centres)
    sizes = leaves.lengths * view.pixels_per_metre(centres) * view.sees(centres, 0.15)
    sizes[centres[:, 1] > 2.5] /= 2  # the rows behind are many leaves for few pixels
    for least, grid in _LEAF_GRIDS:
        yield leaves[pending & (sizes >= least)].surfaces(*grid)
        pending &= sizes < least


def _apple_surfaces(apples: Apples, style: Style, view: View) -> Iterator[Surfaces]:
    sizes = apples.diameters * view.pixels_per_metre(apples.centres)
    sizes *= view.sees(apples.centres, 0.08)
    yield apples[sizes > 16].stalks()
    crowned = np.flatnonzero((sizes > 16) & (apples.forms.sepal_lengths > 0))
    yield apples[crowned].sepals(crowned + 1)
    pending = np.ones(len(apples), bool)
    for least, rings in _APPLE_RINGS:
        chosen = np.flatnonzero(pending & (sizes >= least))
        yield apples[chosen].skins(style, chosen + 1, rings)
        pending &= sizes < least


def _wood(trees: list[Tree], style: Style, view: View) -> Iterator[Surfaces]:
    limbs = np.concatenate([tree.limbs for tree in trees])
    radii = np.concatenate([tree.limb_radii for tree in trees])
    widths = 2 * radii[:, 0] * view.pixels_per_metre(limbs[:, 3]) * _clear(view, limbs).all(axis=1)
    for chosen, sides in ((widths > 5, 10), ((widths > 1) & (widths <= 5), 4)):
        yield tubes(Material.BARK, limbs[chosen], radii[chosen], style.bark_colour, sides)
    shoots = np.concatenate([tree.shoots[:, ::2] for tree in trees])
    near = (view.pixels_per_metre(shoots[:, 1]) > 130) & _clear(view, shoots).all(axis=1)
    shoots = shoots[near & view.sees(shoots[:, 1], 0.3)]
    colour = style.bark_colour * (0.7, 0.55, 0.45)
    yield tubes(Material.BARK, shoots, np.linspace(0.003, 0.0016, 4), colour, sides=4)


def _trellis(rng: np.random.Generator, style: Style) -> Iterator[Surfaces]:
    """Posts, wires and a drip line along every row."""
    spacing, radius = rng.uniform(3, 7), rng.uniform(0.025, 0.06)
    posts = np.arange(-HALF_ROW_M, HALF_ROW_M, spacing) + rng.uniform(0, spacing)
    rows = np.arange(len(ROW_THINNING)) * style.row_spacing + 0.06
    heights = np.linspace(0, style.height + 0.3, 12)
    paths = np.stack(np.meshgrid(posts, rows, heights, indexing="ij"), -1).reshape(-1, 12, 3)
    yield tubes(Material.POST, paths, radius, style.post_colour, sides=int(rng.choice([4, 12, 12])))
    levels = np.arange(rng.uniform(0.3, 0.6), style.height, rng.uniform(0.45, 0.7))
    y, z, x = np.meshgrid(rows, levels, np.linspace(-HALF_ROW_M, HALF_ROW_M, 60), indexing="ij")
    wires = np.stack([x, y, z - 0.012 * np.abs(np.sin(np.pi * x / spacing))], axis=-1)
    yield tubes(Material.POST, wires[:, 0], 0.008, (0.015,) * 3, sides=5)
    yield tubes(Material.POST, wires[:, 1:].reshape(-1, 60, 3), 0.0015, (0.3,) * 3, sides=3)


def _ground(rng: np.random.Generator, style: Style) -> Surfaces:
    """Bare strips under the rows, with grass between them."""
    spread = 55 * np.sinh(np.linspace(-4, 4, 80)) / np.sinh(4)  # finest near the origin
    x, y = np.meshgrid(spread, spread + 1, indexing="ij")
    from_row = np.abs(np.sin(np.pi * y / style.row_spacing))
    grass = 3 * (from_row + 2 * style.grass_share - 1.5 + rng.normal(0, 0.25, x.shape))
    grass = grass.clip(0, 1)[..., None]
    colours = grass * style.grass_colour + (1 - grass) * style.soil_colour
    colours[rng.random(x.shape) < 0.08] = linear((0.62, 0.56, 0.38))  # straw
    points = np.stack([x, y, rng.normal(0, 0.008, x.shape)], axis=-1)
    return Surfaces(Material.GROUND, points[None], colours, pair(x, y) / 1.7)
