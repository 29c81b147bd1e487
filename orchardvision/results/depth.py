"""Metric depth for one photo."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from PIL import Image
from torch import Tensor

from orchardvision.draw import draw_depth
from orchardvision.io.depth import write_depth
from orchardvision.io.files import PathLike
from orchardvision.results.picture import Plottable


@dataclass(frozen=True, eq=False, repr=False)
class DepthMap(Plottable):
    """Distance along the optical axis.

    Attributes:
        meters: (H, W) float32 in the upright photo's pixels; NaN where unknown.
        scale_assumed: The focal length was guessed, so all values may be off by one factor.
    """

    meters: Tensor
    scale_assumed: bool = False

    def __repr__(self) -> str:
        height, width = self.meters.shape
        note = ", scale assumed" if self.scale_assumed else ""
        return f"DepthMap({width}x{height}, median {self.meters.nanmedian():.2f} m{note})"

    def plot(self) -> Image.Image:
        """A colour picture with a scale bar."""
        return draw_depth(self.meters.numpy(), "m (assumed)" if self.scale_assumed else "m")

    def save(self, path: PathLike) -> Path:
        """Writes `.png` as 16-bit millimetres, or `.npy`, `.tiff` or `.pfm` as float metres.

        For the colour picture, use `plot().save(path)`.
        """
        return write_depth(path, self.meters.numpy())
