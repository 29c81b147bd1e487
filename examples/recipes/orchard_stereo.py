"""Trains the bundled stereo weights on rendered orchards and drawn shapes.

    orchardvision render --out rendered/a --seed 0 --count 150 --baseline 0.06
    orchardvision render --out rendered/b --seed 1000 --count 180 --baseline 0.1
    orchardvision render --out rendered/c --seed 2000 --count 170 --baseline 0.04
    PHOTOS=apple-bbch/images/train
    python examples/recipes/stereo_ablations.py rendered $PHOTOS runs/ablations --rows all
    python examples/recipes/orchard_stereo.py rendered $PHOTOS runs/ablations/all runs/stereo

The photos only lend patterns to the shapes. Run it again to resume.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightning as L
import torch
from stages import BBCH_CREDIT, FixedStatistics, fit_stage
from stereo_mixture import MixedData

from orchardvision import StereoRDNet

CREDIT = f"Patterns from {BBCH_CREDIT}"


@dataclass(frozen=True)
class Stage:
    """One fit. The batch is each process's."""

    steps: int
    lr: float
    batch_size: int
    crop_size: tuple[int, int]
    reach: int
    orchard_share: float
    spoilt_share: float = 0
    fixed_statistics: bool = False
    processes: int = 2


# Small crops teach the most per second. Large ones then teach wide occlusions and plain surfaces.
STAGES = [
    Stage(3000, 7e-3, 3, (96, 256), 64, 0.6),
    Stage(1300, 1e-3, 1, (192, 336), 96, 0.5, spoilt_share=0.1, fixed_statistics=True),
    Stage(900, 9e-4, 2, (192, 336), 96, 0.55, 0.1, fixed_statistics=True, processes=1),
]


class OwnShapes(L.Callback):
    """Has each process, and each resumed run, draw other shapes and crops."""

    def on_train_start(self, trainer: L.Trainer, model: Any) -> None:
        torch.manual_seed(torch.initial_seed() + 10 * trainer.global_step + trainer.global_rank)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("rendered", "photos", "start", "out"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)

    earlier = args.start
    for index, stage in enumerate(STAGES, start=1):
        out = args.out / f"stage{index}"
        if not (out / "model").exists():
            L.seed_everything(1_000_000 * index)
            model = StereoRDNet.from_pretrained(earlier, lr=stage.lr, max_disparity=stage.reach)
            shape = stage.crop_size, stage.reach, stage.batch_size, stage.orchard_share
            data = MixedData(args.rendered, args.photos, *shape, stage.spoilt_share)
            callbacks = [OwnShapes(), *[FixedStatistics()] * stage.fixed_statistics]
            options = {"accelerator": "cpu", "devices": stage.processes, "gradient_clip_val": 5.0}
            fit_stage(model, data, out, stage.steps, callbacks, **options)
            model.credits, model.hparams["max_disparity"] = [CREDIT], None
            if model.trainer.is_global_zero:
                model.save_pretrained(out / "model")
            model.trainer.strategy.barrier()
        earlier = out / "model"


if __name__ == "__main__":
    main()
