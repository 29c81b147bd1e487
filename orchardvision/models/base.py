"""What every model shares: weights in and out, checkpoints and the default optimiser."""

from __future__ import annotations

import json
import math
import pickle
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import lightning as L
import torch
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from PIL import Image
from torch import Tensor, nn

from orchardvision.hub.card import model_card
from orchardvision.hub.folder import ModelConfig, read_config, read_weights, write_folder
from orchardvision.hub.sources import BUNDLED, push_folder, resolve
from orchardvision.io.files import PathLike, reading
from orchardvision.io.images import RGB
from orchardvision.models.exporting import Photos, export_model
from orchardvision.models.inference import DTYPES, Precision, inference_copy, torch_runner
from orchardvision.predictors.base import Graph, Predictor, Run

if TYPE_CHECKING:
    from typing_extensions import Self

WARMUP_STEPS = 100
WEIGHT_DECAY = 0.05
_CURE = "; lower the learning rate or train at full precision"


class OrchardModel(Predictor, L.LightningModule):
    """The base of every model.

    A subclass builds `net`, passes its resolved arguments to `remember`, and implements
    `training_step`, `validation_step`, `finish_scores`, `picture` and `graphs`. Its `predict`
    comes from one of the predictors.
    """

    default_weights: ClassVar[str]
    """The bundled weights that `from_pretrained()` loads."""
    pipeline_tag: ClassVar[str]
    """The task's name on the Hub."""
    best_score: ClassVar[tuple[str, str]]
    """The score that picks the best checkpoint, and "min" or "max"."""
    adjustable: ClassVar[tuple[str, ...]] = ("lr",)
    """The arguments that may differ from the ones that weights were saved with."""

    net: nn.Module
    skips_layers = False
    optimizer_class: type[torch.optim.AdamW] = torch.optim.AdamW

    def __init__(self) -> None:
        super().__init__()
        self.credits: list[str] = []
        self.precision: Precision = "fp32"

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
        cls,
        source: PathLike | None = None,
        *,
        revision: str | None = None,
        device: str | torch.device = "cpu",
        precision: Precision = "fp32",
        **changes: Any,
    ) -> Self:
        """Loads trained weights, ready to `predict` or to fine-tune.

        Args:
            source: A bundled name, a folder or a Hub id. By default, the bundled weights.
            revision: A branch, tag or commit of the Hub repository.
            device: Where `predict` runs, such as "cuda". Results are always on the CPU.
            precision: Of `predict`. "bf16" and "fp16" are faster only on hardware that has them.
            **changes: `lr`; for the segmenter `classes`, for depth `loss`, and for stereo
                `max_disparity`. All else travels with the weights.
        """
        if fixed := sorted(changes.keys() - set(cls.adjustable)):
            raise ValueError(
                f"{', '.join(fixed)} cannot be set on trained weights, only "
                f"{' and '.join(cls.adjustable)}; build a new model, or fit with --from-scratch"
            )
        if precision not in DTYPES:
            raise ValueError(f"precision is one of {', '.join(DTYPES)}, not {precision!r}")
        if source is None:
            source = BUNDLED / cls.default_weights
        folder = resolve(source, revision)
        stored, weights = read_config(folder), read_weights(folder)
        with reading(source):
            cls._check_family(stored)
            model = cls(**{**stored.arguments, **changes, "pretrained_encoder": False})
            model._load_strictly(model._adapt(weights, stored.arguments))
        model.credits, model.precision = stored.credits, precision
        return model.to(device).eval()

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

    def graphs(self) -> dict[str, Graph]:
        """The ways through `net` that prediction takes. The main one is called "model"."""
        raise NotImplementedError

    def inference_net(self) -> nn.Module:
        """A copy of `net` as it is now, with BatchNorm folded away."""
        return inference_copy(self.net, self.graphs()["model"])

    def runner(self, graph: str = "model") -> Run:
        return torch_runner(self.inference_net(), self.graphs()[graph], self.precision)

    def exercise(self, image: RGB) -> None:
        """Predicts a photo in a way that runs every graph, to check or calibrate an export."""
        raise NotImplementedError

    def export(self, folder: PathLike, *, int8: Photos | None = None) -> Path:
        """Writes ONNX for any image size, which `orchardvision.export.load` opens.

        The new folder appears only if it agrees with PyTorch at other sizes and on a blank frame.

        Args:
            folder: A new or empty folder.
            int8: Quantise, with the ranges that these photos give: a folder, video or list.
        """
        return export_model(self, folder, int8)

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, *args: Any, **changes: Any) -> Self:
        """As Lightning's, but it never unpickles objects or imports what the file names."""
        changes |= {"weights_only": True, "_instantiator": None, "pretrained_encoder": False}
        try:
            return super().load_from_checkpoint(checkpoint_path, *args, **changes)
        except (pickle.UnpicklingError, EOFError, RuntimeError) as error:
            raise ValueError(
                f"{checkpoint_path}: is damaged, is not a {cls._family()} checkpoint, or holds "
                "objects that are unsafe to load"
            ) from error

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["orchardvision"] = self.config.to_json()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        stored = ModelConfig.from_json(checkpoint.get("orchardvision"))
        self._check_family(stored)
        self.credits = stored.credits

    def setup(self, stage: str) -> None:
        # A batch of boxes alone skips the mask head, and some borrowed decoders skip layers.
        if self.skips_layers and isinstance(self.trainer.strategy, DDPStrategy):
            self.trainer.strategy._ddp_kwargs.setdefault("find_unused_parameters", True)

    def on_fit_start(self) -> None:
        self.train()  # Lightning keeps the mode it finds, and loaded weights are in eval mode

    def total_loss(self, losses: Mapping[str, Tensor], batch_size: int) -> Tensor:
        """Logs the named losses and returns their sum."""
        total = torch.stack(list(losses.values())).sum()
        if not total.isfinite():
            broken = [name for name, loss in losses.items() if not loss.isfinite()]
            raise FloatingPointError(
                f"the {' and '.join(broken)} loss is not finite at step {self.global_step}{_CURE}"
            )
        self.log("loss", total, prog_bar=True, batch_size=batch_size)
        self.log_dict({f"loss/{k}": v for k, v in losses.items()}, batch_size=batch_size)
        return total

    def on_train_batch_end(self, outputs: Any, batch: Any, batch_index: int) -> None:
        # A finite loss can still have had a gradient that is not, which no checkpoint should keep.
        if self.trainer.is_last_batch and not all(p.isfinite().all() for p in self.parameters()):
            raise FloatingPointError(
                f"the weights are not finite at step {self.global_step}{_CURE}"
            )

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
            self.log(
                f"{stage}/{name}",
                score.to(self.device),
                prog_bar=name == self.best_score[0],
                sync_dist=True,
            )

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
