"""Turn boxes into model-labelled outlines, with SAM.

Writes Labelme files beside copies of the photos, overlays, and the exact masks as COCO. Crowds and
axes are copied.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from orchardvision.cli._report import Report, add_inputs
from orchardvision.io.coco import CocoFile
from orchardvision.io.files import existing
from orchardvision.io.frames import Capture, Source
from orchardvision.io.outputs import Results
from orchardvision.results import Instances


def add_arguments(parser: ArgumentParser) -> None:
    add_inputs(parser, "labelled sets with boxes")
    parser.add_argument("--weights", help="a SAM folder or Hub id (default: SAM 2.1 tiny)")
    parser.add_argument("--encoding", default="utf-8-sig", help="of JSON labels, such as gbk")


def run(args: Namespace) -> int:
    return LabelReport.run(args)


class LabelReport(Report):
    entries = ("labelme", "overlays", "coco.json")
    data = ("labelme", "coco.json")

    def __init__(self, args: Namespace, results: Results) -> None:
        super().__init__(args, results)
        from orchardvision.data.formats.axis_labels import ENDS
        from orchardvision.data.formats.discovery import find_labelled_axes, read_labelled_photos
        from orchardvision.data.formats.faults import Faults
        from orchardvision.data.outlining import DEFAULT_SAM, BoxOutliner
        from orchardvision.models.inference import checked_device

        self.labelled = [
            (split, photo)
            for root in map(existing, args.inputs)
            for split, photos in read_labelled_photos(root, ["apple"], args.encoding).items()
            for photo in photos
        ]
        self.photos = {photo.path: photo for _, photo in self.labelled}
        with_axes = {
            photo.path: photo
            for root in map(existing, args.inputs)
            # Points that are no axes must not stop the outlining; the summary counts them.
            for photos in find_labelled_axes(root, args.encoding, Faults([])).values()
            for photo in photos
            if any(each.axis for each in photo.annotations)
        }
        self.without_points = sum(
            path not in with_axes for path, x in self.photos.items() if x.points or x.lines
        )
        self.photos |= with_axes
        self.classes = sorted(
            {x.label for photo in self.photos.values() for x in photo.annotations}
        )
        self.outliner = BoxOutliner(args.weights or DEFAULT_SAM, str(checked_device(args.device)))
        category = {"keypoints": ENDS, "skeleton": [[1, 2]]} if with_axes else {}
        self.coco = CocoFile(self.classes, **category)
        self.outlined = 0

    def sources(self) -> list[Source]:
        return [  # each split keeps a folder of its own
            Source(photo.path, Path(split, photo.path.stem).as_posix())
            for split, photo in self.labelled
        ]

    def decode(self, name: str, frame: Capture) -> Capture:
        return frame  # the labels know where its pixels are

    def predict(self, frame: Capture) -> Instances:
        return self.outliner.outline(self.photos[frame.path], self.classes)

    def write(self, name: str, frame: Capture, fruit: Instances) -> None:
        photo = self.save_labels(name, frame, fruit)
        height, width = fruit.size
        self.coco.add(fruit.to_coco(), file_name=f"labelme/{photo}", width=width, height=height)
        self.outlined += int(np.isfinite(fruit.scores).sum())

    def finish(self) -> str:
        self.coco.save(self.out / "coco.json", "Model-labelled by orchardvision")
        summary = f"{self.outlined} boxes in {self.done} image(s) now have model-labelled outlines"
        if self.without_points:
            summary += f"; the points of {self.without_points} are no axes, and were not copied"
        return summary
