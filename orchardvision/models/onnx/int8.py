"""Static int8 quantisation of an ONNX file's dense convolutions."""

import copy
import logging
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from orchardvision.io.extras import import_extra

Feed = dict[str, np.ndarray]
MIN_CHANNELS = 16
WEIGHT_STEPS = 64
"""Either way from 0. With the full 127, products saturate on processors without VNNI."""
_FOLLOWERS = ("Relu", "Add")


def quantise(path: Path, feeds: Sequence[Feed], kept_in_float: Sequence[str] = ()) -> None:
    """Rewrites a file, with the ranges that its activations take on these inputs."""
    tools = import_extra("onnxruntime.quantization", "export")
    model = import_extra("onnx", "export").load(path)
    chosen = _worth_quantising(model.graph, kept_in_float)
    if not chosen:
        return
    _cancel_rounding(model, [node for node in chosen if node.op_type == "Conv"], feeds)
    remaining = iter(feeds)
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)  # it advises a step that cannot follow free image sizes
    try:
        tools.quantize_static(
            model,
            path,
            SimpleNamespace(get_next=lambda: next(remaining, None)),
            nodes_to_quantize=[node.name for node in chosen],
            op_types_to_quantize=["Conv", *_FOLLOWERS],  # else it also measures depth's holes
            per_channel=True,
            reduce_range=True,
            activation_type=tools.QuantType.QUInt8,
            weight_type=tools.QuantType.QInt8,
        )
    finally:
        logging.disable(level)


def _cancel_rounding(model: Any, convolutions: list[Any], feeds: Sequence[Feed]) -> None:
    """Gives each a bias that undoes the mean shift which rounding its weights will cause."""
    onnx = import_extra("onnx", "export")
    means = _channel_means(model, sorted({node.input[0] for node in convolutions}), feeds)
    stored = {each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer}
    for node in model.graph.node:  # the exporter stores equal biases once, and gives them aliases
        if node.op_type == "Identity" and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
    for node in convolutions:
        weights = stored[node.input[1]]
        steps = np.abs(weights).max(axis=(1, 2, 3), keepdims=True).clip(min=1e-12) / WEIGHT_STEPS
        lost = (weights - (weights / steps).round() * steps).sum(axis=(2, 3))
        bias = lost @ means[node.input[0]] + sum(stored[name] for name in node.input[2:])
        node.input[2:] = [f"{node.name}/bias"]
        model.graph.initializer.append(onnx.numpy_helper.from_array(bias, node.input[2]))
    used = {name for node in model.graph.node for name in node.input}
    for replaced in [each for each in model.graph.initializer if each.name not in used]:
        model.graph.initializer.remove(replaced)


def _channel_means(model: Any, names: list[str], feeds: Sequence[Feed]) -> dict[str, np.ndarray]:
    """The (C,) mean of each named (B, C, H, W) activation."""
    helper = import_extra("onnx", "export").helper
    probe = copy.deepcopy(model)
    outputs = [f"{name}/mean" for name in names]
    for name, output in zip(names, outputs, strict=True):
        probe.graph.node.append(helper.make_node("GlobalAveragePool", [name], [output]))
        probe.graph.output.append(helper.make_empty_tensor_value_info(output))
    runtime = import_extra("onnxruntime", "export")
    session = runtime.InferenceSession(
        probe.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    each = map(np.concatenate, zip(*(session.run(outputs, feed) for feed in feeds), strict=True))
    return {name: x.sum((0, 2, 3)) / max(len(x), 1) for name, x in zip(names, each, strict=True)}


def _worth_quantising(graph: Any, kept_in_float: Sequence[str]) -> list[Any]:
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
        and not any(f"/{module}" in node.name for module in kept_in_float)
    ]
    outputs = {node.output[0] for node in chosen}
    for node in graph.node:
        if node.op_type in _FOLLOWERS and outputs.intersection(node.input):
            chosen.append(node)
            outputs.add(node.output[0])
    return chosen
