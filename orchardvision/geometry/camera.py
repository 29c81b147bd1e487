"""The camera: a pinhole with lens distortion."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, fields, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from orchardvision.geometry import lens
from orchardvision.io.arrays import to_numbers, to_numpy
from orchardvision.io.calibration import read_calibration
from orchardvision.io.errors import InputError, reading
from orchardvision.io.exif import exif_focal
from orchardvision.io.files import PathLike, existing, write_json
from orchardvision.io.images import ImageLike

MAX_BASELINE_M = 5.0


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
        distortion: OpenCV's k1, k2, p1, p2, k3, k4, k5, k6, or the first of them.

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
            raise InputError("distortion is up to eight numbers: k1, k2, p1, p2, k3, k4, k5, k6")
        object.__setattr__(self, "distortion", tuple(coefficients.tolist()))
        for name, value in asdict(self).items():
            if name == "distortion" or (name in ("depth_scale", "baseline") and value is None):
                continue
            if not isinstance(value, Real) or not math.isfinite(value):
                raise InputError(f"{name} must be a number, not {value!r}")
            if name not in ("cx", "cy", "doffs") and value <= 0:
                raise InputError(f"{name} must be above 0, not {value}")
            # Plain numbers, so that NumPy's do not stop `save`.
            plain = round(float(value)) if name in ("width", "height") else float(value)
            object.__setattr__(self, name, plain)
        if self.focal < max(self.width, self.height) / 20:
            raise InputError(f"fx and fy are in pixels, but {self.fx:g} looks like millimetres")
        if self.baseline is not None and self.baseline > MAX_BASELINE_M:
            raise InputError(f"baseline is in metres, but {self.baseline:g} looks like millimetres")

    @classmethod
    def centred(cls, width: int, height: int, focal: float) -> Camera:
        """A camera with square pixels whose axis meets the middle of the image."""
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @classmethod
    def from_file(cls, path: PathLike, **given: Any) -> Camera:
        """Reads our JSON, or RealSense, Azure Kinect, ROS, OpenCV, Middlebury or KITTI calibration.

        Fields that are `given` replace the file's, except that it keeps a size that it names.
        """
        names = [field.name for field in fields(cls)]
        if unknown := sorted(given.keys() - names):
            raise TypeError(f"a camera has no {unknown[0]}")
        stored = read_calibration(existing(path), given)
        with reading(path):
            content = stored | given | {side: stored[side] for side in names[:2] if side in stored}
            if missing := [name for name in names[:6] if name not in content]:
                raise InputError(f"a camera file needs {', '.join(missing)}")
            camera = cls(**{name: content[name] for name in names if name in content})
            off_centre = max(
                abs(camera.cx / camera.width - 0.5), abs(camera.cy / camera.height - 0.5)
            )
            if "width" not in stored and off_centre > 0.1:
                raise InputError(
                    f"names no image size, and by its cx and cy it was not made for "
                    f"{camera.width}x{camera.height}; add the width and height that it is for"
                )
            return camera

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
        """The baseline, which stereo cannot do without."""
        if self.baseline is None:
            raise InputError("depth from stereo needs a camera with a baseline, in metres")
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


def as_camera(camera: CameraLike | None) -> Camera | None:
    """The camera itself, or the one in that file."""
    return camera if camera is None or isinstance(camera, Camera) else Camera.from_file(camera)


def camera_for(camera: CameraLike, height: int, width: int) -> Camera:
    """The camera or its file, which must be for images of this size or name none."""
    if not isinstance(camera, Camera):
        camera = Camera.from_file(camera, width=width, height=height)
    camera.check_size(height, width)
    return camera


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
