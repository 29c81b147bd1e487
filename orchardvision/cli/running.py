"""What the prediction commands share: options, devices, shards, and going on past a bad file."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from tqdm import tqdm

from orchardvision.cli.output import complain, unused_folder
from orchardvision.io.files import existing

if TYPE_CHECKING:
    from collections.abc import Iterator

    from orchardvision.reports.base import Report

_BAD_INPUT = (ValueError, FileNotFoundError, PermissionError)


class Frames(Protocol):
    """A file that holds one frame, or as a video many."""

    @property
    def path(self) -> Path: ...

    @property
    def is_video(self) -> bool: ...

    def frames(self, every: int = 1) -> Iterator[tuple[str, Any]]: ...


def add_command(
    commands: Any, name: str, summary: str, inputs: str = "photos, folders or videos"
) -> argparse.ArgumentParser:
    """Adds a command with the options that all have."""
    command: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    command.add_argument("inputs", nargs="+", metavar="INPUT", help=inputs)
    command.add_argument(
        "--out", type=Path, help=f"the results' folder (default: a new runs/{name})"
    )
    command.add_argument("--overwrite", action="store_true", help="replace results already there")
    command.add_argument("--device", help="such as cpu or cuda:0 (default: CUDA if there is one)")
    command.add_argument(
        "--every", type=int, default=1, metavar="N", help="use every Nth video frame"
    )
    launched = "TORCHELASTIC_RUN_ID" in os.environ
    command.add_argument(
        "--shard",
        metavar="I/N",
        default="{RANK}/{WORLD_SIZE}".format_map(os.environ) if launched else "0/1",
        help="take every Nth file from the Ith, counted from 0 (default: torchrun's rank)",
    )
    return command


def results_folder(args: argparse.Namespace) -> Path:
    """Also refuses plain mistakes, before the slow imports."""
    for path in args.inputs:
        existing(path)
    if args.every < 1:
        raise ValueError(f"--every must be at least 1, not {args.every}")
    index, count = _shard(args)
    if count == 1:
        return args.out or unused_folder(args.command)
    if args.out is None:
        raise ValueError("shards need one --out folder to share")
    return _shard_folder(args.out, index, count)


def _shard_folder(out: Path, index: int, count: int) -> Path:
    return out / f"shard-{index}-of-{count}"


def _shard(args: argparse.Namespace) -> tuple[int, int]:
    index, _, count = args.shard.partition("/")
    if not (index.isdigit() and count.isdigit() and int(index) < int(count)):
        raise ValueError(f"--shard is I/N with I from 0 to N - 1, not {args.shard}")
    return int(index), int(count)


def device(args: argparse.Namespace, *weights: str | None) -> str:
    """The one asked for, else this process's GPU if PyTorch is to run the weights."""
    import torch

    exported = any(any(Path(each).rglob("model.onnx")) for each in weights if each)
    gpu = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    return args.device or (gpu if torch.cuda.is_available() and not exported else "cpu")


def earlier_results(report: Report[Any], args: argparse.Namespace) -> list[Path]:
    """The folders whose photos are not inputs. Every shard must see the same list of files."""
    count = _shard(args)[1]
    shards = [_shard_folder(args.out, i, count) for i in range(count)] if count > 1 else []
    return report.paths + shards


def run(report: Report[Any], args: argparse.Namespace, sources: Sequence[Frames]) -> int:
    """Goes on past a file or frame that fails; the exit status shows it."""
    index, count = _shard(args)
    sources, done, failures = sources[index::count], 0, 0
    total = None if any(source.is_video for source in sources) else len(sources)

    for table in filter(Path.is_file, report.paths):  # else a run that fails would leave old ones
        table.unlink()

    def fail(source: Frames, error: Exception, frame: str = "") -> None:
        nonlocal failures
        named = str(source.path) in str(error)
        complain(error if named else ValueError(f"{source.path}{frame}: {error}"))
        failures += 1

    try:
        with tqdm(total=total, unit="image", leave=False, disable=None) as progress:
            for source in sources:
                try:
                    for name, frame in source.frames(args.every):
                        try:
                            report.add(name, frame)
                            done += 1
                        except _BAD_INPUT as error:
                            fail(source, error, f", frame {Path(name).name}" * source.is_video)
                        progress.update()
                except _BAD_INPUT as error:
                    fail(source, error)
    finally:
        summary = report.finish()
    if done:
        print(f"{summary}; results are in {report.out}")
    return int(failures > 0)
