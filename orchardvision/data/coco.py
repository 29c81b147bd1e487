"""COCO instance files: polygons, run lengths or boxes, and keypoints."""

import math
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from orchardvision.data.annotations import Annotation, Axis, LabelledPhoto, checked_size
from orchardvision.data.axis_labels import ENDS
from orchardvision.data.faults import STOP, Faults
from orchardvision.geometry.axes import tilt_sine
from orchardvision.geometry.masks import MaskCrop
from orchardvision.io.files import reading


def is_coco(content: Any) -> bool:
    """Whether parsed JSON is a COCO data set."""
    return isinstance(content, dict) and {"images", "annotations"} <= content.keys()


def read_coco(
    path: Path, content: dict[str, Any], axes: bool = False, faults: Faults = STOP
) -> list[LabelledPhoto]:
    """Every image that the file lists, with its fruit, and their `axes` if those are asked for."""
    with reading(path):
        categories = {category["id"]: category for category in content["categories"]}
        entries: dict[Any, list[dict[str, Any]]] = {image["id"]: [] for image in content["images"]}
        if len(entries) < len(content["images"]):
            raise ValueError("two images share an id, so their annotations cannot be told apart")
    for entry in content["annotations"]:
        with faults.caught(), reading(path):
            for key, known in (("image_id", entries), ("category_id", categories)):
                if entry[key] not in known:
                    raise ValueError(f"an annotation has the unlisted {key} {entry[key]!r}")
            entries[entry["image_id"]].append(entry)
    photos = []
    for image in content["images"]:
        with faults.caught(), reading(path):
            file, fruit = _find_image(path, image["file_name"]), []
            size = checked_size(file, image.get("height"), image.get("width"))
            for entry in entries[image["id"]]:
                category = categories[entry["category_id"]]
                one = _annotation(entry, str(category["name"]), size)
                fruit.append(
                    replace(one, axis=_axis(entry, category.get("keypoints"))) if axes else one
                )
            points = sum(len(entry.get("keypoints") or ()) // 3 for entry in entries[image["id"]])
            photos.append(replace(LabelledPhoto.create(file, size, fruit), points=points))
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
