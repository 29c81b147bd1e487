"""Find which way each apple hangs.

Writes arrows on the photos, Labelme files beside copies of them, and a row per fruit.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from orchardvision.cli._report import Report, add_inputs, add_weights
from orchardvision.io.frames import Capture
from orchardvision.io.outputs import Results
from orchardvision.io.tables import Table
from orchardvision.predictors.opening import is_exported_locator, open_model
from orchardvision.results import Axes

_COLUMNS = "image x0 y0 x1 y1 stem_x stem_y calyx_x calyx_y angle tilt score"


def add_arguments(parser: ArgumentParser) -> None:
    add_inputs(parser)
    add_weights(parser)
    finder = parser.add_mutually_exclusive_group()
    finder.add_argument("--segmenter", help="the weights that find the fruit (default: bundled)")
    finder.add_argument("--crops", action="store_true", help="each photo is the crop of one fruit")


def run(args: Namespace) -> int:
    return DirectionReport.run(args)


class DirectionReport(Report):
    entries = ("labelme", "overlays", "directions.csv")
    data = ("labelme",)

    def __init__(self, args: Namespace, results: Results) -> None:
        super().__init__(args, results)
        self.model = self.open_model()
        finder = args.segmenter
        if args.weights and is_exported_locator(Path(args.weights).expanduser()):
            finder = finder or args.weights
        self.segmenter = None if args.crops else open_model("segment", finder, device=args.device)
        self.table = Table(self.out / "directions.csv", _COLUMNS.split())
        self.found = 0

    def predict(self, frame: Capture) -> Axes:
        boxes = self.segmenter.predict(frame.image).boxes if self.segmenter else None
        return self.model.predict(frame.image, boxes)

    def write(self, name: str, frame: Capture, axes: Axes) -> None:
        photo = self.save_labels(name, frame, axes)
        columns = axes.boxes, axes.stem, axes.calyx, axes.angles, axes.tilts, axes.scores
        rows = np.column_stack(columns).astype(float).round(2).tolist()
        self.table.add([photo, *row] for row in rows)
        self.found += len(axes)

    def finish(self) -> str:
        return f"{self.found} fruit in {self.done} image(s)"
