"""What varies from one orchard to the next."""

from colorsys import hsv_to_rgb
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from orchardvision.synthetic.surfaces import Floats

# The skin's ground colour and its blush in sRGB, and the range of the share that blushes.
_VARIETIES = {
    "red": ((0.75, 0.55, 0.25), (0.74, 0.12, 0.17), (0.85, 1.3)),
    "dark red": ((0.55, 0.3, 0.18), (0.55, 0.1, 0.17), (1.0, 1.4)),
    "pink": ((0.78, 0.76, 0.45), (0.78, 0.33, 0.36), (0.5, 1.0)),
    "striped": ((0.8, 0.72, 0.35), (0.74, 0.2, 0.18), (0.55, 1.0)),
    "yellow": ((0.82, 0.78, 0.38), (0.85, 0.5, 0.3), (-0.1, 0.3)),
    "green": ((0.62, 0.72, 0.38), (0.65, 0.4, 0.32), (-0.2, 0.3)),
}


def linear(srgb: tuple[float, ...] | Floats) -> Floats:
    """Reflectance from a colour as a screen shows it."""
    return np.asarray(srgb) ** 2.2


def random_colour(
    rng: np.random.Generator, low: tuple[float, ...], high: tuple[float, ...]
) -> Floats:
    """Reflectance between two hues, saturations and values."""
    return linear(hsv_to_rgb(*rng.uniform(low, high)))


@dataclass(frozen=True)
class Style:
    """One orchard's habit and colours. Lengths are metres and colours linear RGB.

    Attributes:
        training: The trees' shape: a trellised "spindle" or "wall", or a free "crown".
        flatness: The factor on a tree's extent across its row.
        girth: The factor on the thickness of trunks and limbs.
        leaf_width: As a share of the length.
        leaf_droop: How much further than an apple's the leaves hang down.
        leaf_taper: From 0.62 for an oval leaf up to 1 for a pointed one.
        dead_share: Of the leaves.
        diameter_range: What any one fruit stays within.
        lawn_height: Of the blades of grass; 0 for flat ground.
        clutter: Balls, tags and tapes per tree.
        bag_colour: Of the paper bags around the fruit, if it is bagged.
    """

    training: Literal["spindle", "wall", "crown"]
    height: float
    reach: float
    tree_spacing: float
    row_spacing: float
    leafiness: float
    leaf_length: float
    leaf_width: float
    leaf_curl: float
    leaf_colour: Floats
    bark_colour: Floats
    post_colour: Floats
    soil_colour: Floats
    grass_colour: Floats
    grass_share: float
    apples_per_tree: int
    apple_diameter: float
    striped: bool
    skin_colour: Floats
    blush_colour: Floats
    blush_share: float
    flatness: float = 1.0
    girth: float = 1.0
    leaf_droop: float = 0.0
    leaf_taper: float = 0.62
    dead_share: float = 0.0
    diameter_range: tuple[float, float] = (0.055, 0.090)
    lawn_height: float = 0.0
    clutter: float = 0.0
    bag_colour: Floats | None = None

    @property
    def trellised(self) -> bool:
        """Whether the rows have posts and wires."""
        return self.training != "crown"

    @property
    def canopy_face(self) -> float:
        """The y at which the near row's foliage begins."""
        return -0.6 * self.reach * self.flatness

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Style":
        """A random apple orchard at harvest."""
        between = rng.uniform
        colour = partial(random_colour, rng)
        trellised = rng.random() < 0.7
        variety = str(rng.choice(list(_VARIETIES), p=(0.27, 0.08, 0.2, 0.18, 0.11, 0.16)))
        skin, blush, share = _VARIETIES[variety]
        reach = between(0.45, 0.8) if trellised else between(0.9, 1.3)
        return cls(
            training="spindle" if trellised else "crown",
            height=between(2.5, 3.5),
            reach=reach,
            tree_spacing=reach * between(1.2, 1.9),
            row_spacing=between(3.0, 4.0) + (0 if trellised else 1),
            leafiness=between(0.8, 1.7),
            leaf_length=between(0.072, 0.092),
            leaf_width=between(0.48, 0.72),
            leaf_curl=between(0.6, 1.5),
            leaf_colour=colour((0.2, 0.2, 0.35), (0.31, 0.48, 0.48)),
            bark_colour=colour((0.04, 0.12, 0.35), (0.11, 0.45, 0.62)),
            post_colour=colour((0.04, 0.0, 0.4), (0.11, 0.4, 0.75)),
            soil_colour=colour((0.05, 0.2, 0.4), (0.11, 0.42, 0.72)),
            grass_colour=colour((0.15, 0.35, 0.42), (0.26, 0.65, 0.6)),
            grass_share=between(0.0, 1.2),
            apples_per_tree=round(between(40, 150) * (1 if trellised else 2.2)),
            apple_diameter=between(0.065, 0.079),
            striped=variety == "striped",
            skin_colour=linear(skin) * between(0.85, 1.1, 3),
            blush_colour=linear(blush) * between(0.8, 1.2, 3),
            blush_share=between(*share),
        )
