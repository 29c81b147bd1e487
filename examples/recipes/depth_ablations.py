"""Trains variants of the depth models from ImageNet, each for the same time on one core.

    orchardvision render --out rendered --count 500
    python examples/recipes/depth_ablations.py rendered runs/ablations
    python examples/benchmarks/depth_scores.py unseen --weights runs/ablations/*

Each has its paper's loss. A costlier variant gets fewer steps, which its card lists.
Finished rows are skipped.
"""

import argparse
from functools import partial
from pathlib import Path

import lightning as L
import torch
from budget import budget_trainer

from orchardvision import DepthHRNet, DepthSFFNet
from orchardvision.data import DepthData

_hrnet = partial(DepthHRNet, dense=False, cbam=False, stripes=False, lr=8e-4)
_jadn = partial(DepthSFFNet, base="jadn", lr=2e-3)
ROWS = {
    "hrnet": _hrnet,
    "hrnet-a": partial(_hrnet, dense=True),
    "hrnet-b": partial(_hrnet, cbam=True),
    "hrnet-c": partial(_hrnet, stripes=True),
    "hrnet-abc": partial(_hrnet, dense=True, cbam=True, stripes=True),
    "jadn": partial(_jadn, refine=False),
    "jadn-sffnet": _jadn,
}
# The papers' losses are in metres, and meant for a sensor's range: a sky at 20 m would swamp them.
SETTINGS = {"focal_px": 320, "depth_range": (0.2, 5.0)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rendered", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--minutes", type=float, default=15)
    args = parser.parse_args()
    torch.set_num_threads(1)

    for row in args.rows:
        if (args.out / row).exists():
            continue
        L.seed_everything(0)
        model = ROWS[row](**SETTINGS)
        data = DepthData(args.rendered, val_share=0, crop_size=(160, 224), num_workers=0)
        trainer = budget_trainer(args.minutes, gradient_clip_val=2.0)
        trainer.fit(model, data)
        model.save_pretrained(args.out / row, scores={"steps": trainer.global_step})


if __name__ == "__main__":
    main()
