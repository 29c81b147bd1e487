"""Equal training budgets, for the tables that compare variants of a model."""

import math
import time
from typing import Any

import lightning as L


class Budget(L.Callback):
    """Runs the warm-up and the cosine decay by processor time, and stops when that is spent."""

    def __init__(self, minutes: float) -> None:
        self.seconds, self.start = 60 * minutes, time.process_time()

    def on_train_batch_start(self, trainer: L.Trainer, model: Any, *_: Any) -> None:
        spent = min((time.process_time() - self.start) / self.seconds, 1)
        share = min(1, spent / 0.05) * (1 + math.cos(math.pi * spent)) / 2
        for group in trainer.optimizers[0].param_groups:
            group["lr"] = share * model.hparams["lr"]
        trainer.should_stop = spent == 1


def budget_trainer(minutes: float, gradient_clip_val: float) -> L.Trainer:
    """A Trainer for one row, on the CPU. Its time runs from now."""
    return L.Trainer(
        accelerator="cpu",
        max_epochs=-1,
        callbacks=[Budget(minutes)],
        gradient_clip_val=gradient_clip_val,
        logger=False,
        enable_checkpointing=False,
    )
