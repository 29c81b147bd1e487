"""Labelme files, as Labelme and X-AnyLabeling write them."""

import base64
import binascii
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orchardvision.data.formats.annotations import Annotation, LabelledPhoto, checked_size
from orchardvision.data.formats.axis_labels import Shape, labelme_axes, with_axes
from orchardvision.geometry.masks import MaskCrop
from orchardvision.io.arrays import shaped, to_points
from orchardvision.io.errors import InputError, field_of, reading
from orchardvision.io.files import read_json
from orchardvision.io.images import RGB, load_image, open_image
from orchardvision.io.names import IMAGE_SUFFIXES

_WITHOUT_AREA = ("point", "points", "line", "linestrip")
_BOXES = ("rectangle", "oriented_rectangle", "rotation")


def is_labelme(content: Any) -> bool:
    """Whether parsed JSON is a Labelme file."""
    return isinstance(content, dict) and "shapes" in content


def read_labelme(
    path: Path, content: dict[str, Any], encoding: str, axes: bool = False
) -> LabelledPhoto:
    """One photo. Shapes that share a label and a group id are one fruit.

    Points and lines are the fruit's `axes` if those are asked for, and else left out.
    """
    with reading(path, binascii.Error):
        embedded = field_of(content, "imageData", str | None)
        image = base64.b64decode(embedded.encode()) if embedded else _find_image(path, content)
        size = checked_size(image, content.get("imageHeight"), content.get("imageWidth"))
        shapes = [_shape(entry) for entry in field_of(content, "shapes", list)]
        groups: dict[tuple[str, Any], list[Shape]] = {}
        for shape in shapes:
            if shape.kind not in _WITHOUT_AREA:
                group = object() if shape.group is None else shape.group
                groups.setdefault((shape.label, group), []).append(shape)
        fruit = [_annotation(label, parts, size) for (label, _), parts in groups.items()]
        if axes:
            grouped = [(group, one) for (_, group), one in zip(groups, fruit, strict=True)]
            fruit = with_axes(grouped, labelme_axes(shapes), size)
    if isinstance(image, Path):
        photo = LabelledPhoto.create(image, size, fruit)
    else:
        photo = LabelledPhoto.create(path, size, fruit, partial(_load_embedded, path, encoding))
    kinds = Counter(shape.kind for shape in shapes)
    points = kinds["point"] + kinds["points"]
    lines = kinds["line"] + kinds["linestrip"]
    return replace(photo, points=points, lines=lines)


def _load_embedded(path: Path, encoding: str) -> RGB:
    with reading(path):
        return load_image(base64.b64decode(read_json(path, encoding)["imageData"]))


def _find_image(path: Path, content: dict[str, Any]) -> Path:
    image_path = field_of(content, "imagePath", str)
    named = PureWindowsPath(image_path)
    # Folders get moved, and pairs renamed, without imagePath following.
    candidates = [path.parent / named.as_posix(), path.parent / named.name]
    candidates += [path.with_suffix(s) for low in IMAGE_SUFFIXES for s in (low, low.upper())]
    for candidate in candidates:
        if candidate.is_file():
            return candidate
    raise InputError(f"its image {image_path} is absent and not embedded")


def _shape(entry: Any) -> Shape:
    return Shape(
        str(field_of(entry, "label", str | int | float)),
        field_of(entry, "shape_type", str | None) or "polygon",
        to_points(field_of(entry, "points", list), "a shape"),
        field_of(entry, "group_id", str | int | float | None),
        field_of(entry, "mask", str | None),
    )


def _annotation(label: str, shapes: list[Shape], size: tuple[int, int]) -> Annotation:
    outlines = [_mask(shape, size) for shape in shapes if shape.kind not in _BOXES]
    if outlines:
        return Annotation.outlined(label, MaskCrop.union(outlines))
    return Annotation.boxed(label, np.concatenate([shape.points for shape in shapes]), size)


def _mask(shape: Shape, size: tuple[int, int]) -> MaskCrop:
    if shape.kind == "polygon":
        return MaskCrop.from_polygons([shape.points], *size)
    if shape.kind == "circle":
        return MaskCrop.from_polygons([_circle(*shaped(shape.points, "a circle", 2, 2))], *size)
    if shape.kind == "mask":
        x, y = shaped(shape.points, "a mask's box", 2, 2).min(axis=0).astype(int).tolist()
        with open_image(base64.b64decode((shape.mask or "").encode())) as image:
            crop = MaskCrop(x, y, np.asarray(image) > 0)
        return MaskCrop.from_array(crop.window(0, 0, size[1], size[0]))
    raise InputError(f"the shape type {shape.kind!r} is not supported")


def _circle(centre: NDArray[np.float64], rim: NDArray[np.float64]) -> NDArray[np.float64]:
    angles = np.linspace(0, 2 * np.pi, 96, endpoint=False)
    return centre + np.hypot(*(rim - centre)) * np.stack([np.cos(angles), np.sin(angles)], axis=1)
