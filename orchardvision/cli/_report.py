"""What the prediction commands share: options, a guarded folder, and going on past a bad file."""

import glob
import os
from abc import ABC, abstractmethod
from argparse import ArgumentParser, Namespace
from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar, Generic, TypeVar

from PIL import Image
from tqdm import tqdm

from orchardvision.cli._output import complain, say
from orchardvision.cli._threads import read_ahead, write_behind
from orchardvision.io.errors import InputError
from orchardvision.io.files import existing, write_bytes, write_json, write_picture, writing
from orchardvision.io.frames import (
    Capture,
    FrameSource,
    FrameT,
    find_sources,
    left_out,
    with_unique_names,
)
from orchardvision.io.images import load_image
from orchardvision.io.names import camera_beside
from orchardvision.io.outputs import Results, reserved
from orchardvision.predictors.opening import AUTO, open_model
from orchardvision.results.base import Result
from orchardvision.results.labelme import Labels

DecodedT = TypeVar("DecodedT")


def add_inputs(
    parser: ArgumentParser, inputs: str = "photos, folders or videos", frame: str = "video frame"
) -> None:
    """Adds the options that every prediction command has."""
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help=inputs)
    add("--out", type=Path, help="the results' folder (default: a new one in runs/)")
    add("--overwrite", action="store_true", help="replace earlier results, unless they were edited")
    add(
        "--device",
        default=AUTO,
        help="such as cpu, cuda:0 or openvino (default: CUDA if there is one)",
    )
    add("--every", type=int, default=1, metavar="N", help=f"use every Nth {frame}")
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


class BaseReport(ABC, Generic[FrameT, DecodedT]):
    """Runs a model on frames, and writes each one's results under `out`, a staging folder.

    `decode`, `predict` and `write` each take the frames in order, and each in a thread of its own.
    After an `InputError` in any of them, the next frame follows.
    """

    entries: ClassVar[tuple[str, ...]]
    """The files and folders that it writes in `out`."""
    data: ClassVar[tuple[str, ...]] = ()
    """Those of them that can be trained on."""

    def __init__(self, args: Namespace, results: Results) -> None:
        self.args = args
        self.results = results
        self.out = results.staged
        self.done = 0
        self.is_hopeless = False  # a fault that spoils all frames ends the run, and nothing is kept
        self.failed: set[str] = set()  # the names of sources and frames

    @classmethod
    def run(cls, args: Namespace) -> int:
        """Runs the command. Plain mistakes are refused first, as opening a model takes seconds."""
        for path in filter(None, [*cls.input_paths(args), getattr(args, "camera", None)]):
            existing(path)
        if args.every < 1:
            raise InputError(f"--every must be at least 1, not {args.every}")
        shard, shards = _parse_shard(args.shard)
        if shards > 1 and args.out is None:
            raise InputError("shards need one --out folder to share")
        out = args.out / f"shard-{shard}-of-{shards}" if shards > 1 else args.out
        with reserved(out, args.command) as folder:
            results = Results(folder, cls.entries, data=cls.data, overwrite=args.overwrite)
            report = cls(args, results)
            sources = with_unique_names(report.sources())
            unused = report.unused(sources)
            with writing(folder):
                status = report._run_on(sources[shard::shards])
        for line in unused:
            say(line)
        return status

    @classmethod
    def input_paths(cls, args: Namespace) -> list[str]:
        """The inputs that are files or folders."""
        return args.inputs

    @abstractmethod
    def decode(self, name: str, frame: FrameT) -> DecodedT:
        """Reads one frame's pixels. `name` is a relative path without a suffix."""

    @abstractmethod
    def predict(self, frame: DecodedT) -> Any:
        """Runs the networks on it."""

    @abstractmethod
    def write(self, name: str, frame: DecodedT, result: Any) -> None:
        """Writes what `predict` gave."""

    @abstractmethod
    def finish(self) -> str:
        """Writes what covers all frames, and returns a one-line summary."""

    @abstractmethod
    def sources(self) -> Sequence[FrameSource[FrameT]]:
        """The files to go through."""

    def unused(self, sources: Sequence[FrameSource[FrameT]]) -> list[str]:
        """The summary's lines about the photos, videos and maps that no source reads."""
        partners = (getattr(self.args, option, None) for option in ("depth", "right"))
        inputs = [*self.input_paths(self.args), *filter(None, partners)]
        return left_out(inputs, (path for source in sources for path in source.files))

    def open_model(self) -> Any:
        """The command's model, from `--weights`."""
        args = self.args
        return open_model(args.command, args.weights, revision=args.revision, device=args.device)

    def save_picture(self, folder: str, name: str, result: Result) -> None:
        """Writes a result's picture."""
        write_picture(self.out / folder / f"{name}.jpg", result.plot(), quality=90)

    def _run_on(self, sources: Sequence[FrameSource[FrameT]]) -> int:
        """Goes on past a file or frame that fails; the exit status shows it."""
        try:
            self._predict_all(sources)
        except BaseException as error:
            # A stopped run keeps its finished frames, where they replace nothing.
            is_spoilt = self.is_hopeless or isinstance(error, OSError)
            if self.done and not (self.results.earlier or is_spoilt):
                self._publish()
            raise
        if self.results.earlier and self._would_lose_results():
            complain(f"{self.results.folder}: the earlier results stay, as the new are not whole")
        elif self.done or not self.failed:
            self._publish()
        return 1 if self.failed else 0

    def _publish(self) -> None:
        summary = self.finish()
        self.results.publish()
        if self.done:
            say(f"{summary}; results are in {self.results.folder}")

    def _would_lose_results(self) -> bool:
        """Whether all frames failed, or one that has earlier results did."""
        if self.failed and not self.done:
            return True
        for name in self.results.earlier:
            frame = PurePosixPath(os.path.splitext(name.partition("/")[2])[0])
            has_failed = str(frame) in self.failed or str(frame.parent) in self.failed
            if has_failed and not (self.out / name).exists():
                return True
        return False

    def _predict_all(self, sources: Sequence[FrameSource[FrameT]]) -> None:
        total = None if any(source.is_video for source in sources) else len(sources)
        with read_ahead(self._decoded(sources)) as frames, write_behind() as start:
            for source, name, frame in tqdm(
                frames, total=total, unit="image", leave=False, disable=None
            ):
                with self._going_on(source, name):
                    result = self.predict(frame)
                    start(partial(self._write_whole, source, name, frame, result))

    def _decoded(
        self, sources: Sequence[FrameSource[FrameT]]
    ) -> Generator[tuple[FrameSource[FrameT], str, DecodedT], None, None]:
        for source in sources:
            with self._going_on(source, source.name):
                for name, frame in source.frames(self.args.every):
                    with self._going_on(source, name):
                        yield source, name, self.decode(name, frame)

    def _write_whole(
        self, source: FrameSource[FrameT], name: str, frame: DecodedT, result: Any
    ) -> None:
        with self._going_on(source, name):
            try:
                self.write(name, frame, result)
            except BaseException:
                self._discard(name)
                raise
            self.done += 1

    def _discard(self, name: str) -> None:
        """Removes what was written of an unfinished frame."""
        for path in self.out.glob(f"*/{glob.escape(name)}.*"):
            if path.stem == Path(name).name and path.is_file():
                path.unlink()

    def _going_on(self, source: FrameSource[FrameT], name: str) -> AbstractContextManager[None]:
        def fail(error: Exception) -> None:
            if self.is_hopeless:
                raise error
            complain(error)
            self.failed.add(name)

        return source.guarded(name, fail)


class CaptureReport(BaseReport[Capture, DecodedT]):
    """A report on photos and videos."""

    def sources(self) -> Sequence[FrameSource[Capture]]:
        return find_sources(self.args.inputs)

    def camera_file(self, frame: Capture) -> Path | None:
        """The one that was named, else one that lies with the frame."""
        return self.args.camera or camera_beside(frame.path)


class Report(CaptureReport[Capture]):
    """One whose model needs only the image."""

    def decode(self, name: str, frame: Capture) -> Capture:
        return replace(frame, image=load_image(frame.image))

    def save_labels(self, name: str, frame: Capture, result: Labels) -> str:
        """Writes an overlay, and a Labelme file beside a copy of the photo, whose name it gives."""
        name_of_copy = name + (frame.path.suffix if frame.is_photo else ".jpg")
        copy = self.out / "labelme" / name_of_copy
        if frame.is_photo:
            write_bytes(copy, frame.path.read_bytes())
        else:
            write_picture(copy, Image.fromarray(result.image), quality=95)
        # Indented, the outlines would take longer to write than to find.
        write_json(self.out / "labelme" / f"{name}.json", result.to_labelme(copy.name), indent=None)
        self.save_picture("overlays", name, result)
        return name_of_copy


def _parse_shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdigit() and count.isdigit() and int(index) < int(count)):
        raise InputError(f"--shard is I/N with I from 0 to N - 1, not {text}")
    return int(index), int(count)
