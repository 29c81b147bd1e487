"""Depth files: 16-bit PNG, TIFF, NPY and PFM.

An estimate's file ends in a small ZIP archive that says how it was made. Other programs read the
map and pass over the archive, and a copied or renamed file keeps it. The usual PFM readers take all
that follows the header for values, so a PFM has only a mark in its header.
"""

import io
import json
import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import cv2
import numpy as np
from numpy.lib.format import open_memmap
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageOps

from orchardvision.io.arrays import to_numpy
from orchardvision.io.errors import InputError, reading
from orchardvision.io.files import PathLike, existing, write_bytes
from orchardvision.io.images import check_pixels, decode, open_image
from orchardvision.io.names import DEPTH_SUFFIXES, UNREAD_DEPTH_SUFFIXES
from orchardvision.io.pfm import PLAIN_SCALE, encode_pfm, read_pfm, written_scale

UINT16_MAX = 65535
MILLIMETRE = 0.001
_MEDIAN_LIMITS_M = (0.02, 150)
_SIGNATURE = b"orchardvision estimate"  # the archive's comment, and so the file's last bytes


@dataclass(frozen=True)
class Provenance:
    """How a saved map was made. The fields are `DepthMap`'s, with the camera as a dict."""

    source: str
    scale_assumed: bool = False
    camera: dict[str, Any] | None = None
    errors_m: np.ndarray | None = None
    quantity: str = "depth"

    @cached_property
    def archive(self) -> bytes:
        """As the ZIP at a file's end."""
        stated = {field.name: getattr(self, field.name) for field in fields(self)}
        errors = stated.pop("errors_m")
        content = io.BytesIO()
        with ZipFile(content, "w") as archive:
            archive.comment = _SIGNATURE
            # A bare ZipInfo has a fixed date, so that one map always gives the same bytes.
            archive.writestr(ZipInfo("provenance.json"), json.dumps(stated))
            if errors is not None:
                array = io.BytesIO()
                np.save(array, to_numpy(errors, np.float32))
                archive.writestr(ZipInfo("errors_m.npy"), array.getbuffer(), ZIP_DEFLATED, 1)
        return content.getvalue()


MATCHED_DISPARITY = Provenance("stereo", quantity="disparity")
# Spellings of -1 that no other writer uses. Pillow reads ten characters at most.
_PFM_MARKS = {
    b"-01.0e-00": MATCHED_DISPARITY,
    b"-010.e-01": Provenance("stereo"),
    b"-0100e-02": Provenance("monocular"),
    b"-01000e-3": Provenance("monocular", scale_assumed=True),
}


def read_depth(path: PathLike, depth_scale: float | None = None) -> NDArray[np.float32]:
    """(H, W) metres, NaN where unknown: zero, negative, not finite or a saturated 16-bit value.

    Args:
        path: A depth file. Floats are metres.
        depth_scale: Metres per unit, which an integer file needs unless it is an estimate.
    """
    stored = read_values(existing(path))
    provenance = read_provenance(path)
    with reading(path):
        if provenance and provenance.quantity != "depth":
            raise InputError(f"holds {provenance.quantity}, not depth")
        # We wrote it in millimetres, whatever unit the camera's own files have.
        return _to_meters(stored, MILLIMETRE if provenance else depth_scale)


def load_depth(
    depth: PathLike | ArrayLike, depth_scale: float | None = None
) -> NDArray[np.float32]:
    """The same as `read_depth`, for a file, an array or a tensor."""
    if isinstance(depth, str | os.PathLike):
        return read_depth(depth, depth_scale)
    return _to_meters(to_numpy(depth), depth_scale)


def squeezed(values: np.ndarray) -> np.ndarray:
    """A map without its batch or channel of one."""
    while values.ndim > 2 and 1 in (values.shape[0], values.shape[-1]):
        values = values[..., 0] if values.shape[-1] == 1 else values[0]
    return values


def _to_meters(stored: np.ndarray, depth_scale: float | None) -> NDArray[np.float32]:
    values = squeezed(stored)
    if values.ndim != 2 or values.dtype.itemsize == 1:
        raise InputError(
            f"this is a picture ({values.dtype}, shape {stored.shape}), not measured depth; "
            "save one channel of 16-bit integers or floats"
        )
    meters = values.astype(np.float32)
    if values.dtype.kind != "f":
        if depth_scale is None or not 0 < depth_scale < np.inf:
            raise InputError(
                "integer depth needs a depth_scale, as an argument or in the camera file: "
                "0.001 for Kinect, most RealSense and any RealSense through ROS; 0.0001 for a D405 "
                "read with its SDK; 1/256 for KITTI"
            )
        meters = np.where(values == UINT16_MAX, np.nan, meters * np.float32(depth_scale))
    known = np.isfinite(meters) & (meters > 0)
    some = meters[known]
    median = np.median(some[:: len(some) // 10_000 + 1]) if len(some) else 1
    if not _MEDIAN_LIMITS_M[0] < median < _MEDIAN_LIMITS_M[1]:
        raise InputError(
            f"the median depth would be {median:.4g} m; floats must be metres, and "
            "depth_scale is metres per integer unit, such as 0.001"
        )
    return np.where(known, meters, np.float32(np.nan))


def read_values(path: Path) -> np.ndarray:
    """A map as it is stored, turned upright."""
    suffix = path.suffix.lower()
    if suffix in UNREAD_DEPTH_SUFFIXES:
        raise InputError(
            f"{path}: {suffix} files are not read; convert it to a 16-bit PNG, "
            "or to floats in a TIFF or NPY file"
        )
    if suffix in (".tif", ".tiff"):  # Pillow refuses float64, and garbles big-endian floats
        return decode(path, cv2.IMREAD_UNCHANGED)
    if suffix in (".npy", ".pfm"):
        with reading(path, ValueError, EOFError, TokenError):
            stored = open_memmap(path, "r") if suffix == ".npy" else read_pfm(path)
            check_pixels(*np.atleast_2d(stored).shape[1::-1])
            if stored.dtype.kind not in "buif":
                raise InputError(f"holds {stored.dtype}, not numbers")
            return np.array(stored)
    with open_image(path) as image:
        return np.asarray(ImageOps.exif_transpose(image))


def needs_scale(path: Path) -> bool:
    """Whether a depth file holds integers in a unit that it does not name."""
    return read_values(path).dtype.kind != "f" and read_provenance(path) is None


def is_measured_map(path: Path) -> bool:
    """Whether a file's header shows one channel of more than 8 bits, as depth has."""
    suffix = path.suffix.lower()
    if suffix in (".pfm", ".exr"):
        return True
    try:
        if suffix == ".npy":  # which may also be a photo that YOLO has cached
            values = squeezed(open_memmap(path, "r"))
            return values.ndim == 2 and values.itemsize > 1
        with open_image(path) as image:
            return image.mode.startswith(("I", "F"))
    except (ValueError, EOFError, TokenError):
        return False


def read_provenance(path: PathLike) -> Provenance | None:
    """How a map was made, or None for a file that does not say, such as a sensor's."""
    file = existing(path)
    with file.open("rb") as opened:
        opened.seek(max(0, file.stat().st_size - len(_SIGNATURE)))
        if opened.read() != _SIGNATURE:
            return _PFM_MARKS.get(written_scale(file) or PLAIN_SCALE)
    malformed = (BadZipFile, zlib.error, KeyError, TypeError, ValueError)
    with reading(path, *malformed), ZipFile(file) as archive:
        stated = json.loads(archive.read("provenance.json"))
        if "errors_m.npy" in archive.namelist():
            stated["errors_m"] = np.load(io.BytesIO(archive.read("errors_m.npy")))
        return Provenance(**stated)


def write_depth(
    path: PathLike, meters: NDArray[np.float32], provenance: Provenance | None = None
) -> Path:
    """Writes (H, W) metres: a PNG as millimetres with 0 for unknown, the others as float32.

    Without a `provenance`, the file is read as measured depth.
    """
    return write_map(path, meters, "depth", lambda: np.round(meters * 1000), provenance)


def write_map(
    path: PathLike,
    values: NDArray[np.float32],
    kind: str,
    to_units: Callable[[], np.ndarray],
    provenance: Provenance | None = None,
) -> Path:
    """Writes (H, W) `values` as NPY, PFM or TIFF, or in whole units as a 16-bit PNG."""
    target = Path(path).expanduser()
    suffix = target.suffix.lower()
    if suffix not in DEPTH_SUFFIXES:
        raise InputError(f"{path}: {kind} is saved as {', '.join(DEPTH_SUFFIXES)}")
    content = io.BytesIO()
    if suffix == ".png":
        units = to_units()
        # Past 65.5 m, or 256 px, the format has no value, and unknown is truer than a clipped one.
        fits = (units > 0) & (units < UINT16_MAX)
        _, png = cv2.imencode(".png", np.where(fits, units, 0).astype(np.uint16))
        content.write(png.data)
    elif suffix == ".npy":
        np.save(content, values)
    elif suffix == ".pfm":
        with reading(path):
            content.write(encode_pfm(values, _pfm_scale(provenance)))
    else:
        Image.fromarray(values).save(content, "TIFF")
    if provenance and suffix != ".pfm":
        content.seek(0, os.SEEK_END)
        content.write(provenance.archive)
    write_bytes(target, content.getvalue())
    return target


def _pfm_scale(provenance: Provenance | None) -> bytes:
    origin = replace(provenance or Provenance("sensor"), camera=None, errors_m=None)
    if origin == Provenance("sensor"):
        return PLAIN_SCALE
    for scale, marked in _PFM_MARKS.items():
        if marked == origin:
            return scale
    raise InputError("a PFM cannot say how this map was made; save it as .npy or .tiff")
