"""Tracing a graph to ONNX, with free image sizes.

This uses PyTorch's tracing exporter, which follows the shapes that depend on what was found.
"""

import warnings
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from orchardvision.predictors.base import Graph
from orchardvision.runtime.operators import PlainOperators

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
        with PlainOperators():
            return self.call(self.network, *inputs)
