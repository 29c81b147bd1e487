"""COCO instance files: polygons, run lengths or boxes, and keypoints."""

import math
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from orchardvision.data.annotations import Annotation, Axis, LabelledPhoto, checked_size
from orchardvision.data.axis_labels import ENDS
from orchardvision.geometry.axes import tilt_sine
from orchardvision.geometry.masks import MaskCrop
from orchardvision.io.files import reading


def is_coco(content: Any) -> bool:
    """Whether parsed JSON is a COCO data set."""
    return isinstance(content, dict) and {"images", "annotations"} <= content.keys()


def read_coco(path: Path, content: dict[str, Any], axes: bool = False) -> list[LabelledPhoto]:
    """Every image that the file lists, with its fruit, and their `axes` if those are asked for."""
    with reading(path):
        names = {category["id"]: str(category["name"]) for category in content["categories"]}
        point_names = {each["id"]: each.get("keypoints") for each in content["categories"]}
        entries: dict[Any, list[dict[str, Any]]] = {image["id"]: [] for image in content["images"]}
        if len(entries) < len(content["images"]):
            raise ValueError("two images share an id, so their annotations cannot be told apart")
        for entry in content["annotations"]:
            for key, known in (("image_id", entries), ("category_id", names)):
                if entry[key] not in known:
                    raise ValueError(f"an annotation has the unlisted {key} {entry[key]!r}")
            entries[entry["image_id"]].append(entry)
        photos = []
        for image in content["images"]:
            file = _find_image(path, image["file_name"])
            size = checked_size(file, image.get("height"), image.get("width"))
            fruit = [_annotation(e, names[e["category_id"]], size) for e in entries[image["id"]]]
            if axes:
                ends = (_axis(e, point_names[e["category_id"]]) for e in entries[image["id"]])
                fruit = [replace(one, axis=axis) for one, axis in zip(fruit, ends, strict=True)]
            photos.append(LabelledPhoto.create(file, size, fruit))
        return photos


def _find_image(path: Path, file_name: str) -> Path:
    """Looks where COCO, CVAT and Roboflow put the images of `[annotations/][instances_]X.json`."""
    name, split = (
        PureWindowsPath(file_name).as_posix(),
        path.stem.removeprefix("instances_").removeprefix("person_keypoints_"),
    )
    roots = (path.parent, path.absolute().parent.parent)
    for root in roots:
        for folder in (f"images/{split}", split, "images", ""):
            if (root / folder / name).is_file():
                return root / folder / name
    raise ValueError(f"its image {file_name} is not beside it, nor in images/ or {split}/")


def _annotation(entry: dict[str, Any], label: str, size: tuple[int, int]) -> Annotation:
    outline, crowd = entry.get("segmentation"), bool(entry.get("iscrowd"))
    if isinstance(outline, dict):
        if tuple(outline["size"]) != size:
            raise ValueError(f"a mask of size {outline['size']} is on an image of {list(size)}")
        mask = MaskCrop.from_rle(outline)
    else:
        mask = MaskCrop.from_polygons(outline or [], *size)
    if mask.area:
        return Annotation.outlined(label, mask, crowd)
    x, y, width, height = map(float, entry["bbox"])
    return Annotation.boxed(label, [x, y, x + width, y + height], size, crowd)


def _axis(entry: dict[str, Any], names: list[str] | None) -> Axis | None:
    """The stem and calyx, if both are labelled. Two points without names are in that order."""
    if not entry.get("keypoints"):
        return None
    points = np.reshape(entry["keypoints"], (-1, 3))
    known = [str(name).strip().lower() for name in names or ENDS]
    if len(known) != len(points) or not set(ENDS) <= set(known):
        raise ValueError(f"the keypoints must be called stem and calyx, not {names}")
    stem, calyx = (points[known.index(end)] for end in ENDS)
    if not (stem[2] and calyx[2]):
        return None
    tilt = math.nan
    if "stem_m" in entry:  # as the renderer writes them
        tilt = tilt_sine(np.array(entry["stem_m"]), np.array(entry["calyx_m"]))
    return Axis.between(stem[:2], calyx[:2], tilt)
