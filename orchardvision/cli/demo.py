"""Locate the apples in a bundled sample frame.

Writes the sample, which is a rendered tree that no model saw, its pick list and `demo.jpg`.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from PIL import Image

from orchardvision.cli import locate
from orchardvision.cli._output import say
from orchardvision.io.files import files_below, require_empty, write_bytes, write_picture, writing
from orchardvision.io.hub import SAMPLE
from orchardvision.io.outputs import Results, reserved
from orchardvision.recordings import open_frames


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, help="a new or empty folder (default: runs/demo)")


def run(args: Namespace) -> int:
    sample = files_below(SAMPLE)
    with reserved(args.out, "demo") as folder:
        require_empty(folder)
        entries = (*sample, *locate.LocateReport.entries, "demo.jpg")
        results = Results(folder, entries, data=sample)
        for name in sample:
            write_bytes(results.staged / name, (SAMPLE / name).read_bytes())
        with writing(folder):
            summary = _locate_sample(results)
            results.publish()
    say(f"{summary}; open {folder / 'demo.jpg'}")
    return 0


def _locate_sample(results: Results) -> str:
    staged = results.staged
    photo = staged / "tree.jpg"
    parser = ArgumentParser()
    locate.add_arguments(parser)
    report = locate.LocateReport(parser.parse_args([photo.name]), results)
    [frame] = open_frames(photo, depth=staged / "depth.png")
    report.write(frame.name, frame, report.predict(frame))
    summary = report.finish()
    estimate = report.locator.monocular.predict(photo, camera=staged / "camera.json")
    with (
        Image.open(staged / "overlays/tree.jpg") as fruit,
        Image.open(staged / "sizes.png") as sizes,
    ):
        write_picture(staged / "demo.jpg", _beside(fruit, [sizes, estimate.plot()]), quality=90)
    return summary


def _beside(main: Image.Image, panels: list[Image.Image]) -> Image.Image:
    """A picture with smaller ones down its right side."""
    height = main.height // len(panels)
    panels = [each.resize((each.width * height // each.height, height)) for each in panels]
    picture = Image.new("RGB", (main.width + max(x.width for x in panels), main.height), "white")
    picture.paste(main)
    for row, panel in enumerate(panels):
        picture.paste(panel, (main.width, row * height))
    return picture
