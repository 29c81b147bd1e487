"""The commands that run a model on photos, folders and videos."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from orchardvision.cli.output import complain, unused_folder
from orchardvision.io.files import existing

if TYPE_CHECKING:
    import torch

    from orchardvision.io.frames import PairSource, Source
    from orchardvision.reports.base import Report


def add_commands(commands: Any) -> None:
    """Adds the commands to argparse's subparsers."""
    segment = _add_command(commands, "segment", "outline and count fruit")
    segment.add_argument("--min-score", type=float, default=0.5, help="from 0 to 1 (default 0.5)")
    segment.add_argument(
        "--scale", type=float, default=1.0, help="2 finds tinier fruit; 0.5 is faster (default 1)"
    )
    segment.set_defaults(run=_segment)
    depth = _add_command(commands, "depth", "estimate depth in metres from single photos")
    depth.add_argument("--camera", help="a camera JSON file (default: each photo's EXIF data)")
    depth.set_defaults(run=_depth)
    pairs = "LEFT RIGHT as photos, folders or videos; or one folder that holds left/ and right/"
    stereo = _add_command(
        commands, "stereo", "match rectified pairs, for disparity and depth", pairs
    )
    stereo.add_argument(
        "--camera",
        help="the left camera with its baseline: JSON, or Middlebury's or KITTI's .txt "
        "(default: a camera.json or calib.txt with the views; without any, no depth)",
    )
    stereo.add_argument("--max-disparity", type=int, metavar="PX", help="the range to search")
    stereo.add_argument("--ply", action="store_true", help="also write coloured point clouds")
    stereo.set_defaults(run=_stereo)
    direction = _add_command(commands, "direction", "find which way each apple hangs")
    finder = direction.add_mutually_exclusive_group()
    finder.add_argument("--segmenter", help="the weights that find the fruit (default: bundled)")
    finder.add_argument("--crops", action="store_true", help="each photo is the crop of one fruit")
    direction.set_defaults(run=_direction)


def _add_command(
    commands: Any, name: str, summary: str, inputs: str = "photos, folders or videos"
) -> argparse.ArgumentParser:
    command: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    command.add_argument("inputs", nargs="+", metavar="INPUT", help=inputs)
    command.add_argument(
        "--out", type=Path, help=f"the results' folder (default: a new runs/{name})"
    )
    command.add_argument("--overwrite", action="store_true", help="replace results already there")
    command.add_argument("--weights", help="a bundled name, a folder or a Hub id")
    command.add_argument("--revision", help="a branch, tag or commit on the Hub")
    command.add_argument("--device", help="such as cpu or cuda:0 (default: CUDA if there is one)")
    command.add_argument(
        "--every", type=int, default=1, metavar="N", help="use every Nth video frame"
    )
    return command


def _check(args: argparse.Namespace) -> Path:
    """Refuses plain mistakes before the slow imports. Returns the results' folder."""
    for path in args.inputs:
        existing(path)
    if args.every < 1:
        raise ValueError(f"--every must be at least 1, not {args.every}")
    return args.out or unused_folder(args.command)


def _device(name: str | None) -> torch.device:
    import torch

    try:
        return torch.empty(
            0, device=name or ("cuda" if torch.cuda.is_available() else "cpu")
        ).device
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"--device {name}: {error}") from error


def _segment(args: argparse.Namespace) -> int:
    out = _check(args)
    from orchardvision import AppleMaskRCNN
    from orchardvision.reports.segment import SegmentReport

    model = AppleMaskRCNN.from_pretrained(args.weights, revision=args.revision).to(
        _device(args.device)
    )
    return _run(SegmentReport(model, out, args.overwrite, args.min_score, args.scale), args)


def _depth(args: argparse.Namespace) -> int:
    out = _check(args)
    from orchardvision.geometry.camera import as_camera
    from orchardvision.models.depth_families import depth_family
    from orchardvision.reports.depth import DepthReport

    family = depth_family(args.weights, args.revision)
    model = family.from_pretrained(args.weights, revision=args.revision).to(_device(args.device))
    return _run(DepthReport(model, out, args.overwrite, as_camera(args.camera)), args)


def _direction(args: argparse.Namespace) -> int:
    out = _check(args)
    from orchardvision import AppleMaskRCNN, ApplePose
    from orchardvision.reports.direction import DirectionReport

    device = _device(args.device)
    model = ApplePose.from_pretrained(args.weights, revision=args.revision).to(device)
    segmenter = None if args.crops else AppleMaskRCNN.from_pretrained(args.segmenter).to(device)
    return _run(DirectionReport(model, segmenter, out, args.overwrite), args)


def _stereo(args: argparse.Namespace) -> int:
    out = _check(args)
    from orchardvision import StereoRDNet
    from orchardvision.io.frames import find_pair_sources
    from orchardvision.reports.stereo import StereoReport

    sources = find_pair_sources(args.inputs)
    model = StereoRDNet.from_pretrained(args.weights, revision=args.revision)
    options = args.camera and existing(args.camera), args.max_disparity, args.ply
    report = StereoReport(model.to(_device(args.device)), out, args.overwrite, *options)
    return _run(report, args, sources)


def _run(report: Report[Any], args: argparse.Namespace, pairs: Sequence[PairSource] = ()) -> int:
    """Goes on past a file that fails; the exit status shows it."""
    from orchardvision.io.frames import find_sources

    sources: Sequence[Source | PairSource] = pairs or find_sources(args.inputs, report.paths)
    failures = 0
    total = None if any(source.is_video for source in sources) else len(sources)
    try:
        with tqdm(total=total, unit="image", leave=False, disable=None) as progress:
            for source in sources:
                try:
                    for name, frame in source.frames(args.every):
                        report.add(name, frame)
                        progress.update()
                except ValueError as error:
                    named = str(source.path) in str(error)
                    complain(error if named else ValueError(f"{source.path}: {error}"))
                    failures += 1
    finally:
        summary = report.finish()
    if failures < len(sources):
        print(f"{summary}; results are in {report.out}")
    return int(failures > 0)
