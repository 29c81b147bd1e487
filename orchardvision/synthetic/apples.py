"""Apples: how they hang, and their shape and skin."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from orchardvision.geometry.vectors import across, dot, unit
from orchardvision.synthetic.forms import Forms
from orchardvision.synthetic.rows import Rows
from orchardvision.synthetic.style import Style, linear
from orchardvision.synthetic.surfaces import UP, Floats, Material, Surfaces, pair, tubes


@dataclass(frozen=True)
class Apples(Rows):
    """N apples. `axes` point from stem to calyx, and `sunny_sides` to the middle of the blush.

    `serials` name each fruit of an orchard, whatever the view.
    """

    centres: Floats
    axes: Floats
    diameters: Floats
    heights: Floats
    sunny_sides: Floats
    blush_shares: Floats
    spurs: Floats
    forms: Forms
    serials: np.ndarray

    @property
    def stems(self) -> Floats:
        """Where the stalk enters the fruit."""
        return (
            self.centres - self.axes * ((1 - self.forms.cavity_depths) * self.heights)[:, None] / 2
        )

    @property
    def calyxes(self) -> Floats:
        """The bottom of the calyx basin."""
        return (
            self.centres + self.axes * ((1 - self.forms.basin_depths) * self.heights)[:, None] / 2
        )

    def skins(self, style: Style, numbers: np.ndarray, rings: int) -> Surfaces:
        """The fruit, as grids of `rings` from stem to calyx."""
        polar = np.linspace(1e-3, np.pi - 1e-3, rings)[:, None]
        turn = np.linspace(0, 2 * np.pi, rings + 1)
        form = self.forms[:, None, None]
        cavity = np.exp(-((polar / 0.4) ** 2))
        basin = np.exp(-(((np.pi - polar) / form.basin_widths) ** 2))
        # Broad shoulders, and five soft lobes around the calyx.
        girth = np.sin(polar) ** 0.92 * (1 + form.tapers * np.cos(polar))
        lobes = 1 + form.lobes * np.cos(5 * turn) * np.exp(-(((polar - 2.6) / 0.4) ** 2))
        drop = (
            -np.cos(polar) * (1 - form.cavity_depths * cavity - form.basin_depths * basin) * lobes
        )
        drop = drop * (1 + 0.1 * np.sin(2 * polar) ** 2 + form.leans * girth * np.cos(turn))
        girth = girth / girth.max(axis=1, keepdims=True) * lobes
        axes = self.axes[:, None, None]
        radial = self.spokes(turn)
        width, height = self.diameters[:, None, None, None], self.heights[:, None, None, None]
        offsets = (width * girth[..., None] * radial + height * drop[..., None] * axes) / 2

        facing = dot(unit(offsets), self.sunny_sides[:, None, None])
        streaks = 0.07 * np.sin(7 * turn + 900 * width[..., 0]) * np.sin(3 * turn + 2 * polar)
        blush = 0.5 + 1.6 * (self.blush_shares[:, None, None] + facing / 2 - 0.5 + streaks)
        blush = (blush * (1 - 0.8 * cavity - 0.35 * basin)).clip(0, 1)[..., None]
        colours = style.skin_colour ** (1 - blush) * style.blush_colour**blush
        marks = {
            (0.8, 0.8, 0.85): form.blooms,
            (0.4, 0.33, 0.17): cavity**3,
            (0.16, 0.13, 0.09): form.eye_stains * basin**6,
        }
        for colour, mark in marks.items():
            colours += mark.clip(0, 1)[..., None] * (linear(colour) - colours)
        material = Material.STRIPED_SKIN if style.striped else Material.PLAIN_SKIN
        points = self.centres[:, None, None] + offsets
        return Surfaces(material, points, colours, pair(polar / np.pi, turn / (2 * np.pi)), numbers)

    def sepals(self, numbers: np.ndarray) -> Surfaces:
        """What is left of each flower: five ragged points around a dark eye."""
        share = np.linspace(0.02, 1, 4)[:, None]
        turn = np.linspace(0, 2 * np.pi, 21)
        lengths = self.forms.sepal_lengths[:, None, None]
        reach = (
            share
            * lengths
            * (0.7 + 0.3 * np.cos(5 * turn) + 0.15 * np.sin(2 * turn + 1e4 * lengths))
        )
        rise = 0.0006 + reach * (0.9 + 0.4 * np.sin(3e4 * lengths))
        offsets = reach[..., None] * self.spokes(turn) + rise[..., None] * self.axes[:, None, None]
        colours = self.forms.sepal_colours[:, None, None] * (1.6 * share[..., None] ** 1.5).clip(
            max=1
        )
        points = self.calyxes[:, None, None] + offsets
        return Surfaces(Material.BARK, points, colours, pair(share, turn), numbers)

    def spokes(self, turn: Floats) -> Floats:
        """(N, 1, T, 3) directions square to each axis, at T angles."""
        first = across(self.axes, self.sunny_sides)[:, None, None]
        second = np.cross(self.axes[:, None, None], first)
        return np.cos(turn)[:, None] * first + np.sin(turn)[:, None] * second

    def stalks(self) -> Surfaces:
        """The stalks, curving from each cavity to the wood."""
        share = np.linspace(0, 1, 5)[:, None]
        stems = self.stems[:, None]
        bend = stems - 0.028 * self.axes[:, None]
        paths = (1 - share) ** 2 * stems + 2 * share * (1 - share) * bend
        paths += share**2 * self.spurs[:, None]
        return tubes(Material.BARK, paths, 0.0015, linear((0.38, 0.3, 0.17)), sides=4)


def hang_apples(rng: np.random.Generator, style: Style, spurs: Floats) -> Apples:
    """Clusters of one to four apples on (N, 3) spurs. None passes through another."""
    sizes = rng.choice([1, 2, 3, 4], len(spurs), p=(0.45, 0.3, 0.17, 0.08))
    # Neighbours in a cluster push each other sideways, and a few fruit are propped on wood.
    spread = np.where(sizes > 1, 1.0, 0.4).repeat(sizes)
    spurs = spurs.repeat(sizes, axis=0)
    count = len(spurs)
    heading = 2.4 * np.arange(count) + rng.normal(0, 0.3, count)
    outward = np.stack([np.cos(heading), np.sin(heading), np.zeros(count)], axis=1)
    weight = np.where(rng.random((count, 1)) < 0.12, -0.2, 0.9)
    axes = unit(spread[:, None] * outward - weight * UP + rng.normal(0, 0.25, (count, 3)))
    diameters = rng.normal(style.apple_diameter, 0.0055, count).clip(*style.diameter_range)
    heights = diameters * rng.uniform(0.9, 1.04, count)
    centres = spurs + axes * (heights / 2 + rng.uniform(0.012, 0.03, count))[:, None]
    sunny_sides = unit(rng.normal(size=(count, 3)) + 0.5 * UP)
    blush_shares = style.blush_share + rng.normal(0, 0.15, count)
    largest = style.diameter_range[1]
    first, second = KDTree(centres).query_pairs(largest, output_type="ndarray").T
    gaps = np.linalg.norm(centres[first] - centres[second], axis=1)
    free = centres[:, 2] > largest
    free[second[gaps < 0.48 * (diameters[first] + diameters[second])]] = False
    measures = centres, axes, diameters, heights, sunny_sides, blush_shares
    return Apples(*measures, spurs, Forms.typical(count), serials=np.arange(count))[free]
