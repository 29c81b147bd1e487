"""The `orchardvision` command. Torch loads only once a command needs it."""

import argparse
import sys
from collections.abc import Sequence

from orchardvision import __version__
from orchardvision.cli import demo, export, labels, locate, predict, render, weights
from orchardvision.cli.output import complain
from orchardvision.tasks import TASKS

_TRAINING_COMMANDS = {
    "fit": "train or fine-tune a model on your data",
    "evaluate": "score a model on labelled data",
}


def build_parser() -> argparse.ArgumentParser:
    """The parser of every command. LightningCLI parses what follows `fit TASK`, `evaluate TASK`."""
    parser = argparse.ArgumentParser(
        "orchardvision", description="Vision models for orchard robots."
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("--debug", action="store_true", help="show the traceback of an error")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    demo.add_commands(commands)
    locate.add_commands(commands)
    predict.add_commands(commands)
    labels.add_commands(commands)
    for name, summary in _TRAINING_COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        command.add_argument("task", choices=list(TASKS))
        command.add_argument(
            "options", nargs=argparse.REMAINDER, help=f"DATA and options; see {name} TASK --help"
        )
        command.set_defaults(run=_train_or_evaluate)
    render.add_commands(commands)
    export.add_commands(commands)
    weights.add_commands(commands)
    return parser


def _train_or_evaluate(args: argparse.Namespace) -> int:
    from orchardvision.cli import training

    getattr(training, args.command)(args.task, args.options)
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status."""
    args = build_parser().parse_args(argv)
    try:
        return int(args.run(args))
    except (OSError, ValueError, FloatingPointError, ModuleNotFoundError) as error:
        if args.debug:
            raise
        complain(error)
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
