"""What `predict` needs of a model."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

from orchardvision.hub.folder import ModelConfig

Run = Callable[..., tuple[Tensor, ...]]
"""One graph of a network, from CPU tensors to CPU tensors. Floats are float32."""


class Graph(NamedTuple):
    """One way through a network: what `predict` runs, and what `export` writes.

    Attributes:
        call: From the network and the inputs to the outputs.
        inputs: A small example of each input, by name.
        outputs: The outputs' names.
    """

    call: Callable[..., tuple[Tensor, ...]]
    inputs: dict[str, Tensor]
    outputs: tuple[str, ...]


class Predictor:
    """Something that has a config and can run its network's graphs."""

    @property
    def config(self) -> ModelConfig:
        """What `config.json` holds for this model."""
        raise NotImplementedError

    def runner(self, graph: str = "model") -> Run:
        """Runs that graph, with the weights as they are now."""
        raise NotImplementedError
