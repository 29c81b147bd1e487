"""Decoded files kept in memory, since decoding a photo costs more than cutting a crop from it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from torch.utils.data import get_worker_info

MAX_BYTES = 600_000_000
Loaded = TypeVar("Loaded")


class Cache:
    """Keeps what is loaded first, up to a limit. Under shuffling, no other choice hits more."""

    def __init__(self) -> None:
        self.kept: dict[Path, Any] = {}
        self.room = MAX_BYTES

    def get(self, path: Path, load: Callable[[], Loaded]) -> Loaded:
        """What `load` gives, an array or a tuple with arrays, which must not be changed."""
        loaded: Loaded = self.kept[path] if path in self.kept else load()
        # Loader processes work beside the training step, and each would hold a copy.
        if path not in self.kept and self.room > 0 and get_worker_info() is None:
            parts = loaded if isinstance(loaded, tuple) else [loaded]
            self.room -= sum(part.nbytes for part in parts if isinstance(part, np.ndarray))
            self.kept[path] = loaded
        return loaded
