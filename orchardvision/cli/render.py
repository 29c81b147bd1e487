"""The `render` command."""

import argparse
from pathlib import Path
from typing import Any

from tqdm import tqdm

from orchardvision.cli.output import unused_folder
from orchardvision.io.files import IMAGE_SUFFIXES, existing, find_files


def add_commands(commands: Any) -> None:
    """Adds the command to argparse's subparsers."""
    summary = "render orchard photos with exact depth, masks and stereo"
    command = commands.add_parser("render", help=summary, description=summary)
    command.add_argument("--out", type=Path, help="a new or empty folder (default: runs/render)")
    command.add_argument("--count", type=int, default=10, help="frames to render (default 10)")
    command.add_argument("--seed", type=int, default=0, help="the first frame's; the rest count up")
    command.add_argument("--camera", help="a camera JSON file (default: 640x480, focal 520)")
    command.add_argument("--distance", type=float, help="metres to the canopy (default 0.6 to 3)")
    command.add_argument("--baseline", type=float, help="also a right view, this many metres away")
    command.add_argument("--photos", help="a folder of your photos, for backdrops and the ground")
    command.add_argument(
        "--varied", action="store_true", help="also other crops and seasons, night, and near views"
    )
    command.add_argument(
        "--drive", type=float, metavar="STEP", help="one row, with this many metres between frames"
    )
    command.set_defaults(run=_render)


def _render(args: argparse.Namespace) -> int:
    from orchardvision.geometry.camera import Camera
    from orchardvision.synthetic import DEFAULT_CAMERA, render, render_drive, write_frames

    if args.count < 1:
        raise ValueError(f"--count must be at least 1, not {args.count}")
    camera = Camera.from_file(args.camera) if args.camera else DEFAULT_CAMERA
    photos = find_files(existing(args.photos), IMAGE_SUFFIXES) if args.photos else []
    if args.photos and not photos:
        raise ValueError(f"{args.photos}: holds no photos")
    options = {name: getattr(args, name) for name in ("distance", "baseline", "varied")}
    if args.drive is None:
        numbers = range(args.seed, args.seed + args.count)
        frames = (render(seed, camera, photos=photos, **options) for seed in numbers)
    else:
        numbers = range(args.count)
        frames = render_drive(args.seed, args.count, args.drive, camera, photos=photos, **options)
    progress = tqdm(frames, total=args.count, unit="frame", leave=False, disable=None)
    out = args.out or unused_folder("render")
    count = write_frames(out, zip((f"{number:06d}" for number in numbers), progress, strict=True))
    print(f"{count} frame(s) are in {out}")
    return 0
