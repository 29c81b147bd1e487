"""Found fruit as Labelme and COCO labels, to correct and train on."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from PIL import Image

from orchardvision.io.files import PathLike, with_folder, write_json
from orchardvision.io.images import RGB

if TYPE_CHECKING:
    from orchardvision.results.axes import Axes
    from orchardvision.results.instances import Instances

Result = TypeVar("Result", "Axes", "Instances")


def to_labelme(fruit: Instances, image_path: str) -> dict[str, Any]:
    """A Labelme file's content. The parts of a fruit that a leaf divides share a group id."""
    shapes = []
    for index, (name, crop) in enumerate(zip(fruit.names, fruit.crops, strict=True)):
        polygons = [polygon.round(1).tolist() for polygon in crop.to_polygons()]
        box = fruit.boxes[index].double().numpy().round(1).reshape(2, 2).tolist()
        for points in polygons or [box]:
            kind, group = (
                "polygon" if polygons else "rectangle",
                index if len(polygons) > 1 else None,
            )
            shapes.append(_shape(name, kind, points, group, float(fruit.scores[index])))
    return _labelme_file(shapes, fruit.image, image_path)


def axes_to_labelme(axes: Axes, image_path: str) -> dict[str, Any]:
    """A Labelme file's content: per fruit, a rectangle and a line from stem to calyx."""
    shapes = []
    for index, score in enumerate(axes.scores.tolist()):
        box, line = (x[index].double().numpy().round(1) for x in (axes.boxes, axes.keypoints))
        shapes.append(_shape("apple", "rectangle", box.reshape(2, 2).tolist(), index, score))
        shapes.append(_shape("pose", "line", line.tolist(), index, score))
    return _labelme_file(shapes, axes.image, image_path)


def save_picture_or_labels(
    result: Result, path: PathLike, labels: Callable[[Result, str], dict[str, Any]]
) -> Path:
    """Writes a result's picture or, for a `.json` path, its labels with the photo inside."""
    target = with_folder(path)
    if target.suffix.lower() == ".json":
        photo = io.BytesIO()
        Image.fromarray(result.image).save(photo, "JPEG", quality=95)
        embedded = {"imageData": base64.b64encode(photo.getvalue()).decode()}
        write_json(target, labels(result, f"{target.stem}.jpg") | embedded)
    else:
        result.plot().save(target)
    return target


def _shape(label: str, kind: str, points: Any, group: int | None, score: float) -> dict[str, Any]:
    return {
        "label": label,
        "points": points,
        "group_id": group,
        "description": "" if math.isnan(score) else f"model-labelled, score {score:.2f}",
        "shape_type": kind,
        "flags": {},
    }


def _labelme_file(shapes: list[dict[str, Any]], image: RGB, image_path: str) -> dict[str, Any]:
    return {
        "version": "5.0.0",
        "flags": {},
        "shapes": shapes,
        "imagePath": image_path,
        "imageData": None,
        "imageHeight": image.shape[0],
        "imageWidth": image.shape[1],
    }


class CocoLabels:
    """Gathers photos' fruit into the `content` of one COCO file, with masks as run lengths."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.content: dict[str, Any] = {
            "info": {"description": "Model-labelled by orchardvision"},
            "categories": [{"id": i, "name": name} for i, name in enumerate(classes, start=1)],
            "images": [],
            "annotations": [],
        }

    def add(self, fruit: Instances, file_name: str) -> None:
        """Adds one photo."""
        images, annotations = self.content["images"], self.content["annotations"]
        height, width = fruit.size
        images.append(
            {"id": len(images) + 1, "file_name": file_name, "width": width, "height": height}
        )
        for index, crop in enumerate(fruit.crops):
            (x0, y0, x1, y1), score = fruit.boxes[index].tolist(), float(fruit.scores[index])
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": len(images),
                    "category_id": int(fruit.labels[index]) + 1,
                    "bbox": [round(value, 2) for value in (x0, y0, x1 - x0, y1 - y0)],
                    "area": crop.area,
                    "iscrowd": 0,
                    "segmentation": crop.to_rle(height, width),
                }
                | ({} if math.isnan(score) else {"score": round(score, 4)})
            )
