"""Fine-tunes on the first half of a few real frames, from the bundled weights and from ImageNet.

    python examples/benchmarks/depth_fine_tuning.py kinect-orchard/

Each model is saved and reloaded, then scored on every measured pixel of the other half.
"""

import argparse
import tempfile

import lightning as L

from orchardvision import DepthHRNet
from orchardvision.data import DepthData


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()

    L.seed_everything(0)
    bundled = DepthHRNet.from_pretrained()
    same_settings = {name: bundled.hparams[name] for name in ("focal_px", "loss")}
    rows = [("bundled", bundled, steps) for steps in (0, args.steps)]
    for start, model, steps in [*rows, ("ImageNet", DepthHRNet(**same_settings), args.steps)]:
        L.seed_everything(0)
        data = DepthData(args.data, val_share=0.5)
        options = {"logger": False, "enable_checkpointing": False}
        L.Trainer(max_steps=steps, limit_val_batches=0, **options).fit(model, data)
        with tempfile.TemporaryDirectory() as folder:
            reloaded = DepthHRNet.from_pretrained(model.save_pretrained(folder))
        [scores] = L.Trainer(**options).validate(reloaded, data, verbose=False)
        chosen = {name: round(scores[f"val/{name}"], 3) for name in ("abs_rel", "rmse", "delta1")}
        print(f"{start}, {steps} steps: {chosen}")


if __name__ == "__main__":
    main()
