"""Train or fine-tune a model on your data."""

from argparse import REMAINDER, ArgumentParser, Namespace

from orchardvision.zoo import TASKS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("task", choices=list(TASKS))
    parser.add_argument("options", nargs=REMAINDER, help="DATA and options; see fit TASK --help")


def run(args: Namespace) -> int:
    from orchardvision.cli._training import fit

    fit(args.task, args.options)
    return 0
