"""The fruit of a stretch of row, each once."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from PIL import Image

from orchardvision.geometry.vectors import fibonacci_sphere
from orchardvision.io.files import PathLike
from orchardvision.io.ply import write_ply
from orchardvision.results.base import FruitTable, cells
from orchardvision.results.row_picture import draw_row

UNSIZED_DIAMETER_M = 0.04
"""How wide a fruit without a size is drawn."""
_GREEN, _RED, _GREY = np.array([(140, 190, 60), (205, 40, 45), (150, 150, 150)])


@dataclass(frozen=True, eq=False, repr=False)
class Row(FruitTable):
    """N fruit as parallel arrays, in the world frame. Index it like an array.

    The measurements and their bounds are those of `Fruits`, fused over all views.

    Attributes:
        ids: (N,) as `FruitMap.add` gave them.
        centers_m: (N, 3).
        along_m: (N,) the way along the row from the map's leftmost fruit.
        diameters_m: (N,) NaN if no view gave a size.
        axes: (N, 3).
        center_errors_m: (N,) relative to the poses, whose own error is not known.
        diameter_errors_m: (N,).
        axis_errors_deg: (N,).
        red_shares: (N,).
        visible_shares: (N,) in the best view.
        views: (N,) the frames in which each was found.
        frames: (N,) the one that shows most of each, counted from 0.
        names: Each fruit's class.
        directions: (3, 3) rows: along the row, away from the camera, and up.
        density_kg_m3: What the masses assume.
        count_factor: Fruit on the trees per fruit seen. It is 1 without a hand count.
    """

    ids: np.ndarray
    centers_m: np.ndarray
    along_m: np.ndarray
    diameters_m: np.ndarray
    axes: np.ndarray
    center_errors_m: np.ndarray
    diameter_errors_m: np.ndarray
    axis_errors_deg: np.ndarray
    red_shares: np.ndarray
    visible_shares: np.ndarray
    views: np.ndarray
    frames: np.ndarray
    names: tuple[str, ...]
    directions: np.ndarray
    density_kg_m3: float
    count_factor: float

    of_the_frame = ("directions", "density_kg_m3", "count_factor")
    columns: ClassVar[list[str]] = [
        *("fruit", "class", "x_m", "y_m", "z_m", "diameter_m", "axis_x", "axis_y", "axis_z"),
        *("center_error_m", "diameter_error_m", "axis_error_deg", "red_share", "visible_share"),
        *("along_m", "mass_kg", "views"),
    ]

    def __repr__(self) -> str:
        return f"Row({len(self)} fruit over {self.length_m:.1f} m)"

    @property
    def length_m(self) -> float:
        """From the map's first fruit to the last of these."""
        return float(self.along_m.max(initial=0))

    @property
    def masses_kg(self) -> np.ndarray:
        """(N,) as spheres of `density_kg_m3`; NaN without a size."""
        return self.density_kg_m3 * np.pi / 6 * self.diameters_m**3

    def per_metre(self) -> dict[str, np.ndarray]:
        """Columns with a row per metre: `from_m`, `seen`, and the estimated `count` and `mass_kg`.

        A fruit without a size weighs as much as the others do on average.
        """
        metres = self.along_m.astype(int)
        is_sized = np.isfinite(self.masses_kg)
        usual = self.masses_kg[is_sized].mean() if is_sized.any() else np.nan
        seen = np.bincount(metres)
        masses = np.bincount(metres, np.where(is_sized, self.masses_kg, usual))
        return {
            "from_m": np.arange(len(seen)),
            "seen": seen,
            "count": self.count_factor * seen,
            "mass_kg": self.count_factor * masses,
        }

    def rows(self) -> list[list[Any]]:
        parts = [self.centers_m, self.diameters_m, self.axes, self.center_errors_m]
        parts += [self.diameter_errors_m, self.axis_errors_deg, self.red_shares]
        parts += [self.visible_shares, self.along_m, self.masses_kg]
        measures = cells(np.column_stack(parts))
        rows = zip(self.ids.tolist(), self.names, measures, self.views.tolist(), strict=True)
        return [[number, name, *values, views] for number, name, values, views in rows]

    def plot(self) -> Image.Image:
        """The row from the side, to scale, with each fruit in its colour; grey without a size."""
        places = np.c_[self.along_m, self.centers_m @ self.directions[1:].T]
        title = f"{len(self)} fruit seen over {self.length_m:.1f} m"
        return draw_row(places, self._shown_diameters, self._colours, title)

    def save(self, path: PathLike) -> Path:
        """Writes `.csv` or `.jsonl` rows, a `.ply` of the spheres, or else the picture."""
        if Path(path).suffix.lower() != ".ply":
            return super().save(path)
        sphere = fibonacci_sphere(200)
        points = self.centers_m[:, None] + self._shown_diameters[:, None, None] / 2 * sphere
        return write_ply(path, points.reshape(-1, 3), self._colours.repeat(len(sphere), axis=0))

    @property
    def _shown_diameters(self) -> np.ndarray:
        return np.nan_to_num(self.diameters_m, nan=UNSIZED_DIAMETER_M)

    @property
    def _colours(self) -> np.ndarray:
        colours = _GREEN + np.nan_to_num(self.red_shares)[:, None] * (_RED - _GREEN)
        return np.where(np.isnan(self.diameters_m)[:, None], _GREY, colours).astype(np.uint8)
