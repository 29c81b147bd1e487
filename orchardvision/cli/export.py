"""The `export` command."""

import argparse
from pathlib import Path
from typing import Any

from orchardvision.cli.output import unused_folder
from orchardvision.io.files import existing, read_json
from orchardvision.tasks import TASKS


def add_commands(commands: Any) -> None:
    """Adds the command to argparse's subparsers."""
    summary = "write a model as ONNX, and check it against PyTorch"
    command = commands.add_parser("export", help=summary, description=summary)
    command.add_argument("task", choices=[*TASKS, "locate"], help="locate exports all it needs")
    command.add_argument("--weights", help="a bundled name, a folder or a Hub id")
    command.add_argument("--revision", help="a branch, tag or commit on the Hub")
    command.add_argument("--out", type=Path, help="a new or empty folder (default: runs/export)")
    command.add_argument("--int8", metavar="PHOTOS", help="quantise, calibrated on these photos")
    command.set_defaults(run=_export)


def _export(args: argparse.Namespace) -> int:
    out, photos = args.out or unused_folder("export"), args.int8 and existing(args.int8)
    if args.task == "locate" and args.weights:
        raise ValueError("export your own weights by their task, and give locate --segmenter etc.")
    from orchardvision.loading import open_model
    from orchardvision.locate import FruitLocator

    if args.task == "locate":
        FruitLocator().export(out, int8=photos)
    elif hasattr(model := open_model(args.task, args.weights, revision=args.revision), "export"):
        model.export(out, int8=photos)
    else:
        raise ValueError(f"{args.weights}: is an export itself; give its weights")
    worst = max(max(read_json(path).values()) for path in out.rglob("differences.json"))
    print(f"the export differs from PyTorch by {worst:.3%}; it is in {out}")
    return 0
