"""Static int8 quantisation of an ONNX file's dense convolutions."""

import logging
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from orchardvision.extras import import_extra

MIN_CHANNELS = 16
_FOLLOWERS = ("Relu", "Add")


def quantise(path: Path, feeds: Iterable[dict[str, np.ndarray]]) -> None:
    """Rewrites a file, with the ranges that its activations take on these inputs."""
    onnx = import_extra("onnx", "export")
    tools = import_extra("onnxruntime.quantization", "export")
    remaining, level = iter(feeds), logging.root.manager.disable
    logging.disable(logging.WARNING)  # it advises a step that cannot follow free image sizes
    try:
        tools.quantize_static(
            path,
            path,
            SimpleNamespace(get_next=lambda: next(remaining, None)),
            nodes_to_quantize=_worth_quantising(onnx.load(path).graph),
            op_types_to_quantize=["Conv", *_FOLLOWERS],  # else it also measures depth's holes
            per_channel=True,
            activation_type=tools.QuantType.QUInt8,
            weight_type=tools.QuantType.QInt8,
        )
    finally:
        logging.disable(level)


def _worth_quantising(graph: Any) -> list[str]:
    """Dense convolutions, and the sums and ReLUs that follow them.

    Depthwise ones, and the pointwise ones of a network that has any, lose much for little speed.
    """
    shapes = {weight.name: weight.dims for weight in graph.initializer}
    convolutions = [x for x in graph.node if x.op_type == "Conv" and x.input[1] in shapes]
    is_mobile = any(a.name == "group" and a.i > 1 for x in convolutions for a in x.attribute)
    chosen = [
        node
        for node in convolutions
        if min((shape := shapes[node.input[1]])[:2]) >= MIN_CHANNELS
        and (max(shape[2:]) > 1 or not is_mobile)
    ]
    outputs = {node.output[0] for node in chosen}
    for node in graph.node:
        if node.op_type in _FOLLOWERS and outputs.intersection(node.input):
            chosen.append(node)
            outputs.add(node.output[0])
    return [node.name for node in chosen] or [""]  # an empty list would mean all
