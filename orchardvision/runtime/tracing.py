"""Tracing a graph to ONNX, with free image sizes.

This uses PyTorch's tracing exporter, which follows the shapes that depend on what was found.
"""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from orchardvision.predictors.base import Graph

OPSET = 18


def write_onnx(network: nn.Module, graph: Graph, path: Path) -> None:
    """Writes one file that holds the graph and its weights."""
    free = {
        name: {0: "count"} if name in ("crops", "disparities") else {2: f"{name}_h", 3: f"{name}_w"}
        for name, example in graph.inputs.items()
        if example.ndim == 4 or name == "disparities"
    }
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # about tracing; the result is checked at other sizes
        torch.onnx.export(
            _Traced(network, graph.call).eval(),
            tuple(graph.inputs.values()),
            path,
            input_names=list(graph.inputs),
            output_names=list(graph.outputs),
            dynamic_axes=free,
            opset_version=OPSET,
            dynamo=False,
        )


class _Traced(nn.Module):
    def __init__(self, network: nn.Module, call: Callable[..., tuple[Tensor, ...]]) -> None:
        super().__init__()
        self.network, self.call = network, call

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        with _PlainOperators():
            return self.call(self.network, *inputs)


def _movedim(tensor: Tensor, source: int, destination: int) -> Tensor:
    order = list(range(tensor.ndim))
    order.insert(destination % tensor.ndim, order.pop(source))
    return tensor.permute(order)


def _unflatten(tensor: Tensor, dim: int, sizes: Any) -> Tensor:
    shape, dim = list(tensor.shape), dim % tensor.ndim
    return tensor.reshape(*shape[:dim], *sizes, *shape[dim + 1 :])


_REWRITES: dict[Any, Callable[..., Tensor]] = {
    Tensor.movedim: _movedim,
    Tensor.unflatten: _unflatten,
    Tensor.mT.__get__: lambda tensor: tensor.transpose(-1, -2),  # type: ignore[attr-defined]
    Tensor.contiguous: lambda tensor, **_: tensor,
    Tensor.asinh: lambda x: x.sign() * (x.abs() + (x * x + 1).sqrt()).log(),
}


class _PlainOperators(TorchFunctionMode):
    """Spells out the operators that the exporter lacks or gets wrong."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return _REWRITES.get(func, func)(*args, **(kwargs or {}))
