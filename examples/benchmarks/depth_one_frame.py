"""Trains DepthHRNet on the first of two frames, saves and reloads it, and scores the second.

    python examples/benchmarks/depth_one_frame.py kinect-orchard/

Where the frames show one scene, this checks the path from files to metres and nothing more.
"""

import argparse
import tempfile

import lightning as L
import torch

from orchardvision import DepthHRNet
from orchardvision.data import DepthData
from orchardvision.metrics import RMSE, AbsRel, DeltaAccuracy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--out", default=tempfile.mkdtemp(), help="where to save the weights")
    args = parser.parse_args()
    L.seed_everything(0)

    model, data = DepthHRNet(), DepthData(args.data, val_share=0.5)
    trainer = L.Trainer(
        max_steps=args.steps, limit_val_batches=0, logger=False, enable_checkpointing=False
    )
    trainer.fit(model, data)
    model = DepthHRNet.from_pretrained(model.save_pretrained(args.out))

    frame = data.val[-1]
    truth = torch.from_numpy(frame.load()[1])
    predictions = {
        "model": model.predict(frame.path, camera=data.root / "camera.json").meters,
        "the true median": torch.full_like(truth, truth.nanmedian().item()),
    }
    metrics = {"AbsRel": AbsRel(), "RMSE": RMSE(), "delta1": DeltaAccuracy()}
    for name, meters in predictions.items():
        print(
            name, {key: round(float(metric(meters, truth)), 3) for key, metric in metrics.items()}
        )


if __name__ == "__main__":
    main()
