"""Leaves: how they are held, and their folded, curled shape."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from orchardvision.geometry.vectors import across, unit
from orchardvision.synthetic.apples import Apples
from orchardvision.synthetic.rows import Rows
from orchardvision.synthetic.style import Style, linear
from orchardvision.synthetic.surfaces import UP, Floats, Material, Surfaces, pair


@dataclass(frozen=True)
class Leaves(Rows):
    """N leaves. `bends` is (N, 4): the fold, droop, twist and ripple."""

    bases: Floats
    directions: Floats
    normals: Floats
    lengths: Floats
    widths: Floats
    bends: Floats
    colours: Floats

    @property
    def centres(self) -> Floats:
        return self.bases + self.directions * self.lengths[:, None] / 2

    def clear_of(self, apples: Apples) -> "Leaves":
        """Without those that an apple would have pushed aside as it grew."""
        distance, _ = KDTree(apples.centres).query(self.centres, distance_upper_bound=0.075)
        return self[np.isinf(distance)]

    def surfaces(self, rows: int, columns: int, taper: float) -> Surfaces:
        """The blades, each a grid of `rows` along the midrib and `columns` across."""
        u = (0.5 - 0.5 * np.cos(np.linspace(0, np.pi, rows, dtype=np.float32)))[:, None]
        v = np.linspace(-1, 1, columns, dtype=np.float32)
        outline = np.maximum(np.sin(np.pi * u), 1e-4) ** taper * (1 - 0.4 * u**6)
        fold, droop, twist, ripple = self.bends.T.astype(np.float32)[..., None, None]
        sideways = v * outline * (self.widths / self.lengths / 2).astype(np.float32)[:, None, None]
        lift = fold * (0.5 + np.abs(v)) * np.abs(sideways) + twist * sideways * (2 * u - 1)
        lift = lift - droop * u**2 + ripple * sideways * np.sin(11 * u + 40 * ripple)
        local = np.stack(np.broadcast_arrays(u * (1 - 0.5 * (droop * u) ** 2), sideways, lift), -1)
        frame = np.stack(
            [self.directions, np.cross(self.normals, self.directions), self.normals], 1
        )
        frame = (frame * self.lengths[:, None, None]).astype(np.float32)
        points = local.reshape(len(self), rows * columns, 3) @ frame + self.bases[:, None]
        uv = pair(0.01 + 0.98 * u, 0.5 + 0.49 * v * outline)
        return Surfaces(Material.LEAF, points.reshape(local.shape), self.colours[:, None, None], uv)


def sprout_leaves(
    rng: np.random.Generator, style: Style, nodes: Floats, shoots: Floats, foot: Floats, size: float
) -> Leaves:
    """A leaf at each (N, 3) node of a shoot with that direction, turned toward the light."""
    count = len(nodes)
    outward = unit((nodes - foot) * (1, 1, 0))
    radial = across(shoots, rng.normal(size=(count, 3)))
    droop = rng.uniform(0, 0.9, (count, 1)) + style.leaf_droop
    directions = unit(radial + 0.45 * shoots + 0.2 * outward - droop * UP)
    normals = across(directions, UP + 0.8 * outward + rng.normal(0, 0.55, (count, 3)))
    lengths = size * style.leaf_length * rng.triangular(0.45, 1.0, 1.35, count)
    bends = rng.normal((0.42, 0.18, 0, 0), (0.25, 0.17, 0.35, 0.13), (count, 4)) * style.leaf_curl
    colours = style.leaf_colour * np.exp(rng.normal(0, 0.2, (count, 1)))
    colours *= np.exp(rng.normal(0, 0.14, (count, 1)) * (1, 0.45, -0.7))  # young yellow, old blue
    health = rng.random(count)
    colours[health < 0.006] = linear((0.62, 0.52, 0.22))
    dead = health > 1 - style.dead_share
    colours[dead] = linear((0.45, 0.27, 0.15))
    bends[dead] *= 2.5
    widths = lengths * style.leaf_width * rng.uniform(0.8, 1.15, count)
    return Leaves(nodes + 0.016 * radial, directions, normals, lengths, widths, bends, colours)
