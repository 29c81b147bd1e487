"""Tracing a graph to ONNX, with free image sizes.

This uses PyTorch's tracing exporter, which follows the shapes that depend on what was found.
"""

import warnings
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from orchardvision.models.inference import Graph, flattened
from orchardvision.models.onnx.operators import PlainOperators

OPSET = 18


def write_onnx(model: nn.Module, graph: Graph, path: Path) -> None:
    """Writes one file that holds the graph and its weights."""
    maps = {name: (2, 3) for name, example in graph.inputs.items() if example.ndim == 4}
    free = {
        name: {axis: f"{name}_{axis}" for axis in axes}
        for name, axes in {**maps, **graph.free_axes}.items()
    }
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # about tracing; the result is checked at other sizes
        torch.onnx.export(
            _Traced(model, graph).eval(),
            tuple(graph.inputs.values()),
            path,
            input_names=list(graph.inputs),
            output_names=list(graph.outputs),
            dynamic_axes=free,
            opset_version=OPSET,
            dynamo=False,
        )


def fold_3d_norms(model: nn.Module) -> None:
    """Folds each BatchNorm3d into its convolution. The exporter does that only for 2D ones."""
    for block in [module for module in model.modules() if isinstance(module, nn.Sequential)]:
        for index, (layer, norm) in enumerate(pairwise(list(block))):
            if isinstance(layer, nn.Conv3d | nn.ConvTranspose3d) and isinstance(
                norm, nn.BatchNorm3d
            ):
                block[index] = fuse_conv_bn_eval(layer, norm, layer.transposed)
                block[index + 1] = nn.Identity()


class _Traced(nn.Module):
    def __init__(self, model: nn.Module, graph: Graph) -> None:
        super().__init__()
        self.model = model  # so that the exporter finds the weights
        self.graph = graph

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        with PlainOperators():
            return flattened(self.graph.call(*inputs))
