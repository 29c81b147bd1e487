"""Static int8 quantisation of an ONNX file's dense convolutions."""

import logging
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from orchardvision.extras import import_extra

CHANNELS = range(16, 65)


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
            per_channel=True,
            reduce_range=True,  # without VNNI, full-range products saturate
            activation_type=tools.QuantType.QUInt8,
            weight_type=tools.QuantType.QInt8,
        )
    finally:
        logging.disable(level)


def _worth_quantising(graph: Any) -> list[str]:
    """Dense spatial convolutions and their ReLUs.

    Pointwise and depthwise ones, and the wide ones on small maps, lose much for little speed.
    """
    shapes = {weight.name: weight.dims for weight in graph.initializer}
    chosen = [
        node
        for node in graph.node
        if node.op_type == "Conv"
        and len(shape := shapes.get(node.input[1], ())) == 4
        and all(width in CHANNELS for width in shape[:2])
        and max(shape[2:]) > 1
    ]
    outputs = {node.output[0] for node in chosen}
    chosen += [node for node in graph.node if node.op_type == "Relu" and node.input[0] in outputs]
    return [node.name for node in chosen] or [""]  # an empty list would mean all
