"""Cross-validates the default `orchardvision fit depth` on a few real frames.

    python examples/benchmarks/depth_fine_tuning.py peach-rgbd runs/peach

Each fold's frames are kept out of a `fit`, and then scored by `evaluate` with the weights from
before and after it. Further options go to `fit`. Run it again to go on with the next fold.
"""

import argparse
import shutil
import time
from pathlib import Path

from orchardvision import DepthHRNet
from orchardvision.cli import main as command
from orchardvision.data import DepthData
from orchardvision.io.files import read_json, with_folder

SHOWN = ("abs_rel", "boundary_accuracy", "boundary_completeness")


def split(root: Path, out: Path, fold: int, folds: int) -> None:
    """Copies each frame to `out/seen` or `out/unseen`."""
    data = DepthData(root)
    data.setup()
    for index, frame in enumerate(data.test):
        part = out / ("unseen" if index % folds == fold else "seen")
        for path in (frame.path, frame.depth_path, data.root / "camera.json"):
            shutil.copyfile(path, with_folder(part / path.relative_to(data.root)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--folds", type=int, default=2)
    parser.add_argument("--weights", default=DepthHRNet.default_weights)
    args, options = parser.parse_known_args()

    rows = []
    for fold in range(args.folds):
        out = args.out / str(fold)
        split(args.data, out, fold, args.folds)
        if not (out / "fit").exists():
            start = time.perf_counter()
            settings = [f"--weights={args.weights}", f"--out={out / 'fit'}", *options]
            command(["fit", "depth", str(out / "seen"), *settings])
            rows.append(f"fold {fold}: {time.perf_counter() - start:.0f} s")
        for name, weights in {"before": args.weights, "after": out / "fit/model"}.items():
            settings = [f"--weights={weights}", f"--out={out / name}"]
            command(["evaluate", "depth", str(out / "unseen"), *settings])
            scores = read_json(out / name / "scores.json")
            rows.append(f"fold {fold}, {name}: { {key: scores.get(key) for key in SHOWN} }")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
