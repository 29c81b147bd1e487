"""Outline and count fruit.

Writes overlays, Labelme files beside copies of the photos, one COCO file and the counts.
"""

from argparse import ArgumentParser, Namespace

from orchardvision.cli._report import Report, add_inputs, add_search_options, add_weights
from orchardvision.io.coco import CocoFile
from orchardvision.io.frames import Capture
from orchardvision.io.outputs import Results
from orchardvision.io.tables import Table
from orchardvision.results import Instances


def add_arguments(parser: ArgumentParser) -> None:
    add_inputs(parser)
    add_weights(parser)
    add_search_options(parser)


def run(args: Namespace) -> int:
    return SegmentReport.run(args)


class SegmentReport(Report):
    entries = ("labelme", "overlays", "coco.json", "counts.csv")
    data = ("labelme", "coco.json")

    def __init__(self, args: Namespace, results: Results) -> None:
        super().__init__(args, results)
        self.model = self.open_model()
        self.coco = CocoFile(self.model.classes)
        self.counts = Table(self.out / "counts.csv", ["image", "count", *self.model.classes])

    def predict(self, frame: Capture) -> Instances:
        return self.model.predict(frame.image, min_score=self.args.min_score, scale=self.args.scale)

    def write(self, name: str, frame: Capture, fruit: Instances) -> None:
        photo = self.save_labels(name, frame, fruit)
        height, width = fruit.size
        self.coco.add(fruit.to_coco(), file_name=f"labelme/{photo}", width=width, height=height)
        self.counts.add([[photo, len(fruit), *fruit.counts.values()]])

    def finish(self) -> str:
        self.coco.save(self.out / "coco.json", "Model-labelled by orchardvision")
        return f"{len(self.coco.annotations)} fruit in {self.done} image(s)"
