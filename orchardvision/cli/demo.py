"""Locate the apples in a bundled sample frame.

Writes the sample, which is a rendered tree that no model saw, its pick list and `demo.jpg`.
"""

import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from PIL import Image

from orchardvision.cli import locate
from orchardvision.cli._output import unused_folder
from orchardvision.io.files import new_folder
from orchardvision.io.frames import Capture
from orchardvision.io.hub import SAMPLE


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, help="a new or empty folder (default: runs/demo)")


def run(args: Namespace) -> int:
    out = args.out or unused_folder("demo")
    with new_folder(out) as staged:
        shutil.copytree(SAMPLE, staged, dirs_exist_ok=True, copy_function=shutil.copyfile)
        photo = staged / "tree.jpg"
        parser = ArgumentParser()
        locate.add_arguments(parser)
        report = locate.LocateReport(
            parser.parse_args([str(photo), f"--out={staged}", "--shard=0/1"])
        )
        report.add("tree", Capture(photo, photo, depth=staged / "depth.png"))
        summary = report.finish()
        estimate = report.locator.monocular.predict(photo, camera=staged / "camera.json")
        with (
            Image.open(staged / "overlays/tree.jpg") as fruit,
            Image.open(staged / "sizes.png") as sizes,
        ):
            _beside(fruit, [sizes, estimate.plot()]).save(staged / "demo.jpg", quality=90)
    print(f"{summary}; open {out / 'demo.jpg'}")
    return 0


def _beside(main: Image.Image, panels: list[Image.Image]) -> Image.Image:
    """A picture with smaller ones down its right side."""
    height = main.height // len(panels)
    panels = [each.resize((each.width * height // each.height, height)) for each in panels]
    picture = Image.new("RGB", (main.width + max(x.width for x in panels), main.height), "white")
    picture.paste(main)
    for row, panel in enumerate(panels):
        picture.paste(panel, (main.width, row * height))
    return picture
