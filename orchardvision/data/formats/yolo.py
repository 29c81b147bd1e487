"""YOLO labels: one text file per photo, holding boxes or polygons."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

from orchardvision.data.formats.annotations import Annotation, LabelledPhoto
from orchardvision.geometry.masks import MaskCrop
from orchardvision.io.arrays import to_numbers
from orchardvision.io.errors import InputError, reading
from orchardvision.io.files import find_files, read_text
from orchardvision.io.images import image_size

_NAME_LISTS = ("classes.txt", "obj.names")


def label_path(image: Path) -> Path:
    """Where a photo's labels are: `labels/` in place of the last `images/`, else beside it."""
    beside = image.absolute().with_suffix(".txt")
    if beside.exists() or "images" not in beside.parts:
        return beside
    last = max(index for index, part in enumerate(beside.parts) if part == "images")
    return Path(*beside.parts[:last], "labels", *beside.parts[last + 1 :])


def looks_like_yolo(path: Path) -> bool:
    """Whether a text file starts with a class and a box."""
    with path.open("rb") as file:
        return bool(re.match(rb"\W*\d+( +[\d.e-]+){4}", file.read(200)))


def read_class_names(root: Path) -> dict[int, str] | None:
    """The names in a `data.yaml`, `classes.txt` or `obj.names` that belongs to a folder."""
    files = find_files(root, (".yaml", ".yml", ".txt", ".names"))
    # Given `set/valid` or `set/images/val`, the names are still in `set`.
    for parent in root.absolute().parents[:2]:
        files += [parent / name for name in ("data.yaml", "dataset.yaml", *_NAME_LISTS)]
    for path in filter(Path.is_file, files):
        if path.name in _NAME_LISTS:
            return dict(enumerate(line.strip() for line in read_text(path).strip().splitlines()))
        if path.suffix.lower() in (".yaml", ".yml"):
            text = read_text(path)
            try:
                content = yaml.safe_load(text)
            except (yaml.YAMLError, ValueError) as error:
                raise InputError(f"{path}: not valid YAML ({error})") from error
            if isinstance(content, dict) and (names := content.get("names")):
                with reading(path, ValueError, TypeError):
                    pairs = names.items() if isinstance(names, dict) else enumerate(names)
                    return {int(index): str(name) for index, name in pairs}
    return None


def read_yolo(image: Path, names: dict[int, str]) -> LabelledPhoto:
    """One photo. By YOLO's convention, one without a label file has no fruit."""
    path = label_path(image)
    size = image_size(image)
    fruit = []
    for number, line in enumerate(read_text(path).splitlines() if path.exists() else [], start=1):
        if line.strip():
            with reading(f"{path}, line {number}"):
                fruit.append(
                    _annotation(to_numbers(line.split(), "each value").tolist(), names, size)
                )
    return LabelledPhoto.create(image, size, fruit)


def _annotation(
    values: Sequence[float], names: dict[int, str], size: tuple[int, int]
) -> Annotation:
    index, *shares = values
    if index not in names:
        raise InputError(f"class {index:g} is not among {names}; list the names in data.yaml")
    if len(shares) < 4 or len(shares) % 2:
        raise InputError(f"expected a class, then a box or a polygon, but got {len(values)} values")
    if not all(-0.5 <= share <= 1.5 for share in shares):
        raise InputError("coordinates must be shares of the image's size, from 0 to 1")
    label = names[int(index)]
    points = np.reshape(shares, (-1, 2)) * size[::-1]
    if len(points) > 2:
        return Annotation.outlined(label, MaskCrop.from_polygons([points], *size))
    centre, extent = points
    return Annotation.boxed(label, [centre - extent / 2, centre + extent / 2], size)
