"""The commands that run one model on photos, folders and videos."""

import argparse
from typing import Any

from orchardvision.cli import running
from orchardvision.io.files import existing


def add_commands(commands: Any) -> None:
    """Adds the commands to argparse's subparsers."""
    segment = _add_command(commands, "segment", "outline and count fruit")
    add_search_options(segment)
    segment.set_defaults(run=_segment)
    depth = _add_command(commands, "depth", "estimate depth in metres from single photos")
    depth.add_argument(
        "--camera", help="a calibration file (default: a camera.json with the photos, else EXIF)"
    )
    depth.set_defaults(run=_depth)
    pairs = "LEFT RIGHT as photos, folders or videos; or one folder that holds left/ and right/"
    stereo = _add_command(
        commands, "stereo", "match rectified pairs, for disparity and depth", pairs
    )
    stereo.add_argument(
        "--camera",
        help="the left camera's calibration file, with its baseline "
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


def add_search_options(command: argparse.ArgumentParser) -> None:
    """Adds the segmenter's options."""
    command.add_argument("--min-score", type=float, default=0.5, help="from 0 to 1 (default 0.5)")
    command.add_argument(
        "--scale", type=float, default=1.0, help="2 finds tinier fruit; 0.5 is faster (default 1)"
    )


def _add_command(commands: Any, *texts: str) -> argparse.ArgumentParser:
    command = running.add_command(commands, *texts)
    command.add_argument("--weights", help="a bundled name, a weight or exported folder, a Hub id")
    command.add_argument("--revision", help="a branch, tag or commit on the Hub")
    return command


def _model(args: argparse.Namespace) -> Any:
    from orchardvision.loading import open_model

    device = running.device(args, args.weights)
    return open_model(args.command, args.weights, revision=args.revision, device=device)


def _run(report: Any, args: argparse.Namespace) -> int:
    from orchardvision.io.frames import find_sources

    sources = find_sources(args.inputs, running.earlier_results(report, args))
    return running.run(report, args, sources)


def _segment(args: argparse.Namespace) -> int:
    out = running.results_folder(args)
    from orchardvision.reports.segment import SegmentReport

    return _run(SegmentReport(_model(args), out, args.overwrite, args.min_score, args.scale), args)


def _depth(args: argparse.Namespace) -> int:
    out, camera = running.results_folder(args), args.camera and existing(args.camera)
    from orchardvision.io.captures import CaptureSource
    from orchardvision.io.frames import find_sources
    from orchardvision.reports.depth import DepthReport

    report = DepthReport(_model(args), out, args.overwrite, camera)
    sources = find_sources(args.inputs, running.earlier_results(report, args))
    return running.run(report, args, list(map(CaptureSource, sources)))


def _direction(args: argparse.Namespace) -> int:
    out = running.results_folder(args)
    from orchardvision.loading import open_model
    from orchardvision.reports.direction import DirectionReport

    device = running.device(args, args.segmenter)
    segmenter = None if args.crops else open_model("segment", args.segmenter, device=device)
    return _run(DirectionReport(_model(args), segmenter, out, args.overwrite), args)


def _stereo(args: argparse.Namespace) -> int:
    out, camera = running.results_folder(args), args.camera and existing(args.camera)
    from orchardvision.io.captures import find_pair_sources
    from orchardvision.reports.stereo import StereoReport

    sources = find_pair_sources(args.inputs)
    report = StereoReport(_model(args), out, args.overwrite, camera, args.max_disparity, args.ply)
    return running.run(report, args, sources)
