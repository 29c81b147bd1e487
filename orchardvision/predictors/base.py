"""What `predict` needs of a model, whichever runtime holds its network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from orchardvision.io.errors import InputError
from orchardvision.io.weights import ModelConfig

Network = Callable[..., tuple[np.ndarray, ...]]
"""A network, from arrays to arrays."""


class Predictor(ABC):
    """Something that has a config and can run its network."""

    @property
    @abstractmethod
    def config(self) -> ModelConfig:
        """What `config.json` holds for this model."""

    @abstractmethod
    def infer(self, *inputs: np.ndarray, graph: str = "model") -> tuple[np.ndarray, ...]:
        """Runs the network, or another of its graphs. Floats come back as float32."""


def check_pairing(images: Sequence[Any], others: Any, name: str) -> None:
    """Refuses what is not a list with an entry for each image."""
    if not isinstance(others, list | tuple) or len(others) != len(images):
        raise InputError(f"a list of {len(images)} image(s) needs a list of as many {name}")
