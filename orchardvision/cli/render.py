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
    command.set_defaults(run=_render)


def _render(args: argparse.Namespace) -> int:
    from orchardvision.geometry.camera import Camera
    from orchardvision.synthetic import DEFAULT_CAMERA, render, write_frames

    if args.count < 1:
        raise ValueError(f"--count must be at least 1, not {args.count}")
    camera = Camera.from_file(args.camera) if args.camera else DEFAULT_CAMERA
    photos = find_files(existing(args.photos), IMAGE_SUFFIXES) if args.photos else []
    if args.photos and not photos:
        raise ValueError(f"{args.photos}: holds no photos")
    options = {"distance": args.distance, "baseline": args.baseline, "photos": photos}
    seeds = tqdm(range(args.seed, args.seed + args.count), unit="frame", leave=False, disable=None)
    out = args.out or unused_folder("render")
    count = write_frames(out, ((f"{seed:06d}", render(seed, camera, **options)) for seed in seeds))
    print(f"{count} frame(s) are in {out}")
    return 0
