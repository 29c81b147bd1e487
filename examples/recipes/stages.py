"""One resumable stage of a recipe, and the credit that most recipes owe."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import lightning as L
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from muon import Muon, MuonInBf16
from torch import nn
from torch.utils.data import DataLoader

from orchardvision.models.base import OrchardModel

BBCH_CREDIT = (
    "AppleBBCH76 and AppleBBCH81 (CC BY 4.0), photographed in the LatHort orchard, Dobele, "
    "Latvia; on Kaggle as projectlzp201910094/applebbch76 and applebbch81."
)


class FixedStatistics(L.Callback):
    """Keeps BatchNorm as prediction will find it, which a small batch of crops does not."""

    def on_train_batch_start(self, trainer: L.Trainer, model: Any, *_: Any) -> None:
        for layer in model.modules():
            if isinstance(layer, nn.BatchNorm2d | nn.BatchNorm3d):
                layer.eval()


def add_machine_options(parser: argparse.ArgumentParser) -> None:
    """Adds the options that `machine` reads."""
    parser.add_argument("--device", default="cpu", help="cpu or cuda")
    parser.add_argument("--bf16", action="store_true", help="faster where the hardware has it")


def machine(args: argparse.Namespace) -> dict[str, Any]:
    """The Trainer's options for that device and precision."""
    precision = "bf16-mixed" if args.bf16 else "32"
    return {"accelerator": args.device, "devices": 1, "precision": precision}


def fit_stage(
    model: OrchardModel,
    data: L.LightningDataModule | DataLoader,
    out: Path,
    steps: int,
    callbacks: Sequence[L.Callback] = (),
    **options: Any,
) -> None:
    """Trains with Muon, a warm-up and a cosine decay, from `out/last.ckpt` if that exists."""
    checkpoint = ModelCheckpoint(out, "last", enable_version_counter=False)
    trainer = L.Trainer(
        max_steps=steps,
        callbacks=[*callbacks, checkpoint],
        logger=CSVLogger(out, name=None, flush_logs_every_n_steps=10),
        log_every_n_steps=1,
        enable_model_summary=False,
        **options,
    )
    model.optimizer_class = MuonInBf16 if trainer.precision == "bf16-mixed" else Muon
    last = out / "last.ckpt"
    trainer.fit(model, data, ckpt_path=last if last.exists() else None)
