"""The shape of an apple, and the look of its calyx."""

from dataclasses import dataclass

import numpy as np

from orchardvision.synthetic.rows import Rows
from orchardvision.synthetic.style import linear
from orchardvision.synthetic.surfaces import Floats

# For each measure: a typical apple's, and the range over all varieties.
_MEASURES = {
    "cavity_depths": (0.38, 0.15, 0.45),
    "basin_depths": (0.3, 0.03, 0.36),
    "basin_widths": (0.34, 0.2, 0.48),
    "tapers": (0.11, -0.02, 0.27),
    "lobes": (0.035, 0.0, 0.06),
    "leans": (0.0, -0.08, 0.08),
    "eye_stains": (1.6, 0.0, 1.8),
    "sepal_lengths": (0.0, 0.002, 0.0075),
    "blooms": (0.0, -0.2, 0.3),
}
_SEPAL_COLOURS = linear(
    np.array([(0.14, 0.11, 0.08), (0.35, 0.27, 0.17), (0.36, 0.42, 0.27), (0.75, 0.68, 0.55)])
)


@dataclass(frozen=True)
class Forms(Rows):
    """The (N,) measures of N apples.

    Attributes:
        cavity_depths: How far the stem's hollow sinks, as a share of half the height.
        basin_depths: The same for the calyx's.
        basin_widths: In radians from the axis.
        tapers: How much wider the shoulders are than the other end.
        lobes: The height of the five bumps around the calyx.
        leans: How lopsided the fruit is.
        eye_stains: How dark the skin is at the bottom of the basin.
        sepal_lengths: Metres; 0 for none.
        blooms: The share of the skin's colour that a pale wax hides, if above 0.
        sepal_colours: (N, 3) linear RGB.
    """

    cavity_depths: Floats
    basin_depths: Floats
    basin_widths: Floats
    tapers: Floats
    lobes: Floats
    leans: Floats
    eye_stains: Floats
    sepal_lengths: Floats
    blooms: Floats
    sepal_colours: Floats

    @classmethod
    def typical(cls, count: int) -> "Forms":
        """The one form that whole frames use."""
        measures = {name: np.full(count, usual) for name, (usual, _, _) in _MEASURES.items()}
        return cls(**measures, sepal_colours=np.zeros((count, 3)))

    @classmethod
    def draw(cls, rng: np.random.Generator, count: int) -> "Forms":
        """Apples of any variety and ripeness."""
        measures = {
            name: rng.uniform(low, high, count) for name, (_, low, high) in _MEASURES.items()
        }
        colours = rng.choice(_SEPAL_COLOURS, count) * rng.uniform(0.7, 1.3, (count, 3))
        return cls(**measures, sepal_colours=colours)
