"""The bundled models at work on the bundled sample, a rendered tree that they never saw."""

import shutil
from pathlib import Path

from PIL import Image

from orchardvision.hub.sources import SAMPLE
from orchardvision.io.captures import Capture
from orchardvision.io.files import new_folder
from orchardvision.locate import FruitLocator
from orchardvision.reports.locate import LocateReport


def run_demo(out: Path) -> str:
    """Writes the sample, its pick list and `demo.jpg` into a new folder. Returns a summary."""
    with new_folder(out) as staged:
        shutil.copytree(SAMPLE, staged, dirs_exist_ok=True, copy_function=shutil.copyfile)
        report, photo = LocateReport(FruitLocator(), staged, overwrite=False), staged / "tree.jpg"
        report.add("tree", Capture(photo, photo, depth=staged / "depth.png"))
        summary = report.finish()

        estimate = report.locator.monocular.predict(photo, camera=staged / "camera.json").plot()
        with (
            Image.open(staged / "overlays/tree.jpg") as fruit,
            Image.open(report.paths[-1]) as sizes,
        ):
            half = fruit.height // 2
            panels = [
                each.resize((each.width * half // each.height, half)) for each in (sizes, estimate)
            ]
            width = fruit.width + max(panel.width for panel in panels)
            picture = Image.new("RGB", (width, fruit.height), "white")
            picture.paste(fruit)
            for row, panel in enumerate(panels):
                picture.paste(panel, (fruit.width, row * half))
        picture.save(staged / "demo.jpg", quality=90)
    return summary
