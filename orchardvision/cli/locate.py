"""List each fruit's position, size and axis.

Writes a row per fruit as CSV and JSON Lines, overlays, point clouds, the sizes of all, and the
camera's poses if there are any.
"""

from argparse import ArgumentParser, Namespace
from collections import Counter

import numpy as np
from scipy.spatial.transform import Rotation

from orchardvision.cli._locating import LocatingReport, add_locator_options, size_bins, write_sizes
from orchardvision.cli._recordings import add_sources
from orchardvision.io.outputs import Results
from orchardvision.io.tables import Table
from orchardvision.recordings import Frame
from orchardvision.results import Fruits

_POSE_COLUMNS = ("image", "time_s", "x_m", "y_m", "z_m", "qx", "qy", "qz", "qw")


def add_arguments(parser: ArgumentParser) -> None:
    add_sources(parser)
    parser.add_argument("--no-ply", action="store_true", help="skip the point clouds, 1 MB each")
    add_locator_options(parser)


def run(args: Namespace) -> int:
    return LocateReport.run(args)


class LocateReport(LocatingReport):
    entries = (
        "fruit.csv",
        "fruit.jsonl",
        "overlays",
        "clouds",
        "sizes.csv",
        "sizes.png",
        "poses.csv",
    )
    needs_poses = False

    def __init__(self, args: Namespace, results: Results) -> None:
        super().__init__(args, results)
        columns = ["image", *Fruits.columns, "time_s"]
        self.tables = [Table(self.out / name, columns) for name in self.entries[:2]]
        self.poses = Table(self.out / "poses.csv", _POSE_COLUMNS)
        self.sizes = Counter[int]()
        self.depth_sources = Counter[str]()
        self.found = self.located = 0

    def write(self, name: str, frame: Frame, fruits: Fruits) -> None:
        self.save_picture("overlays", name, fruits)
        if not self.args.no_ply:
            fruits.save(self.out / "clouds" / f"{name}.ply")
        time_s = None if frame.time_s is None else round(frame.time_s, 6)
        for table in self.tables:
            table.add([name, *row, time_s] for row in fruits.rows())
        if frame.pose is not None:
            quaternion = Rotation.from_matrix(frame.pose[:3, :3]).as_quat(canonical=True)
            numbers = np.append(frame.pose[:3, 3], quaternion).round(6).tolist()
            self.poses.add([[name, time_s, *numbers]])
        self.sizes += size_bins(fruits.diameters_m)
        self.depth_sources[fruits.depth_source] += 1
        self.found += len(fruits)
        self.located += int(fruits.located.sum())

    def finish(self) -> str:
        if self.depth_sources:
            write_sizes(self.out, self.sizes, self.found)
        frames = [
            f"{count} frame(s) with {kind} depth" for kind, count in self.depth_sources.items()
        ]
        counts = f"{self.located} located and {self.sizes.total()} sized"
        return f"{self.found} fruit, {counts}, in {' and '.join(frames)}"
