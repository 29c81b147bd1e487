"""The `check` and `label` commands."""

import argparse
import json
from pathlib import Path
from typing import Any

from orchardvision.cli import running
from orchardvision.cli.output import unused_folder
from orchardvision.io.files import existing, with_folder


def add_commands(commands: Any) -> None:
    """Adds both commands to argparse's subparsers."""
    summary = "describe a data set, draw its labels and list its problems"
    check = commands.add_parser("check", help=summary, description=summary)
    check.add_argument("path", help="a folder, or one Labelme or COCO file")
    check.add_argument("--out", type=Path, help="the picture's folder (default: a new runs/check)")
    check.add_argument("--overwrite", action="store_true", help="replace a picture already there")
    check.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    check.add_argument("--camera", help="a calibration file (default: the set's camera.json)")
    check.add_argument("--depth-scale", type=float, help="metres per unit of integer depth")
    check.add_argument("--disparity-scale", type=float, help="pixels per unit of integer disparity")
    check.set_defaults(run=_check)
    summary = "turn boxes into model-labelled outlines, with SAM"
    label = running.add_command(commands, "label", summary, "Labelme, COCO or YOLO sets with boxes")
    label.add_argument("--weights", help="a SAM folder or Hub id (default: facebook/sam-vit-base)")
    label.set_defaults(run=_label)
    for command in (check, label):
        command.add_argument("--encoding", default="utf-8-sig", help="of JSON labels, such as gbk")


def _check(args: argparse.Namespace) -> int:
    root, sheet = existing(args.path), (args.out or unused_folder("check")) / "contact-sheet.jpg"
    if sheet.exists() and not args.overwrite:
        raise FileExistsError(f"{sheet}: exists; choose another --out, or pass --overwrite")
    from orchardvision.check import check_data

    survey = check_data(root, args.encoding, args.camera, args.depth_scale, args.disparity_scale)
    summary = survey.summary()
    if picture := survey.contact_sheet():
        picture.save(with_folder(sheet), quality=90)
        summary["contact_sheet"] = str(sheet)
    print(json.dumps(summary, indent=2) if args.json else _as_lines(summary))
    return int(bool(summary["problems"]))


def _as_lines(summary: dict[str, Any]) -> str:
    lines = []
    for name, value in summary.items():
        if isinstance(value, dict):
            value = ", ".join(f"{key} {each}" for key, each in value.items())
        if name not in ("notes", "problems") and (value or name == "images"):
            shown = ", ".join(value) if isinstance(value, list) else value
            lines.append(f"{name.replace('_', ' ')}: {shown}")
    for kind in ("note", "problem"):
        lines += [f"{kind}: {each['file']}: {each['message']}" for each in summary[f"{kind}s"]]
    return "\n".join([*lines, f"{len(summary['problems']) or 'no'} problem(s)"])


def _label(args: argparse.Namespace) -> int:
    out = running.results_folder(args)
    from orchardvision.label import DEFAULT_SAM, BoxOutliner
    from orchardvision.reports.label import LabelReport, find_labelled

    sources = find_labelled(args.inputs, args.encoding)
    classes = sorted({fruit.label for each in sources for fruit in each.photo.annotations})
    outliner = BoxOutliner(args.weights or DEFAULT_SAM, running.device(args))
    return running.run(LabelReport(outliner, classes, out, args.overwrite), args, sources)
