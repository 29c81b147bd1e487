"""The `locate` command."""

import argparse
from typing import Any

from orchardvision.cli import running
from orchardvision.cli.predict import add_search_options
from orchardvision.io.files import existing

_MODELS = ("segmenter", "pose", "stereo", "monocular")


def add_commands(commands: Any) -> None:
    """Adds the command to argparse's subparsers."""
    summary = "list each fruit's position, size and axis"
    inputs = "photos, folders or videos; a folder's own depth/ or right/ is used"
    command = running.add_command(commands, "locate", summary, inputs)
    command.add_argument(
        "--camera", help="a calibration file (default: a camera.json with the photos, else EXIF)"
    )
    source = command.add_mutually_exclusive_group()
    source.add_argument("--depth", help="a depth file, or a folder with one for each frame")
    source.add_argument("--right", help="the right view: a photo, folder or video")
    command.add_argument("--depth-scale", type=float, help="metres per unit of integer depth")
    command.add_argument("--camera-to-robot", metavar="FILE", help="a 4x4 matrix, in metres")
    command.add_argument("--size-scale", type=float, help="the factor that calibrate found")
    command.add_argument("--no-ply", action="store_true", help="skip the point clouds, 1 MB each")
    add_search_options(command)
    command.add_argument("--weights", help="an exported locator (default: the bundled models)")
    for name in _MODELS:
        command.add_argument(f"--{name}", metavar="WEIGHTS", help="your own, for this model")
    command.set_defaults(run=_locate)


def _locate(args: argparse.Namespace) -> int:
    out, camera = running.results_folder(args), args.camera and existing(args.camera)
    from orchardvision.geometry.transforms import as_transform
    from orchardvision.io.captures import find_captures
    from orchardvision.locate import FruitLocator
    from orchardvision.reports.locate import LocateReport

    given = {k: value for k in (*_MODELS, "size_scale") if (value := getattr(args, k)) is not None}
    device = running.device(args, args.weights, *(getattr(args, name) for name in _MODELS))
    report = LocateReport(
        FruitLocator.from_pretrained(args.weights, device=device, **given),
        out,
        args.overwrite,
        clouds=not args.no_ply,
        camera=camera,
        depth_scale=args.depth_scale,
        camera_to_robot=as_transform(args.camera_to_robot) if args.camera_to_robot else None,
        min_score=args.min_score,
        scale=args.scale,
    )
    outputs = running.earlier_results(report, args)
    return running.run(report, args, find_captures(args.inputs, args.depth, args.right, outputs))
