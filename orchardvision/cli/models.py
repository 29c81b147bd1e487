"""List the models, their presets and the bundled weights."""

from argparse import ArgumentParser, Namespace

from orchardvision.io.hub import BUNDLED, bundled_names
from orchardvision.io.weights import WEIGHTS, read_config
from orchardvision.zoo import MODELS, imported


def add_arguments(parser: ArgumentParser) -> None:
    pass


def run(args: Namespace) -> int:
    for entry in MODELS.values():
        weights = [
            f"{name} ({(BUNDLED / name / WEIGHTS).stat().st_size / 1e6:.1f} MB)"
            for name in bundled_names()
            if read_config(BUNDLED / name).model == entry.name
        ]
        presets = imported(entry.model).presets
        print(f"{entry.name}\n  task:    {entry.task}")
        print(f"  presets: {', '.join(presets) or 'none'}")
        print(f"  weights: {', '.join(weights) or 'none'}")
    return 0
