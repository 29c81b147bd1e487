"""Metric depth for one photo."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal, cast

import numpy as np
from PIL import Image

from orchardvision.geometry.camera import Camera
from orchardvision.io.depth import Provenance, load_depth, read_provenance, write_depth
from orchardvision.io.errors import InputError
from orchardvision.io.files import PathLike
from orchardvision.io.images import RGB, HasArray
from orchardvision.io.ply import write_ply
from orchardvision.results.base import Result
from orchardvision.results.draw import draw_depth

DepthSource = Literal["sensor", "stereo", "monocular"]


@dataclass(frozen=True, eq=False, repr=False)
class DepthMap(Result):
    """Distance along the optical axis.

    Attributes:
        meters: (H, W) float32 in the upright photo's pixels; NaN where unknown.
        scale_assumed: The focal length was guessed, so all values may be off by one factor.
        camera: The camera, if it is known.
        image: The photo, which colours a point cloud.
        source: "sensor", "stereo" or "monocular".
        errors_m: For monocular depth, (H, W) bounds that nine in ten errors should keep within.
            Infinite for the sky and all else that is out of the model's reach.
    """

    meters: np.ndarray
    scale_assumed: bool = False
    camera: Camera | None = None
    image: RGB | None = None
    source: DepthSource = "sensor"
    errors_m: np.ndarray | None = None

    @property
    def known(self) -> np.ndarray:
        """(H, W) whether each pixel has a depth that is neither a hole nor out of reach."""
        known = np.isfinite(self.meters)
        return known if self.errors_m is None else known & np.isfinite(self.errors_m)

    @classmethod
    def of(cls, depth: DepthLike, depth_scale: float | None = None) -> DepthMap:
        """A map with NaN holes, from another, a file, or a sensor's array or tensor.

        A file of an estimate keeps its `source`, `errors_m`, `scale_assumed` and `camera`.
        """
        if isinstance(depth, DepthMap):
            return replace(depth, meters=load_depth(depth.meters))
        meters = load_depth(depth, depth_scale)
        saved = read_provenance(depth) if isinstance(depth, str | os.PathLike) else None
        if saved is None:
            return cls(meters)
        camera = Camera(**saved.camera) if saved.camera else None
        source = cast(DepthSource, saved.source)
        return cls(meters, saved.scale_assumed, camera, source=source, errors_m=saved.errors_m)

    def __repr__(self) -> str:
        height, width = self.meters.shape
        note = ", scale assumed" if self.scale_assumed else ""
        known = self.meters[self.known]
        median = np.median(known) if len(known) else np.nan
        return f"DepthMap({width}x{height}, median {median:.2f} m{note})"

    def plot(self) -> Image.Image:
        """A colour picture of the `known` pixels, with a scale bar."""
        shown = np.where(self.known, self.meters, np.nan)
        return draw_depth(shown, "m (assumed)" if self.scale_assumed else "m")

    def save(self, path: PathLike) -> Path:
        """Writes `.png` as 16-bit millimetres, or `.npy`, `.tiff` or `.pfm` as float metres.

        `.ply` is a coloured point cloud of the `known` pixels, in the optical frame. For the colour
        picture, use `plot().save(path)`. An estimate's file says that it is one; see `of`.
        """
        meters = self.meters
        if Path(path).suffix.lower() != ".ply":
            return write_depth(path, meters, self.provenance)
        if self.camera is None or self.scale_assumed:
            raise InputError(f"{path}: a point cloud needs depth that was made with a camera")
        known = self.known
        colours = np.full(3, 200) if self.image is None else self.image[known]
        return write_ply(path, self.camera.unproject(meters)[known], colours)

    @property
    def provenance(self) -> Provenance | None:
        """What its file says of how it was made. A sensor's says nothing."""
        if self.source == "sensor" and self.errors_m is None and not self.scale_assumed:
            return None
        camera = asdict(self.camera) if self.camera else None
        return Provenance(self.source, bool(self.scale_assumed), camera, self.errors_m)


DepthLike = DepthMap | HasArray | PathLike
"""A depth map, its file, or a sensor's array or tensor."""
