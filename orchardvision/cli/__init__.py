"""The `orchardvision` command.

Each module here is one command, unless its name starts with `_`. Its docstring's first line is the
summary, `add_arguments` declares the options, and `run` returns the exit status. A module imports
torch only inside `run`, since a robot may have none.
"""

import argparse
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

from orchardvision import __version__
from orchardvision.cli._output import complain
from orchardvision.io.errors import InputError


def build_parser() -> argparse.ArgumentParser:
    """The parser of every command."""
    parser = argparse.ArgumentParser(
        "orchardvision", description="Vision models for orchard robots."
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("--debug", action="store_true", help="show the traceback of an error")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for _, name, _ in pkgutil.iter_modules(__path__):
        if not name.startswith("_"):
            module = import_module(f"{__name__}.{name}")
            summary = str(module.__doc__).splitlines()[0]
            command = commands.add_parser(name, help=summary, description=module.__doc__)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status. Only a fault of ours gives a traceback."""
    args = build_parser().parse_args(argv)
    try:
        return args.run(args)
    except (InputError, OSError, FloatingPointError, ModuleNotFoundError) as error:
        if args.debug:
            raise
        is_torch = isinstance(error, ModuleNotFoundError) and error.name in ("torch", "lightning")
        complain(f"{args.command} needs PyTorch, which is not installed" if is_torch else error)
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
