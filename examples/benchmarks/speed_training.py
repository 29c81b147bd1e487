"""A default fine-tuning step, validation and `check`, on small photos and on large ones.

The first steps are not counted, as they fill the cache of decoded files.
"""

import time
from argparse import Namespace
from pathlib import Path
from typing import Any

import lightning as L
import numpy as np
from timing import in_ms, print_head, print_row, seconds

from orchardvision import Camera
from orchardvision.check import check_data
from orchardvision.synthetic import render, write_frames
from orchardvision.zoo import MODELS, Entry, imported

WARM_STEPS, STEPS = 2, 3
QUIET = dict.fromkeys(
    ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
)


class Clock(L.Callback):
    """A batch starts once it is loaded and augmented."""

    def __init__(self) -> None:
        self.times: list[float] = []

    def on_train_batch_start(self, *_: Any) -> None:
        self.times.append(time.perf_counter())

    on_train_batch_end = on_train_batch_start


def fit_times(entry: Entry, folder: Path) -> list[str]:
    """A step, the share of it that goes on loading and augmenting, and validating one photo."""
    clock, model = Clock(), imported(entry.model).from_pretrained()
    data = imported(entry.data)(folder, val_share=0.17, num_workers=0)
    trainer = L.Trainer(max_steps=WARM_STEPS + STEPS, limit_val_batches=0, callbacks=clock, **QUIET)
    trainer.fit(model, data)
    loading, learning = np.diff(clock.times[2 * WARM_STEPS - 1 :]).reshape(-1, 2).mean(axis=0)
    step = loading + learning
    validation = seconds(lambda: L.Trainer(**QUIET).validate(model, data, verbose=False))
    return [in_ms(step), f"{loading / step:.0%}", in_ms(validation / len(data.val))]


def time_training(args: Namespace, scratch: Path) -> None:
    camera = Camera.centred(320, 240, 400)
    frames = (render(1_000_200 + n, camera, distance=0.8, baseline=0.04) for n in range(12))
    write_frames(scratch / "small", ((str(n), frame) for n, frame in enumerate(frames)))
    folders = {"320x240": scratch / "small", "1280x720": args.rendered}
    print_head("`fit`", "Photos", "Step", "Of that, loading", "Validating a photo")
    for entry in MODELS.values():
        for size, folder in folders.items():
            print_row(entry.name, size, *fit_times(entry, folder))
    print_head("`check`", "Per frame, with masks, depth and a right view")
    for size, folder in folders.items():
        count = len(list((folder / "rgb").iterdir()))
        print_row(size, in_ms(seconds(lambda x=folder: check_data(x).summary()) / count))
