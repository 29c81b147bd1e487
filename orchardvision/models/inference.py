"""Running a model's own `forward` on arrays."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from orchardvision.io.arrays import to_numpy
from orchardvision.io.errors import InputError
from orchardvision.predictors.opening import AUTO

Precision = Literal["fp32", "bf16", "fp16"]
DTYPES = {"fp32": None, "bf16": torch.bfloat16, "fp16": torch.float16}


class Graph(NamedTuple):
    """One way through a model: what `predict` runs, and what `export` writes.

    Attributes:
        call: From the input tensors to the outputs. Mostly this is the model itself.
        inputs: A small example of each input, by name.
        outputs: The outputs' names.
        free_axes: By input, the axes that may have any size. By default, a map's height and width.
        kept_in_float: The names of modules that lose too much in int8.
    """

    call: Callable[..., Any]
    inputs: dict[str, Tensor]
    outputs: tuple[str, ...]
    free_axes: Mapping[str, tuple[int, ...]] = {}
    kept_in_float: tuple[str, ...] = ()


@contextmanager
def evaluation_mode(model: nn.Module) -> Iterator[None]:
    """Puts a model in evaluation mode, and afterwards each layer back in the mode that it had."""
    were_training = [module for module in model.modules() if module.training]
    for module in were_training:
        module.training = False
    try:
        yield
    finally:
        for module in were_training:
            module.training = True


def run_graph(
    model: nn.Module, graph: Graph, inputs: Sequence[np.ndarray], precision: Precision
) -> tuple[np.ndarray, ...]:
    """Runs one of the model's graphs on the model's device."""
    weight = next(model.parameters())
    # Images take the weights' type. Depth, scores and ranges keep their precision.
    tensors = [
        torch.from_numpy(x).to(weight if x.shape[1:2] == (3,) else weight.device) for x in inputs
    ]
    dtype = DTYPES[precision]
    autocast = torch.autocast(weight.device.type, dtype, enabled=dtype is not None)
    with evaluation_mode(model), torch.no_grad(), autocast:
        outputs = flattened(graph.call(*tensors))
    return tuple(to_numpy(each.float() if each.is_floating_point() else each) for each in outputs)


def flattened(outputs: Any) -> tuple[Tensor, ...]:
    """The tensors of nested lists and tuples, in order."""
    if isinstance(outputs, Tensor):
        return (outputs,)
    return tuple(tensor for part in outputs for tensor in flattened(part))


def checked_device(name: str | torch.device) -> torch.device:
    """The device, which must be there."""
    if name == AUTO:
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"the device {name}: {error}") from error
