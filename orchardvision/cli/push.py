"""Upload a weight folder to the Hugging Face Hub."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from orchardvision.io.errors import InputError
from orchardvision.io.hub import BUNDLED, bundled_names, push_folder, resolve


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("weights", help="a folder, a bundled name, or bundled for all of them")
    parser.add_argument("repo", help="the Hub id, org/repo; with bundled, the account")
    parser.add_argument("--public", action="store_true", help="create it public (default: private)")


def run(args: Namespace) -> int:
    if args.weights != "bundled":
        source = args.weights if args.weights in bundled_names() else Path(args.weights)
        folders = {args.repo: resolve(source)}
    elif "/" in args.repo:
        raise InputError(f"{args.repo}: give only the account; each model gets a repository")
    else:
        folders = {f"{args.repo}/{name}": BUNDLED / name for name in bundled_names()}
    for repo, folder in folders.items():
        print(push_folder(folder, repo, private=not args.public))
    return 0
