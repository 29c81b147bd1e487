"""Found fruit as Labelme and COCO labels, to correct and train on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from orchardvision.results.instances import Instances


def to_labelme(fruit: Instances, image_path: str) -> dict[str, Any]:
    """A Labelme file's content. The parts of a fruit that a leaf divides share a group id."""
    shapes = []
    for index, (name, crop) in enumerate(zip(fruit.names, fruit.crops, strict=True)):
        polygons = [polygon.round(1).tolist() for polygon in crop.to_polygons()]
        box = fruit.boxes[index].double().numpy().round(1).reshape(2, 2).tolist()
        for points in polygons or [box]:
            shapes.append(
                {
                    "label": name,
                    "points": points,
                    "group_id": index if len(polygons) > 1 else None,
                    "description": f"model-labelled, score {fruit.scores[index]:.2f}",
                    "shape_type": "polygon" if polygons else "rectangle",
                    "flags": {},
                }
            )
    return {
        "version": "5.0.0",
        "flags": {},
        "shapes": shapes,
        "imagePath": image_path,
        "imageData": None,
        "imageHeight": fruit.size[0],
        "imageWidth": fruit.size[1],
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
            x0, y0, x1, y1 = fruit.boxes[index].tolist()
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": len(images),
                    "category_id": int(fruit.labels[index]) + 1,
                    "bbox": [round(value, 2) for value in (x0, y0, x1 - x0, y1 - y0)],
                    "area": crop.area,
                    "iscrowd": 0,
                    "segmentation": crop.to_rle(height, width),
                    "score": round(float(fruit.scores[index]), 4),
                }
            )
