"""Planting rows of trees, and meshing what a view can see of them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from orchardvision.synthetic.apples import Apples
from orchardvision.synthetic.clutter import hang_clutter, paper_bags
from orchardvision.synthetic.ground import ground, lawn
from orchardvision.synthetic.leaves import Leaves
from orchardvision.synthetic.style import Style
from orchardvision.synthetic.surfaces import UP, Floats, Material, Mesh, Surfaces, tubes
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
    planted = dict(_plant(seed, style, view))
    trees = list(planted.values())
    leaves = Leaves.join([tree.leaves for tree in trees])
    apples = Apples.join([_numbered(tree.apples, *key) for key, tree in planted.items()])
    apples = apples[view.sees(apples.centres, 0.3) & _clear(view, apples.centres)]
    if vary:
        apples = vary(apples)

    parts = list(_leaf_surfaces(leaves, style, view))
    if style.bag_colour is None:
        parts += _apple_surfaces(apples, style, view)
    else:
        parts.append(paper_bags(apples, style.bag_colour))
    parts += _wood(trees, style, view)
    if style.trellised:
        parts += _trellis(np.random.default_rng([seed, 0]), style)
    parts.append(ground(np.random.default_rng([seed, 1]), style))
    if style.lawn_height:
        parts += lawn(seed, style, view)
    for (row, place), tree in planted.items():
        if row == 0:
            parts += hang_clutter(np.random.default_rng([seed, 9, place]), tree, style.clutter)
    return Mesh.join([part for part in parts if len(part.points)]), apples


def _plant(seed: int, style: Style, view: View) -> Iterator[tuple[tuple[int, int], Tree]]:
    """The trees by row and place. Each has a seed of its own, so every view finds it the same."""
    middle = int(HALF_ROW_M / style.tree_spacing)
    for row, thinning in enumerate(ROW_THINNING):
        for place in range(2 * middle + 1):
            x = (place - middle + 0.37 * row) * style.tree_spacing
            foot = np.array([x, row * style.row_spacing, 0])
            is_subject = row == 0 and place == middle
            if is_subject or view.sees(foot + UP * [[0.5], [1.5], [2.5]], 1.3 * style.reach).any():
                rng = np.random.default_rng([seed, 2 + row, place])
                if is_subject or rng.random() > 0.05:  # now and then a tree is missing
                    yield (row, place), grow_tree(rng, style, foot, thinning)


def _numbered(apples: Apples, row: int, place: int) -> Apples:
    """One tree's apples, with serials that no other tree has."""
    return replace(apples, serials=1_000_000 * row + 1000 * place + apples.serials)


def _clear(view: View, points: Floats) -> np.ndarray:
    return np.linalg.norm(points - view.position, axis=-1) > LENS_CLEARANCE_M


def _leaf_surfaces(leaves: Leaves, style: Style, view: View) -> Iterator[Surfaces]:
    centres = leaves.centres
    pending = view.sees(centres, SHADOW_MARGIN_M) & _clear(view, centres)
    sizes = leaves.lengths * view.pixels_per_metre(centres)
    sizes[~view.sees(centres, 0.15)] = 0
    sizes[centres[:, 1] > 2.5] /= 2  # the rows behind are many leaves for few pixels
    for least, grid in _LEAF_GRIDS:
        yield leaves[pending & (sizes >= least)].surfaces(*grid, style.leaf_taper)
        pending &= sizes < least


def _apple_surfaces(apples: Apples, style: Style, view: View) -> Iterator[Surfaces]:
    sizes = apples.diameters * view.pixels_per_metre(apples.centres)
    sizes[~view.sees(apples.centres, 0.08)] = 0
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
    widths = 2 * radii[:, 0] * view.pixels_per_metre(limbs[:, 3])
    widths[~_clear(view, limbs).all(axis=1)] = 0
    for chosen, sides in ((widths > 5, 10), ((widths > 1) & (widths <= 5), 4)):
        yield tubes(Material.BARK, limbs[chosen], radii[chosen], style.bark_colour, sides)
    shoots = np.concatenate([tree.shoots[:, ::2] for tree in trees])
    near = (view.pixels_per_metre(shoots[:, 1]) > 130) & _clear(view, shoots).all(axis=1)
    shoots = shoots[near & view.sees(shoots[:, 1], 0.3)]
    colour = style.bark_colour * (0.7, 0.55, 0.45)
    yield tubes(Material.BARK, shoots, np.linspace(0.003, 0.0016, 4), colour, sides=4)


def _trellis(rng: np.random.Generator, style: Style) -> Iterator[Surfaces]:
    """Posts, wires and a drip line along every row."""
    spacing = rng.uniform(3, 7)
    radius = rng.uniform(0.025, 0.06)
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
