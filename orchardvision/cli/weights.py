"""The `models` and `push` commands."""

import argparse
from pathlib import Path
from typing import Any

from orchardvision.hub.folder import WEIGHTS, read_config
from orchardvision.hub.sources import BUNDLED, bundled_names, push_folder, resolve


def add_commands(commands: Any) -> None:
    """Adds both commands to argparse's subparsers."""
    summary = "upload a weight folder to the Hugging Face Hub"
    push = commands.add_parser("push", help=summary, description=summary)
    push.add_argument("weights", help="a folder, a bundled name, or bundled for all of them")
    push.add_argument("repo", help="the Hub id, org/repo; with bundled, the account")
    push.add_argument("--public", action="store_true", help="create it public (default: private)")
    push.set_defaults(run=_push)
    summary = "list the models, their presets and the bundled weights"
    commands.add_parser("models", help=summary, description=summary).set_defaults(run=_models)


def _push(args: argparse.Namespace) -> int:
    if args.weights == "bundled":
        if "/" in args.repo:
            raise ValueError(f"{args.repo}: give only the account; each model gets a repository")
        for name in bundled_names():
            print(push_folder(BUNDLED / name, f"{args.repo}/{name}", private=not args.public))
        return 0
    source = args.weights if args.weights in bundled_names() else Path(args.weights)
    print(push_folder(resolve(source), args.repo, private=not args.public))
    return 0


def _models(args: argparse.Namespace) -> int:
    from orchardvision.nets import hrnet, mask_rcnn, openpose, rdnet, sffnet

    families = (
        ("AppleMaskRCNN", "segment", mask_rcnn.PRESETS),
        ("DepthHRNet", "depth", hrnet.PRESETS),
        ("DepthSFFNet", "sffnet", sffnet.PRESETS),
        ("StereoRDNet", "stereo", rdnet.PRESETS),
        ("ApplePose", "direction", openpose.PRESETS),
    )
    for model, task, presets in families:
        weights = [
            f"{name} ({(BUNDLED / name / WEIGHTS).stat().st_size / 1e6:.1f} MB)"
            for name in bundled_names()
            if read_config(BUNDLED / name).model == model
        ]
        print(f"{model}\n  task:    {task}\n  presets: {', '.join(presets)}")
        print(f"  weights: {', '.join(weights)}")
    return 0
