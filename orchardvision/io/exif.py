"""The focal length that a photo records."""

import math
import os

from PIL import ExifTags, Image

from orchardvision.io.images import ImageLike, open_image

_FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
_MM_PER_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}


def exif_focal(image: ImageLike) -> float | None:
    """The focal length in pixels, if the EXIF data fix it. Right after resizing, not cropping."""
    if isinstance(image, str | os.PathLike):
        with open_image(image) as opened:
            return exif_focal(opened)
    if not isinstance(image, Image.Image):
        return None
    tags = image.getexif().get_ifd(ExifTags.IFD.Exif)
    tag = ExifTags.Base
    focal = (
        tags.get(tag.FocalLengthIn35mmFilm, 0) * math.hypot(*image.size) / _FULL_FRAME_DIAGONAL_MM
    )
    shot_side = max(tags.get(tag.ExifImageWidth, 0), tags.get(tag.ExifImageHeight, 0))
    if not focal and shot_side:
        unit = _MM_PER_UNIT.get(tags.get(tag.FocalPlaneResolutionUnit, 2), math.nan)
        pixels_per_mm = float(tags.get(tag.FocalPlaneXResolution, 0)) / unit
        focal = float(tags.get(tag.FocalLength, 0)) * pixels_per_mm * max(image.size) / shot_side
    return float(focal) if focal > 0 else None
