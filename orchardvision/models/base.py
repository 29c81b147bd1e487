"""What every model shares: weights in and out, checkpoints and the default optimiser."""

from __future__ import annotations

import json
import math
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import lightning as L
import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from PIL import Image
from torch import Tensor, nn

from orchardvision.hub.card import model_card
from orchardvision.hub.folder import ModelConfig, read_config, read_weights, write_folder
from orchardvision.hub.sources import BUNDLED, push_folder, resolve
from orchardvision.io.files import PathLike, reading

if TYPE_CHECKING:
    from typing_extensions import Self

WARMUP_STEPS = 100
WEIGHT_DECAY = 0.05


class OrchardModel(L.LightningModule):
    """The base of every model.

    A subclass builds `net`, passes its resolved arguments to `remember`, and implements
    `training_step`, `validation_step`, `finish_scores`, `picture` and `predict`.
    """

    default_weights: ClassVar[str] = ""
    """The bundled weights that `from_pretrained()` loads."""
    pipeline_tag: ClassVar[str]
    """The task's name on the Hub."""
    best_score: ClassVar[tuple[str, str]]
    """The score that picks the best checkpoint, and "min" or "max"."""
    adjustable: ClassVar[tuple[str, ...]] = ("lr",)
    """The arguments that may differ from the ones that weights were saved with."""

    net: nn.Module
    optimizer_class: type[torch.optim.AdamW] = torch.optim.AdamW

    def __init__(self) -> None:
        super().__init__()
        self.credits: list[str] = []

    def remember(self, **arguments: Any) -> None:
        """Stores constructor arguments as plain JSON values, which any safe loader accepts."""
        plain = json.loads(json.dumps(arguments, default=lambda value: value.tolist()))  # NumPy
        self.save_hyperparameters({**plain, "pretrained_encoder": False})

    @property
    def config(self) -> ModelConfig:
        """What `config.json` holds for this model."""
        arguments = {k: v for k, v in self.hparams.items() if k not in ("lr", "pretrained_encoder")}
        return ModelConfig(self._family(), arguments, self.credits)

    @classmethod
    def _family(cls) -> str:
        """The library's class that this is, so that users' subclasses share its weights."""
        return next(c.__name__ for c in cls.__mro__ if c.__module__.startswith("orchardvision."))

    @classmethod
    def from_pretrained(
        cls, source: PathLike | None = None, *, revision: str | None = None, **changes: Any
    ) -> Self:
        """Loads trained weights, on the CPU, ready to `predict` or to fine-tune.

        Args:
            source: A bundled name, a folder or a Hub id. By default, the bundled weights.
            revision: A branch, tag or commit of the Hub repository.
            **changes: `lr`; for the segmenter `classes`, for depth `loss`, and for stereo
                `max_disparity`. All else travels with the weights.
        """
        if fixed := sorted(changes.keys() - set(cls.adjustable)):
            raise ValueError(
                f"{', '.join(fixed)} cannot be set on trained weights, only "
                f"{' and '.join(cls.adjustable)}; build a new model, or fit with --from-scratch"
            )
        if source is None and not cls.default_weights:
            raise ValueError(
                f"{cls.__name__} has no bundled weights; name some, or fit --from-scratch"
            )
        if source is None:
            source = BUNDLED / cls.default_weights
        folder = resolve(source, revision)
        stored, weights = read_config(folder), read_weights(folder)
        with reading(source):
            cls._check_family(stored)
            model = cls(**{**stored.arguments, **changes, "pretrained_encoder": False})
            model._load_strictly(model._adapt(weights, stored.arguments))
        model.credits = stored.credits
        return model.eval()

    @classmethod
    def _check_family(cls, stored: ModelConfig) -> None:
        if stored.model != cls._family():
            raise ValueError(f"these are {stored.model} weights, not {cls._family()} weights")

    def _adapt(self, weights: dict[str, Tensor], stored: dict[str, Any]) -> dict[str, Tensor]:
        """The weights to load, given the arguments that they were saved with."""
        return weights

    def _load_strictly(self, weights: dict[str, Tensor]) -> None:
        expected, found = (
            {(name, tensor.shape) for name, tensor in state.items()}
            for state in (self.net.state_dict(), weights)
        )
        if odd := sorted({name for name, _ in expected ^ found}):
            raise ValueError(f"the weights do not fit their config: {len(odd)} differ, as {odd[0]}")
        self.net.load_state_dict(weights)

    def save_pretrained(
        self, folder: PathLike, *, scores: Mapping[str, float] | None = None
    ) -> Path:
        """Writes the weights at full precision, their config, and a card that lists `scores`."""
        path = Path(folder).expanduser()
        card = model_card(self.config, self.pipeline_tag, scores or {})
        write_folder(path, self.config, self.net.state_dict(), card)
        return path

    def push_to_hub(self, repo_id: str, *, private: bool = True, token: str | None = None) -> str:
        """Uploads the model to `org/repo`, which is created if need be. Returns the commit URL."""
        with tempfile.TemporaryDirectory() as folder:
            return push_folder(self.save_pretrained(folder), repo_id, private=private, token=token)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["orchardvision"] = self.config.to_json()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        stored = ModelConfig.from_json(checkpoint.get("orchardvision"))
        self._check_family(stored)
        self.credits = stored.credits

    @contextmanager
    def predicting(self) -> Iterator[None]:
        """Evaluation mode without gradients; each layer's mode is restored afterwards."""
        modes = [(module, module.training) for module in self.modules()]
        try:
            self.eval()
            with torch.no_grad():
                yield
        finally:
            for module, training in modes:
                module.training = training

    def on_fit_start(self) -> None:
        self.train()  # Lightning keeps the mode it finds, and loaded weights are in eval mode

    def total_loss(self, losses: Mapping[str, Tensor], batch_size: int) -> Tensor:
        """Logs the named losses and returns their sum."""
        total = torch.stack(list(losses.values())).sum()
        if not total.isfinite():
            broken = [name for name, loss in losses.items() if not loss.isfinite()]
            raise FloatingPointError(
                f"the {' and '.join(broken)} loss is not finite at step {self.global_step}; "
                "lower the learning rate or train at full precision"
            )
        self.log("loss", total, prog_bar=True, batch_size=batch_size)
        self.log_dict({f"loss/{k}": v for k, v in losses.items()}, batch_size=batch_size)
        return total

    def finish_scores(self) -> Mapping[str, Tensor]:
        """The scores of the batches validated since the last call."""
        raise NotImplementedError

    def picture(self, sample: Any) -> Image.Image:
        """The prediction for one validation sample, drawn."""
        raise NotImplementedError

    def test_step(self, batch: Any, batch_index: int) -> None:
        self.validation_step(batch, batch_index)

    def on_validation_epoch_end(self) -> None:
        self._log_scores("val")

    def on_test_epoch_end(self) -> None:
        self._log_scores("test")

    def _log_scores(self, stage: str) -> None:
        for name, score in self.finish_scores().items():
            self.log(f"{stage}/{name}", score.to(self.device), prog_bar=name == self.best_score[0])

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """AdamW with a short warm-up, then a cosine decay over the run, if that has an end."""
        parameters = [p for p in self.parameters() if p.requires_grad]
        groups = [
            {"params": [p for p in parameters if p.ndim > 1], "weight_decay": WEIGHT_DECAY},
            {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
        ]
        optimizer = self.optimizer_class(groups, lr=self.hparams["lr"], foreach=True)
        steps = self.trainer.estimated_stepping_batches
        steps = steps if steps > 0 else math.inf
        warmup = min(WARMUP_STEPS, steps / 10)

        def share(step: int) -> float:
            return min(1, (step + 1) / warmup) * (1 + math.cos(math.pi * min(step / steps, 1))) / 2

        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, share)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
