"""What `locate` and `survey` share: the locator's options, and the counts by diameter."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

import numpy as np

from orchardvision.cli._recordings import FrameReport
from orchardvision.cli._report import add_search_options
from orchardvision.geometry.transforms import as_transform
from orchardvision.io.files import write_picture
from orchardvision.io.outputs import Results
from orchardvision.io.tables import Table
from orchardvision.locate.locator import SETTINGS, FruitLocator
from orchardvision.predictors.opening import LOCATOR_PARTS
from orchardvision.recordings import Frame
from orchardvision.results import Fruits
from orchardvision.results.draw import draw_histogram

BIN_MM = 5


def add_locator_options(parser: ArgumentParser) -> None:
    """Adds the options that `LocatingReport` reads."""
    parser.add_argument("--camera-to-robot", metavar="FILE", help="a 4x4 matrix, in metres")
    parser.add_argument("--size-scale", type=float, help="the factor that calibrate found")
    parser.add_argument("--size-scale-error", type=float, help="and its error, such as 0.03")
    add_search_options(parser)
    parser.add_argument("--weights", help="an exported locator (default: the bundled models)")
    for part in LOCATOR_PARTS.values():
        parser.add_argument(f"--{part}", metavar="WEIGHTS", help="your own, for this model")


class LocatingReport(FrameReport):
    """A report that locates the fruit in each frame."""

    def __init__(self, args: Namespace, results: Results) -> None:
        super().__init__(args, results)
        self.camera_to_robot = as_transform(args.camera_to_robot) if args.camera_to_robot else None
        options = {name: getattr(args, name) for name in (*LOCATOR_PARTS.values(), *SETTINGS)}
        given = {name: value for name, value in options.items() if value is not None}
        self.locator = FruitLocator.from_pretrained(args.weights, device=args.device, **given)

    def predict(self, frame: Frame) -> Fruits:
        """The frame's pick list."""
        to_robot = None if self.camera_to_robot is None else self.camera_to_robot @ frame.to_raw
        return self.locator.locate(
            frame.image,
            camera=frame.camera,
            depth=frame.depth,
            right=frame.right,
            camera_to_robot=to_robot,
            min_score=self.args.min_score,
            scale=self.args.scale,
        )


def size_bins(diameters_m: np.ndarray) -> Counter[int]:
    """How many of the known diameters lie in each bin, by its start in millimetres."""
    millimetres = 1000 * diameters_m[np.isfinite(diameters_m)]
    return Counter((millimetres // BIN_MM * BIN_MM).astype(int).tolist())


def write_sizes(folder: Path, sizes: Counter[int], found: int) -> None:
    """Writes `sizes.csv` and `sizes.png`."""
    starts = range(min(sizes, default=0), max(sizes, default=-1) + 1, BIN_MM)
    bins = [(start, start + BIN_MM, sizes[start]) for start in starts]
    Table(folder / "sizes.csv", ["from_mm", "to_mm", "count"]).add(bins)
    title = f"Diameter in mm: {sizes.total()} of {found} fruit were sized"
    write_picture(folder / "sizes.png", draw_histogram(sizes, BIN_MM, title))
