"""Checkpoints that a killed process cannot damage."""

from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO

from orchardvision.io.files import replacing


class WholeCheckpoints(TorchCheckpointIO):
    """A Trainer plugin. Lightning's own copies across file systems, which can stop halfway."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        with replacing(Path(path)) as file:
            torch.save(checkpoint, file)
