"""Photos in any form, as upright 8-bit RGB."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, ImageOps

from orchardvision.io.arrays import is_tensor, to_numpy
from orchardvision.io.errors import InputError, reading
from orchardvision.io.files import PathLike, existing


class HasArray(Protocol):
    """A NumPy array or a PyTorch tensor."""

    def __array__(self) -> np.ndarray: ...


ImageLike = PathLike | Image.Image | HasArray
"""A path, a PIL image, an (H, W, 3) RGB array or a (3, H, W) tensor; uint8, or float in [0, 1]."""

ImageList = list[Any] | tuple[ImageLike, ...]

Photos = PathLike | Sequence[ImageLike]
"""A folder or video, or a list of images."""

RGB = NDArray[np.uint8]
"""(H, W, 3) pixels."""

MAX_PIXELS = 120_000_000
_HOT_PIXEL_SHARE = 0.001
_QUARTER_TURNS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height


def check_pixels(width: float, height: float) -> None:
    """Refuses an image that is too large to hold."""
    if width * height > MAX_PIXELS:
        raise InputError(f"{width:.0f}x{height:.0f} is past the limit of 120 megapixels")


@contextmanager
def open_image(source: PathLike | bytes) -> Iterator[ImageFile.ImageFile]:
    """Opens a file or its bytes with Pillow. Failures to decode name the file."""
    name: PathLike = "the embedded image" if isinstance(source, bytes) else source
    file = io.BytesIO(source) if isinstance(source, bytes) else existing(source)
    try:
        with Image.open(file) as image:
            with reading(name):
                check_pixels(*image.size)
            yield image
    except InputError:
        raise
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{name}: cannot be read as an image ({error})") from error


def decode(source: PathLike | bytes, flags: int) -> np.ndarray:
    """The values of a file or its bytes by OpenCV, which has number types that Pillow lacks."""
    name = "the embedded image" if isinstance(source, bytes) else source
    content = source if isinstance(source, bytes) else existing(source).read_bytes()
    with reading(name, cv2.error):
        values = cv2.imdecode(np.frombuffer(content, np.uint8), flags) if content else None
        if values is None:
            raise InputError("cannot be read as an image")
        check_pixels(values.shape[1], values.shape[0])
    return values


def is_picture(path: Path) -> bool:
    """Whether a file is in colour or has 8 bits, as no measured map does."""
    try:
        with open_image(path) as image:
            return not image.mode.startswith(("I", "F"))
    except InputError:  # an array, or a broken file that is named when it is read
        return False


def image_size(source: PathLike | bytes) -> tuple[int, int]:
    """The upright (height, width), from the header alone."""
    with open_image(source) as image:
        # Pillow turns a TIFF, and no other format, as it opens it.
        turned = image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
        return image.size if turned and image.format != "TIFF" else image.size[::-1]


def load_image(image: ImageLike | bytes) -> RGB:
    """A new (H, W, 3) uint8 RGB array, turned upright by its EXIF orientation."""
    if isinstance(image, str | os.PathLike | bytes):
        with open_image(image) as opened:
            if opened.mode.startswith("RGB") and ";16" in str(opened.tile):
                # Pillow keeps only the upper byte of 16-bit colour.
                return load_image(decode(image, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH))
            ImageOps.exif_transpose(opened, in_place=True)
            return _pixels_of(opened)
    if isinstance(image, Image.Image):
        return _pixels_of(ImageOps.exif_transpose(image))
    if not (isinstance(image, np.ndarray) or is_tensor(image)):
        raise TypeError(
            f"an image is a path, a PIL image, an array or a tensor, not {type(image).__name__}"
        )
    return _to_uint8(_to_channels_last(to_numpy(image))).copy()


def _pixels_of(upright: Image.Image) -> RGB:
    if upright.mode.startswith(("I", "F")):  # convert() would clip these to white
        return load_image(np.asarray(upright))
    return np.array(upright if upright.mode == "RGB" else upright.convert("RGB"))


def _to_channels_last(pixels: np.ndarray) -> np.ndarray:
    shape = pixels.shape
    channel_counts = (1, 3, 4)
    if pixels.ndim == 4 and len(pixels) == 1:
        pixels = pixels[0]
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    elif pixels.ndim == 3:
        first, _, last = pixels.shape
        if last != 3 and (first == 3 or last not in channel_counts):
            pixels = pixels.transpose(1, 2, 0)
    if pixels.ndim != 3 or pixels.shape[2] not in channel_counts or pixels.size == 0:
        raise InputError(f"expected one image, (H, W, 3) or (3, H, W), but the shape is {shape}")
    return np.broadcast_to(pixels[..., :3], (*pixels.shape[:2], 3))


def _to_uint8(pixels: np.ndarray) -> RGB:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind == "u" and pixels.dtype.itemsize == 2:
        return (pixels >> (_bits_used(pixels) - 8)).clip(max=255).astype(np.uint8)
    slack = 0.01  # resampling can overshoot a little
    if pixels.dtype.kind != "f" or not (pixels.min() >= -slack and pixels.max() <= 1 + slack):
        raise InputError(
            f"pixels must be uint8, or float in [0, 1] and not normalised; these are "
            f"{pixels.dtype} from {pixels.min():g} to {pixels.max():g}"
        )
    return (pixels.clip(0, 1) * 255).round().astype(np.uint8)


def _bits_used(pixels: np.ndarray) -> int:
    """Machine-vision cameras store 10 or 12 bits in 16, which would come out black."""
    levels = pixels.max(axis=2).ravel()
    hot = min(1 + int(_HOT_PIXEL_SHARE * len(levels)), len(levels) - 1)
    return next(bits for bits in (10, 12, 16) if np.count_nonzero(levels > 2**bits - 1) <= hot)


def to_network(images: RGB) -> NDArray[np.float32]:
    """(..., 3, H, W) in [0, 1] from (..., H, W, 3), as the networks take it."""
    return np.moveaxis(np.divide(images, 255, dtype=np.float32, order="C"), -1, -3)
