"""The folder that `locate` writes."""

from collections import Counter
from pathlib import Path
from typing import Any

from orchardvision.draw import draw_histogram
from orchardvision.io.captures import Capture
from orchardvision.io.files import with_folder
from orchardvision.io.tables import Table
from orchardvision.locate import FruitLocator
from orchardvision.reports.base import Report, camera_beside
from orchardvision.results import Fruits

BIN_MM = 5


class LocateReport(Report[Capture]):
    """A row per fruit as CSV and JSON Lines, overlays, point clouds, and the sizes of all."""

    entries = ("fruit.csv", "fruit.jsonl", "overlays", "clouds", "sizes.csv", "sizes.png")

    def __init__(
        self, locator: FruitLocator, out: Path, overwrite: bool, clouds: bool = True, **options: Any
    ) -> None:
        """The `options` are those of `FruitLocator.locate`."""
        super().__init__(out, overwrite)
        self.locator, self.clouds, self.options = locator, clouds, options
        self.tables = [Table(path, ["image", *Fruits.columns]) for path in self.paths[:2]]
        self.sizes, self.sources = Counter[int](), Counter[str]()
        self.found = self.located = 0

    def add(self, name: str, frame: Capture) -> None:
        camera = self.options.get("camera") or camera_beside(frame.path)
        given: dict[str, Any] = {"camera": camera, "depth": frame.depth, "right": frame.right}
        fruits = self.locator.locate(frame.image, **self.options | given)
        fruits.plot().save(with_folder(self.out / "overlays" / f"{name}.jpg"), quality=90)
        if self.clouds:
            fruits.save(self.out / "clouds" / f"{name}.ply")
        for table in self.tables:
            table.add([name, *row] for row in fruits.rows())
        sized = fruits.diameters_m[fruits.diameters_m.isfinite()]
        self.sizes.update((1000 * sized // BIN_MM * BIN_MM).int().tolist())
        self.sources[fruits.depth_source] += 1
        self.found += len(fruits)
        self.located += int(fruits.located.sum())

    def finish(self) -> str:
        if self.sources:
            starts = range(min(self.sizes, default=0), max(self.sizes, default=-1) + 1, BIN_MM)
            bins = [(start, start + BIN_MM, self.sizes[start]) for start in starts]
            Table(self.out / "sizes.csv", ["from_mm", "to_mm", "count"]).add(bins)
            title = f"Diameter in mm: {self.sizes.total()} of {self.found} fruit were sized"
            draw_histogram(self.sizes, BIN_MM, title).save(self.out / "sizes.png")
        frames = " and ".join(f"{n} frame(s) with {kind} depth" for kind, n in self.sources.items())
        counts = f"{self.located} located and {self.sizes.total()} sized"
        return f"{self.found} fruit, {counts}, in {frames}"
