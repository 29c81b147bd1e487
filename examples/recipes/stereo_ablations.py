"""Trains StereoRDNet with its three parts added in turn, each row for the same time on one core.

    python examples/recipes/stereo_ablations.py rendered apple-bbch/images/train runs/ablations
    python examples/benchmarks/stereo_scores.py unseen runs/ablations/*

`orchard_stereo.py` says how to render the pairs. A costlier variant gets fewer steps, which its
card lists. Finished rows are skipped.
"""

import argparse
from pathlib import Path

import lightning as L
import torch
from budget import budget_trainer
from muon import Muon
from stereo_mixture import MixedData

from orchardvision import StereoRDNet

SWITCHES = ("multi_scale", "edges", "refine")
ROWS = {"none": 0, "scales": 1, "scales-edges": 2, "all": 3}
CROP_SIZE, REACH, BATCH_SIZE, ORCHARD_SHARE, LR = (96, 192), 48, 4, 0.45, 1e-2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rendered", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--minutes", type=float, default=15)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)

    for row in args.rows:
        if (args.out / row).exists():
            continue
        L.seed_everything(0)
        switches = {name: index < ROWS[row] for index, name in enumerate(SWITCHES)}
        model = StereoRDNet(**switches, max_disparity=REACH, lr=LR)
        model.optimizer_class = Muon
        data = MixedData(args.rendered, args.photos, CROP_SIZE, REACH, BATCH_SIZE, ORCHARD_SHARE)
        trainer = budget_trainer(args.minutes, gradient_clip_val=5.0)
        trainer.fit(model, data)
        model.hparams["max_disparity"] = None
        model.save_pretrained(args.out / row, scores={"steps": trainer.global_step})


if __name__ == "__main__":
    main()
