"""The camera: a pinhole with lens distortion."""

from __future__ import annotations

import math
from dataclasses import MISSING, asdict, dataclass, fields, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from orchardvision.geometry import lens
from orchardvision.io.arrays import to_numbers, to_numpy
from orchardvision.io.calibration import read_calibration
from orchardvision.io.calibration.sizes import Size, check_unnamed_size, off_centre, size_text
from orchardvision.io.errors import InputError, reading
from orchardvision.io.exif import exif_focal
from orchardvision.io.files import PathLike, existing, write_json
from orchardvision.io.images import ImageLike

MIN_BASELINE_M = 0.001
MAX_BASELINE_M = 1.5
MAX_STRETCH = 4  # of fx against fy; squeezing a wide photo into a square gives about 2
MAX_OFF_CENTRE = 0.45  # as a share of the image, whose edge is at 0.5


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels, for upright images of `width` x `height`.

    Attributes:
        fx: The horizontal focal length.
        fy: The vertical focal length.
        cx: The principal point's column; the centre of the first pixel is 0, as in OpenCV.
        cy: The principal point's row.
        depth_scale: Metres per unit in this camera's integer depth files.
        baseline: Metres to the right camera of a rectified pair, of which this is the left.
        doffs: The right camera's `cx` less this one's. Depth is fx baseline / (disparity + doffs).
        distortion: OpenCV's 14 coefficients (k1, k2, p1, p2, k3 and so on), or the first of them.

    Raises:
        ValueError: No camera has these numbers. The message names the likely mistake.

    Example:
        ```python
        camera = Camera(1280, 720, fx=910, fy=910, cx=639.5, cy=359.5, depth_scale=0.001)
        points = camera.unproject(depth.meters)
        ```
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    depth_scale: float | None = None
    baseline: float | None = None
    doffs: float = 0.0
    distortion: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        coefficients = np.trim_zeros(to_numbers(self.distortion, "distortion").ravel(), "b")
        if len(coefficients) > lens.MAX_COEFFICIENTS or not np.isfinite(coefficients).all():
            raise InputError("distortion is up to 14 numbers in OpenCV's order: k1, k2, p1, p2, k3")
        object.__setattr__(self, "distortion", tuple(coefficients.tolist()))
        for name, value in asdict(self).items():
            if name == "distortion" or (name in ("depth_scale", "baseline") and value is None):
                continue
            if not isinstance(value, Real) or not math.isfinite(value):
                raise InputError(f"{name} must be a number, not {value!r}")
            # Plain numbers, so that NumPy's do not stop `save`.
            plain = round(float(value)) if name in ("width", "height") else float(value)
            if name not in ("cx", "cy", "doffs") and plain <= 0:
                raise InputError(f"{name} must be above 0, not {value}")
            object.__setattr__(self, name, plain)
        self._check_possible()

    def _check_possible(self) -> None:
        """Refuses numbers in another unit, for another image size, or never filled in."""
        if self.focal < max(self.width, self.height) / 20:
            raise InputError(f"fx and fy are in pixels, but {self.fx:g} looks like millimetres")
        if off_centre(self.cx, self.cy, (self.width, self.height)) > MAX_OFF_CENTRE:
            raise InputError(
                f"the principal point (cx {self.cx:g}, cy {self.cy:g}) is at or past the edge of a "
                f"{self.width}x{self.height} image; it is in pixels from the top left corner, "
                f"so near ({self.width / 2:g}, {self.height / 2:g}) if the camera is for this size"
            )
        if self.baseline is not None and self.baseline > MAX_BASELINE_M:
            raise InputError(
                f"baseline is in metres, but {self.baseline:g} looks like "
                "millimetres or centimetres"
            )
        if self.baseline is not None and self.baseline < MIN_BASELINE_M:
            raise InputError(f"baseline is in metres, but {self.baseline:g} is under a millimetre")

    @classmethod
    def centred(cls, width: int, height: int, focal: float) -> Camera:
        """A camera with square pixels whose axis meets the middle of the image."""
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @classmethod
    def from_file(cls, path: PathLike, **given: Any) -> Camera:
        """Reads our JSON, or the calibration file of a camera's maker or a calibration tool.

        Args:
            path: The file. Of several sensors in it, the colour camera is read.
            **given: Fields that add to the file's or replace them. `width` and `height` choose
                among its modes, and never replace a size that it names. With a `baseline`, a file
                that holds both the raw and the rectified camera gives the rectified one.

        Raises:
            ValueError: The file holds no usable camera, or none of that size.
        """
        if unknown := sorted(given.keys() - {field.name for field in fields(cls)}):
            raise TypeError(f"a camera has no {unknown[0]}")
        size = (given["width"], given["height"]) if {"width", "height"} <= given.keys() else None
        camera = cls._read(path, given, size, is_size_stated=True)
        if size and size != (camera.width, camera.height):
            raise InputError(
                f"{path}: is for {camera.width}x{camera.height}, not {size_text(size)}; "
                "if the photos were only resized, read it without a size and use camera.resized"
            )
        return camera

    @classmethod
    def _read(
        cls, path: PathLike, given: dict[str, Any], size: Size | None, is_size_stated: bool
    ) -> Camera:
        stored = read_calibration(existing(path), size, is_pair=given.get("baseline") is not None)
        with reading(path):
            return stored_camera(stored, given, is_size_stated)

    def save(self, path: PathLike) -> None:
        """Writes the JSON that `from_file` reads."""
        write_json(Path(path), asdict(self))

    @property
    def focal(self) -> float:
        """The one focal length that fixes an object's apparent area."""
        return math.sqrt(self.fx * self.fy)

    def project(self, points: np.ndarray) -> np.ndarray:
        """The (..., 2) column and row of (..., 3) points in the optical frame."""
        shown = lens.distort(points[..., :2] / points[..., 2:], self.distortion)
        return shown * (self.fx, self.fy) + (self.cx, self.cy)

    def shows(self, points: np.ndarray) -> np.ndarray:
        """(N,) whether each of (N, 3) points in the optical frame lies in the picture."""
        is_shown, _, _ = self.pixels_of(points)
        return is_shown

    def pixels_of(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which of (N, 3) points lie in the picture, and the rows and columns of those."""
        is_shown = points[:, 2] > 0.01
        pixels = self.project(points[is_shown]) + 0.5
        is_inside = ((pixels >= 0) & (pixels < (self.width, self.height))).all(axis=1)
        is_shown[is_shown] = is_inside
        columns, rows = pixels[is_inside].astype(int).T
        return is_shown, rows, columns

    def rays(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The (..., 3) point at a depth of 1 that each pixel shows."""
        shown = np.stack([(columns - self.cx) / self.fx, (rows - self.cy) / self.fy], axis=-1)
        points = lens.undistort(shown, self.distortion)
        return np.concatenate([points, np.ones_like(points[..., :1])], axis=-1)

    def unproject(self, depth: np.ndarray) -> np.ndarray:
        """The (H, W, 3) point in the optical frame that each pixel of (H, W) depth shows."""
        depth = to_numpy(depth)
        rows, columns = np.mgrid[: depth.shape[0], : depth.shape[1]]
        return self.rays(columns, rows) * depth[..., None]

    def resized(self, width: int, height: int) -> Camera:
        """The camera of the same view, resampled to another size."""
        x, y = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5
        fx, fy = self.fx * x, self.fy * y
        sized = replace(self, width=width, height=height, fx=fx, fy=fy, cx=cx, cy=cy)
        return replace(sized, doffs=self.doffs * x)

    def check_baseline(self) -> float:
        """The baseline, if this is the left camera of a rectified pair, as stereo needs."""
        if self.baseline is None:
            raise InputError("depth from stereo needs a camera with a baseline, in metres")
        if self.distortion:
            raise InputError(
                "a rectified pair has no distortion, so this is the raw camera, whose focal length "
                "differs; give the camera of the rectified views (the matrix P) with the "
                "baseline, or rectify raw views with StereoRig (--rectify)"
            )
        return self.baseline

    def check_size(self, height: int, width: int) -> None:
        """Refuses an image of another size, whose focal length would silently be wrong."""
        if (height, width) != (self.height, self.width):
            raise InputError(
                f"the image is {width}x{height} but the camera is for {self.width}x{self.height}; "
                f"if it was only resized, use camera.resized({width}, {height})"
            )


CameraLike = Camera | PathLike
"""A camera or its file."""


def stored_camera(stored: dict[str, Any], given: dict[str, Any], is_size_stated: bool) -> Camera:
    """The camera of a file's fields, with those that are given. The file's own size stays."""
    stored_size = {side: stored[side] for side in ("width", "height") if side in stored}
    content = stored | given | stored_size
    required = [field.name for field in fields(Camera) if field.default is MISSING]
    if missing := [name for name in required if name not in content]:
        raise InputError(f"a camera file needs {', '.join(missing)}")
    if not stored_size and {"cx", "cy"}.isdisjoint(given):
        size = content["width"], content["height"]
        check_unnamed_size(content["cx"], content["cy"], size, is_size_stated)
    camera = Camera(**content)
    if max(camera.fx, camera.fy) > MAX_STRETCH * min(camera.fx, camera.fy):
        raise InputError(f"fx {camera.fx:g} and fy {camera.fy:g} cannot be one lens's")
    return camera


def as_camera(camera: CameraLike | None) -> Camera | None:
    """The camera itself, or the one in that file."""
    return camera if camera is None or isinstance(camera, Camera) else Camera.from_file(camera)


def camera_for(camera: CameraLike, height: int, width: int) -> Camera:
    """The camera or its file, which must be for images of this size or name none."""
    if isinstance(camera, Camera):
        camera.check_size(height, width)
        return camera
    size = {"width": width, "height": height}
    stored = Camera._read(camera, size, (width, height), is_size_stated=False)
    with reading(camera):
        stored.check_size(height, width)
    return stored


def camera_of(image: ImageLike, size: tuple[int, ...], camera: CameraLike | None) -> Camera | None:
    """The camera of a (height, width) photo: the one given, else its EXIF data's, else None."""
    height, width = size[:2]
    if camera is not None:
        return camera_for(camera, height, width)
    focal = exif_focal(image)
    return Camera.centred(width, height, focal) if focal else None


def assumed_focal(height: int, width: int) -> float:
    """A guess in pixels: 69 degrees across the long side, as on phones and RealSense cameras."""
    return 0.73 * max(height, width)
