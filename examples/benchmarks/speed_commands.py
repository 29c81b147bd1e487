"""Each command's time per frame, beside the Python call that it wraps, which also reads the files.

A command runs on a few frames and on many. The difference leaves out opening the models.
"""

import io
import shutil
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

from timing import in_ms, median_seconds, print_head, print_row

from orchardvision import Camera, FruitLocator, FruitMap, open_frames
from orchardvision.cli import main
from orchardvision.io.images import load_image
from orchardvision.locate.locator import FAST_STEREO
from orchardvision.synthetic import render, write_frames

FEW, MANY = 2, 10


def repeated(frames: Path, kinds: list[str], folder: Path, count: int) -> Path:
    """A folder with that many copies of another's first frame."""
    for kind in kinds:
        first = min((frames / kind).iterdir())
        (folder / kind).mkdir(parents=True)
        for index in range(count):
            shutil.copyfile(first, folder / kind / f"{index}{first.suffix}")
    shutil.copyfile(frames / "camera.json", folder / "camera.json")
    return folder


def python_calls(locator: FruitLocator, folder: Path) -> dict[str, Callable[[], Any]]:
    photo, camera = min((folder / "rgb").iterdir()), folder / "camera.json"
    row = FruitMap()

    def direction() -> Any:
        image = load_image(photo)
        return locator.pose.predict(image, locator.segmenter.predict(image).boxes)

    def survey() -> Any:
        frame = next(open_frames(photo, depth=folder / "depth/0.png", camera=camera))
        return row.add(locator.locate(frame.image, camera=frame.camera, depth=frame.depth))

    if (folder / "right").exists():
        return {"stereo": lambda: locator.stereo.predict(photo, folder / "right" / photo.name)}
    return {
        "segment": lambda: locator.segmenter.predict(photo),
        "direction": direction,
        "depth": lambda: locator.monocular.predict(photo, camera=camera),
        "locate": lambda: locator.locate(photo, camera=camera, depth=folder / "depth/0.png"),
        "survey": survey,
    }


def seconds_per_frame(command: list[str], few: Path, many: Path) -> float:
    def run(folder: Path) -> None:
        out = folder.with_name("out")
        with suppress(FileNotFoundError):
            shutil.rmtree(out)
        with redirect_stdout(io.StringIO()):
            main([*command, str(folder), "--out", str(out)])
        if not any(out.iterdir()):
            raise SystemExit(f"{command[0]} failed")

    longer, shorter = (median_seconds(lambda x=x: run(x), 1) for x in (many, few))
    return (longer - shorter) / (MANY - FEW)


def inputs(args: Namespace, scratch: Path) -> Iterator[tuple[str, Path, Path]]:
    """Each size's name, and its folders of few and of many frames."""
    small = scratch / "small"
    write_frames(small, [("0", render(1_000_100, Camera.centred(640, 480, 520), baseline=0.06))])
    for name, frames, partner in (
        ("640x480", small, "depth"),
        ("640x480", small, "right"),
        ("1920x1080", args.data / "kinect-orchard", "depth"),
        ("1280x720", args.rendered, "right"),
    ):
        folders = (scratch / f"{name}-{partner}" / str(count) for count in (FEW, MANY))
        yield name, *(repeated(frames, ["rgb", partner], x, int(x.name)) for x in folders)


def time_commands(args: Namespace, scratch: Path) -> None:
    in_pytorch = FruitLocator()
    exported = in_pytorch.export(scratch / "export")
    locators = {"PyTorch": in_pytorch, "ONNX": FruitLocator.from_pretrained(exported)}
    print_head("Command", "Frame", *(f"{x}: {y}" for x in locators for y in ("call", "command")))
    for size, few, many in inputs(args, scratch):
        calls = {name: python_calls(locator, few) for name, locator in locators.items()}
        for command in calls["ONNX"]:
            weights = {"PyTorch": FAST_STEREO if command == "stereo" else None, "ONNX": exported}
            cells = []
            for runtime, source in weights.items():
                call = median_seconds(calls[runtime][command], args.rounds)
                words = [command, f"--weights={source}"] if source else [command]
                frame = seconds_per_frame(words, few, many)
                cells += [in_ms(call), f"{frame / call:.2f}x"]
            print_row(f"`{command}`", size, *cells)
