"""The `demo` command."""

import argparse
from pathlib import Path
from typing import Any

from orchardvision.cli.output import unused_folder


def add_commands(commands: Any) -> None:
    """Adds the command to argparse's subparsers."""
    summary = "locate the apples in a bundled sample frame"
    command = commands.add_parser("demo", help=summary, description=summary)
    command.add_argument("--out", type=Path, help="a new or empty folder (default: runs/demo)")
    command.set_defaults(run=_demo)


def _demo(args: argparse.Namespace) -> int:
    from orchardvision.demo import run_demo

    out = args.out or unused_folder("demo")
    print(f"{run_demo(out)}; open {out / 'demo.jpg'}")
    return 0
