"""Lightning callbacks that work with any of the models."""

from pathlib import Path
from typing import Any

import lightning as L
from lightning.pytorch.callbacks import ModelCheckpoint

from orchardvision.io.files import PathLike, with_folder
from orchardvision.models.base import OrchardModel


class KeepBest(ModelCheckpoint):
    """Keeps the best validated state as `out/checkpoints/best.ckpt` and as weights in `out/model`.

    Without validation data, the final weights go there.
    """

    def __init__(self, out: PathLike, model: type[OrchardModel]) -> None:
        score, mode = model.best_score
        super().__init__(
            Path(out, "checkpoints"),
            "best",
            monitor=f"val/{score}",
            mode=mode,
            save_on_train_epoch_end=False,
            enable_version_counter=False,
        )
        self.folder = Path(out, "model")

    def on_validation_end(self, trainer: L.Trainer, pl_module: Any) -> None:
        before = self.best_model_score
        super().on_validation_end(trainer, pl_module)
        if self.best_model_score != before and trainer.is_global_zero:
            logged = trainer.callback_metrics.items()
            scores = {k[4:]: round(float(v), 4) for k, v in logged if k.startswith("val/")}
            pl_module.save_pretrained(self.folder, scores=scores)

    def on_train_end(self, trainer: L.Trainer, pl_module: Any) -> None:
        if self.best_model_score is None and trainer.is_global_zero:
            pl_module.save_pretrained(self.folder)


class SamplePictures(L.Callback):
    """After each epoch, draws the predictions for a few validation photos into a folder."""

    def __init__(self, folder: PathLike, count: int = 2) -> None:
        self.folder, self.count = Path(folder), count

    def on_train_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        if not trainer.is_global_zero:
            return
        data = trainer.datamodule
        items = data.val or data.train
        chosen = items[len(items) // (2 * self.count) :: max(len(items) // self.count, 1)]
        for index, sample in enumerate(data.scoring_set(chosen[: self.count])):
            picture = pl_module.picture(sample)
            picture.thumbnail((1280, 1280))
            picture.save(with_folder(self.folder / f"epoch{trainer.current_epoch:03d}-{index}.jpg"))
