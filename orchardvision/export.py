"""Opening what `model.export` and `orchardvision export` wrote. Needs the `export` extra."""

from typing import Any

from orchardvision.io.files import PathLike, existing
from orchardvision.locate import PARTS, FruitLocator
from orchardvision.runtime.exported import is_exported, open_exported


def load(folder: PathLike, *, device: str = "cpu") -> Any:
    """An exported model with its `predict`, or an exported `FruitLocator` with its `locate`.

    Args:
        folder: The exported folder.
        device: "cpu", "cuda" or "tensorrt", the last two also as "cuda:1".
    """
    path = existing(folder)
    if is_exported(path):
        return open_exported(path, device)
    if all(is_exported(path / part) for part in PARTS):
        return FruitLocator.from_pretrained(path, device=device)
    raise ValueError(f"{folder}: not an exported folder; make one with orchardvision export")
