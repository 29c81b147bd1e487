"""What the prediction commands share: options, a guarded folder, and going on past a bad file."""

import os
import shutil
from abc import ABC, abstractmethod
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from PIL import Image
from tqdm import tqdm

from orchardvision.cli._output import complain, unused_folder
from orchardvision.io.errors import InputError
from orchardvision.io.files import existing, with_folder, write_json
from orchardvision.io.frames import Capture, Source, find_sources
from orchardvision.io.images import RGB
from orchardvision.io.names import camera_beside
from orchardvision.predictors.opening import AUTO, open_model
from orchardvision.results.base import Result
from orchardvision.results.labelme import Labels


def add_inputs(parser: ArgumentParser, inputs: str = "photos, folders or videos") -> None:
    """Adds the options that every prediction command has."""
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help=inputs)
    add("--out", type=Path, help="the results' folder (default: a new one in runs/)")
    add("--overwrite", action="store_true", help="replace results already there")
    add("--device", default=AUTO, help="such as cpu or cuda:0 (default: CUDA if there is one)")
    add("--every", type=int, default=1, metavar="N", help="use every Nth video frame")
    is_launched = "TORCHELASTIC_RUN_ID" in os.environ
    add(
        "--shard",
        metavar="I/N",
        default="{RANK}/{WORLD_SIZE}".format_map(os.environ) if is_launched else "0/1",
        help="take every Nth file from the Ith, counted from 0 (default: torchrun's rank)",
    )


def add_weights(parser: ArgumentParser) -> None:
    """Adds the options that choose a model."""
    parser.add_argument("--weights", help="a bundled name, a weight or exported folder, a Hub id")
    parser.add_argument("--revision", help="a branch, tag or commit on the Hub")


def add_camera(parser: ArgumentParser) -> None:
    """Adds the option that names a camera file."""
    parser.add_argument("--camera", help="a calibration file (default: the one with the photos)")


def add_search_options(parser: ArgumentParser) -> None:
    """Adds the segmenter's options."""
    parser.add_argument("--min-score", type=float, default=0.5, help="from 0 to 1 (default 0.5)")
    parser.add_argument(
        "--scale", type=float, default=1.0, help="2 finds tinier fruit; 0.5 is faster"
    )


class Report(ABC):
    """Runs a model on frames, writing each one's results under `out` as they come.

    Plain mistakes are refused first, since opening a model can take seconds.
    """

    entries: ClassVar[tuple[str, ...]]
    """The files and folders that it writes in `out`."""

    def __init__(self, args: Namespace) -> None:
        self.args = args
        self.done = self.failed = 0
        for path in filter(None, [*args.inputs, getattr(args, "camera", None)]):
            existing(path)
        if args.every < 1:
            raise InputError(f"--every must be at least 1, not {args.every}")
        self.shard, self.shards = _parse_shard(args.shard)
        if self.shards == 1:
            self.out = args.out or unused_folder(args.command)
            self.outputs = [self.out / entry for entry in self.entries]
        elif args.out is None:
            raise InputError("shards need one --out folder to share")
        else:  # every shard must see the same list of files, so all their results are no inputs
            self.outputs = [args.out / f"shard-{i}-of-{self.shards}" for i in range(self.shards)]
            self.out = self.outputs[self.shard]
        for path in filter(Path.exists, (self.out / entry for entry in self.entries)):
            # A data set has folders of these names too.
            if path.name in ("depth", "disparity") and not (self.out / "pictures").exists():
                raise FileExistsError(f"{path}: looks like measurements; choose another --out")
            if not args.overwrite:
                raise FileExistsError(f"{path}: exists; choose another --out, or pass --overwrite")

    @abstractmethod
    def add(self, name: str, frame: Capture) -> None:
        """Predicts one frame. `name` is a relative path without a suffix."""

    @abstractmethod
    def finish(self) -> str:
        """Writes what covers all frames, and returns a one-line summary."""

    def sources(self) -> list[Source]:
        """The files to go through."""
        return find_sources(self.args.inputs, self.outputs)

    def open_model(self) -> Any:
        """The command's model, from `--weights`."""
        args = self.args
        return open_model(args.command, args.weights, revision=args.revision, device=args.device)

    def camera_file(self, frame: Capture) -> Path | None:
        """The one that was named, else one that lies with the frame."""
        return self.args.camera or camera_beside(frame.path)

    def save_picture(self, folder: str, name: str, result: Result) -> None:
        """Writes a result's picture."""
        result.plot().save(with_folder(self.out / folder / f"{name}.jpg"), quality=90)

    def save_labels(self, name: str, photo: Path | RGB, result: Labels) -> str:
        """Writes an overlay, and a Labelme file beside a copy of the photo, whose name it gives."""
        name_of_copy = name + (photo.suffix if isinstance(photo, Path) else ".jpg")
        copy = with_folder(self.out / "labelme" / name_of_copy)
        if isinstance(photo, Path):
            shutil.copyfile(photo, copy)
        else:
            Image.fromarray(photo).save(copy, quality=95)
        write_json(copy.with_suffix(".json"), result.to_labelme(copy.name))
        self.save_picture("overlays", name, result)
        return name_of_copy

    def run(self) -> int:
        """Goes on past a file or frame that fails; the exit status shows it."""
        sources = self.sources()[self.shard :: self.shards]
        total = None if any(source.is_video for source in sources) else len(sources)
        for table in filter(Path.is_file, (self.out / entry for entry in self.entries)):
            table.unlink()  # or a run that fails would leave an old one
        try:
            with tqdm(total=total, unit="image", leave=False, disable=None) as progress:
                for source in sources:
                    with self._going_on(source.path):
                        self._add_frames(source, progress)
        finally:
            summary = self.finish()
        if self.done:
            print(f"{summary}; results are in {self.out}")
        return 1 if self.failed else 0

    def _add_frames(self, source: Source, progress: Any) -> None:
        for name, frame in source.frames(self.args.every):
            with self._going_on(
                source.path, f", frame {Path(name).name}" if source.is_video else ""
            ):
                self.add(name, frame)
                self.done += 1
            progress.update()

    @contextmanager
    def _going_on(self, path: Path, frame: str = "") -> Iterator[None]:
        try:
            yield
        except (InputError, FileNotFoundError, PermissionError) as error:
            complain(error if str(path) in str(error) else InputError(f"{path}{frame}: {error}"))
            self.failed += 1


def _parse_shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdigit() and count.isdigit() and int(index) < int(count)):
        raise InputError(f"--shard is I/N with I from 0 to N - 1, not {text}")
    return int(index), int(count)
