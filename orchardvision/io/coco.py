"""Building COCO data sets, to save or to score."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from orchardvision.io.files import write_json


def coco_annotation(
    box: Sequence[float], label: int = 0, crowd: bool = False, score: float = math.nan, **more: Any
) -> dict[str, Any]:
    """One entry, from an xyxy box and a class's index. A score of NaN is left out."""
    x0, y0, x1, y1 = box
    entry = {
        "category_id": int(label) + 1,
        "bbox": [round(value, 4) for value in (x0, y0, x1 - x0, y1 - y0)],
        "area": (x1 - x0) * (y1 - y0),
        "iscrowd": int(crowd),
    }
    return entry | more if math.isnan(score) else entry | more | {"score": score}


class CocoFile:
    """Gathers images and their annotations, and numbers them from 1.

    Args:
        classes: The class names.
        **category: Fields that every category gets, such as `keypoints`.
    """

    def __init__(self, classes: Iterable[Any], **category: Any) -> None:
        self.categories = [
            {"id": number, "name": name, **category} for number, name in enumerate(classes, start=1)
        ]
        self.images: list[dict[str, Any]] = []
        self.annotations: list[dict[str, Any]] = []

    def add(self, annotations: Iterable[dict[str, Any]], **image: Any) -> None:
        """Adds one image, given its `file_name`, `width` and `height`."""
        self.images.append({"id": len(self.images) + 1, **image})
        for entry in annotations:
            ids = {"id": len(self.annotations) + 1, "image_id": len(self.images)}
            self.annotations.append(ids | entry)

    def save(self, path: Path, description: str) -> None:
        """Writes the file, if there is any image."""
        if self.images:
            write_json(path, {"info": {"description": description}, **vars(self)}, indent=None)
