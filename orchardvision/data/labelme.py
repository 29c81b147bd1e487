"""Labelme files, as Labelme and X-AnyLabeling write them."""

import base64
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orchardvision.data.annotations import Annotation, LabelledPhoto, checked_size
from orchardvision.data.axis_labels import labelme_axes, with_axes
from orchardvision.geometry.masks import MaskCrop
from orchardvision.io.files import IMAGE_SUFFIXES, read_json, reading
from orchardvision.io.images import RGB, load_image, open_image

Shape = dict[str, Any]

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
    with reading(path):
        embedded = content.get("imageData")
        image = base64.b64decode(embedded) if embedded else _find_image(path, content["imagePath"])
        size = checked_size(image, content.get("imageHeight"), content.get("imageWidth"))
        groups: dict[tuple[str, Any], list[Shape]] = {}
        for shape in content["shapes"]:
            if _kind(shape) not in _WITHOUT_AREA:
                group = object() if shape.get("group_id") is None else shape["group_id"]
                groups.setdefault((str(shape["label"]), group), []).append(shape)
        fruit = [_annotation(label, shapes, size) for (label, _), shapes in groups.items()]
        if axes:
            grouped = [(group, one) for (_, group), one in zip(groups, fruit, strict=True)]
            fruit = with_axes(grouped, labelme_axes(content["shapes"]), size)
    if isinstance(image, Path):
        photo = LabelledPhoto.create(image, size, fruit)
    else:
        photo = LabelledPhoto.create(path, size, fruit, partial(_load_embedded, path, encoding))
    kinds = Counter(map(_kind, content["shapes"]))
    points, lines = kinds["point"] + kinds["points"], kinds["line"] + kinds["linestrip"]
    return replace(photo, points=points, lines=lines)


def _load_embedded(path: Path, encoding: str) -> RGB:
    with reading(path):
        return load_image(base64.b64decode(read_json(path, encoding)["imageData"]))


def _find_image(path: Path, image_path: str) -> Path:
    named = PureWindowsPath(image_path)
    # Folders get moved, and pairs renamed, without imagePath following.
    candidates = [path.parent / named.as_posix(), path.parent / named.name]
    candidates += [path.with_suffix(s) for low in IMAGE_SUFFIXES for s in (low, low.upper())]
    for candidate in candidates:
        if candidate.is_file():
            return candidate
    raise ValueError(f"its image {image_path} is absent and not embedded")


def _kind(shape: Shape) -> str:
    return str(shape.get("shape_type") or "polygon")


def _annotation(label: str, shapes: list[Shape], size: tuple[int, int]) -> Annotation:
    outlines = [_mask(shape, size) for shape in shapes if _kind(shape) not in _BOXES]
    if outlines:
        return Annotation.outlined(label, MaskCrop.union(outlines))
    return Annotation.boxed(label, [point for shape in shapes for point in shape["points"]], size)


def _mask(shape: Shape, size: tuple[int, int]) -> MaskCrop:
    points, kind = np.asarray(shape["points"], dtype=float), _kind(shape)
    if kind == "polygon":
        return MaskCrop.from_polygons([points], *size)
    if kind == "circle":
        return MaskCrop.from_polygons([_circle(*points)], *size)
    if kind == "mask":
        with open_image(base64.b64decode(shape["mask"])) as image:
            x, y = points.min(axis=0).astype(int).tolist()
            crop = MaskCrop(x, y, np.asarray(image) > 0)
        return MaskCrop.from_array(crop.window(0, 0, size[1], size[0]))
    raise ValueError(f"the shape type {kind!r} is not supported")


def _circle(centre: NDArray[np.float64], rim: NDArray[np.float64]) -> NDArray[np.float64]:
    angles = np.linspace(0, 2 * np.pi, 96, endpoint=False)
    return centre + np.hypot(*(rim - centre)) * np.stack([np.cos(angles), np.sin(angles)], axis=1)
