"""Count and size each fruit of a row once.

Takes the frames of one drive, with sensor or stereo depth. Writes a row per fruit, their sizes, the
count and mass per metre, a picture and a point cloud of the row, and a video with ids.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import Any

import numpy as np

from orchardvision.cli._locating import LocatingReport, add_locator_options, size_bins, write_sizes
from orchardvision.cli._output import complain
from orchardvision.cli._recordings import add_sources
from orchardvision.io.errors import InputError
from orchardvision.io.files import write_json
from orchardvision.io.outputs import Results
from orchardvision.io.tables import Table
from orchardvision.io.video import VideoFile
from orchardvision.locate import FruitMap
from orchardvision.locate.mapping.fruit_map import (
    DENSITY_KG_M3,
    MIN_VISIBLE_SHARE,
    UNMAPPED,
)
from orchardvision.locate.mapping.pose_check import WrongPoses
from orchardvision.recordings.frame import Frame, Recording
from orchardvision.results import Fruits, Row
from orchardvision.results.base import cells

FRAMES_PER_SECOND = 10
_MAP_OPTIONS = {
    "row_depth_m": (float, None, "from the canopy's front to its back (default: found)"),
    "min_visible_share": (float, MIN_VISIBLE_SHARE, "of a fruit in its best view, to be counted"),
    "density_kg_m3": (float, DENSITY_KG_M3, "for the mass"),
    "hand_count": (int, None, "the true number of fruit in this stretch, which scales the totals"),
}


def add_arguments(parser: ArgumentParser) -> None:
    add_sources(parser)
    for name, (kind, default, text) in _MAP_OPTIONS.items():
        flag = "--" + name.replace("_", "-")
        if default is not None:
            text += f" (default {default})"
        parser.add_argument(flag, type=kind, default=default, help=text)
    parser.add_argument("--no-video", action="store_true", help="skip the video with ids")
    add_locator_options(parser)


def run(args: Namespace) -> int:
    if args.shard != "0/1":
        raise InputError("a survey needs all frames in one map, so it takes no shards")
    return SurveyReport.run(args)


class SurveyReport(LocatingReport):
    entries = (
        *("fruit.csv", "metres.csv", "sizes.csv", "sizes.png"),
        *("row.png", "row.ply", "ids.mp4", "summary.json"),
    )

    def __init__(self, args: Namespace, results: Results) -> None:
        self.map = FruitMap(**{name: getattr(args, name) for name in _MAP_OPTIONS})
        super().__init__(args, results)
        self.video = VideoFile(self.out / "ids.mp4", FRAMES_PER_SECOND)
        self.names: list[str] = []
        self.times: list[float | None] = []
        self.has_poses = False

    def sources(self) -> list[Recording]:
        found = super().sources()
        drives = sorted({each.path if each.is_video else each.path.parent for each in found})
        if len(drives) > 1:
            raise InputError(f"{drives[0]} and {drives[1]} are two drives; survey one at a time")
        return found

    def predict(self, frame: Frame) -> Fruits:
        """The frame's fruit with their ids in the map."""
        if frame.depth is None and frame.right is None:
            raise InputError("a survey needs depth or a right view, and this frame has neither")
        fruits = super().predict(frame)
        try:
            ids = self.map.add(fruits, frame.pose)
        except WrongPoses:
            self.is_hopeless = True
            raise
        self.times.append(frame.time_s)
        self.names.append(frame.name)
        self.has_poses |= frame.pose is not None
        return replace(fruits, ids=ids)[ids != UNMAPPED]

    def write(self, name: str, frame: Frame, fruits: Fruits) -> None:
        if not self.args.no_video:
            self.video.add(fruits.plot())

    def finish(self) -> str:
        self.video.close()
        fruit = self.map.fruit
        rows = zip(fruit.rows(), fruit.frames, strict=True)
        Table(self.out / "fruit.csv", [*fruit.columns, "image", "time_s"]).add(
            [*row, self.names[frame], self.times[frame]] for row, frame in rows
        )
        for name in ("row.png", "row.ply"):
            fruit.save(self.out / name)
        metres = fruit.per_metre()
        Table(self.out / "metres.csv", list(metres)).add(cells(np.column_stack([*metres.values()])))
        write_sizes(self.out, size_bins(fruit.diameters_m), len(fruit))
        summary = self._summary(fruit)
        write_json(self.out / "summary.json", summary)
        for stretch in summary["lost"]:
            complain("no pose from {from} to {to}, so those frames are left out".format(**stretch))
        if not self.map.is_whole:
            complain("too many frames are left out for this to be the row's count")
            self.failed.add("the count")
        frames = f"{self.map.placed} of {self.map.frames} frame(s)"
        seen = f"{len(fruit)} fruit seen over {fruit.length_m:.1f} m in {frames}"
        if summary["mass_kg"] is None:
            return seen
        total = f"{summary['count']} fruit are about {summary['mass_kg']:.1f} kg"
        return f"{seen}; at {fruit.density_kg_m3:.0f} kg/m3, {total}"

    def _summary(self, fruit: Row) -> dict[str, Any]:
        mass = float(fruit.per_metre()["mass_kg"].sum())
        return {
            "frames": len(self.names),
            "frames_placed": self.map.placed,
            "poses": "given" if self.has_poses else "estimated",
            "lost": [{"from": self.names[a], "to": self.names[b]} for a, b in self.map.lost],
            "length_m": round(fruit.length_m, 2),
            "seen": len(fruit),
            "count_factor": round(fruit.count_factor, 3),
            "count": round(fruit.count_factor * len(fruit)),
            "density_kg_m3": fruit.density_kg_m3,
            "mass_kg": None if np.isnan(mass) else round(mass, 2),
            "size_scale": self.locator.size_scale,
        }
