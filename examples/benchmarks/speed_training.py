"""The share of a fine-tuning step that goes on loading and augmenting, with default settings.

    orchardvision render --out rendered --count 12 --baseline 0.06
    python examples/benchmarks/loading_share.py rendered

The first steps are not counted, as they fill the cache of decoded files.
"""

import argparse
import time
from typing import Any

import lightning as L
import numpy as np

from orchardvision import AppleMaskRCNN, ApplePose, DepthHRNet, DepthSFFNet, StereoRDNet
from orchardvision.data import DepthData, InstanceData, KeypointData, StereoData

TASKS = {
    AppleMaskRCNN: InstanceData,
    DepthHRNet: DepthData,
    DepthSFFNet: DepthData,
    StereoRDNet: StereoData,
    ApplePose: KeypointData,
}
WARM_STEPS, STEPS = 4, 6


class Clock(L.Callback):
    """A batch starts once it is loaded and augmented."""

    def __init__(self) -> None:
        self.times: list[float] = []

    def on_train_batch_start(self, *_: Any) -> None:
        self.times.append(time.perf_counter())

    on_train_batch_end = on_train_batch_start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rendered")
    folder = parser.parse_args().rendered
    quiet = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    for family, data in TASKS.items():
        clock = Clock()
        trainer = L.Trainer(max_steps=WARM_STEPS + STEPS, callbacks=clock, **quiet)
        trainer.fit(family.from_pretrained(), data(folder, val_share=0, num_workers=0))
        loading, learning = np.diff(clock.times[2 * WARM_STEPS - 1 :]).reshape(-1, 2).mean(axis=0)
        step = loading + learning
        print(f"{family.__name__}: {loading / step:.0%} of {step:.2f} s")


if __name__ == "__main__":
    main()
