"""Score a model on labelled data."""

from argparse import REMAINDER, ArgumentParser, Namespace

from orchardvision.zoo import TASKS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("task", choices=list(TASKS))
    parser.add_argument(
        "options", nargs=REMAINDER, help="DATA and options; see evaluate TASK --help"
    )


def run(args: Namespace) -> int:
    from orchardvision.cli._training import evaluate

    evaluate(args.task, args.options)
    return 0
