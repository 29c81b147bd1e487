"""Running a model's graphs in PyTorch, on a folded copy that follows the weights."""

from typing import Literal
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from orchardvision.nets.folding import folded
from orchardvision.predictors.base import Graph, Run

Precision = Literal["fp32", "bf16", "fp16"]
DTYPES = {"fp32": None, "bf16": torch.bfloat16, "fp16": torch.float16}


# Kept apart from the models, so that copies are never saved, pickled or sent to other processes.
_COPIES: WeakKeyDictionary[nn.Module, tuple[Tensor, nn.Module]] = WeakKeyDictionary()


def inference_copy(network: nn.Module, graph: Graph) -> nn.Module:
    """The folded network. It is made again whenever a weight has changed or moved."""
    tensors = [
        tensor
        for module in network.modules()
        for tensor in (*module._parameters.values(), *module._buffers.values())
        if tensor is not None
    ]
    floats = [tensor for tensor in tensors if tensor.is_floating_point()]
    with torch.no_grad():
        state = torch.stack(torch._foreach_norm(floats))
    known, twin = _COPIES.get(network, (None, network))
    same_place = known is not None and (known.device, known.dtype) == (state.device, state.dtype)
    if not (same_place and known is not None and known.equal(state)):
        example = _moved(list(graph.inputs.values()), next(network.parameters()))
        with torch.inference_mode(False), torch.autocast(state.device.type, enabled=False):
            twin = folded(network, lambda copy: graph.call(copy, *example))
        _COPIES[network] = state, twin
    return twin


def torch_runner(network: nn.Module, graph: Graph, precision: Precision) -> Run:
    """Runs a graph on the network's device."""
    like, dtype = next(network.parameters()), DTYPES[precision]

    def run(*inputs: Tensor) -> tuple[Tensor, ...]:
        with torch.no_grad(), torch.autocast(like.device.type, dtype, enabled=dtype is not None):
            outputs = graph.call(network, *_moved(list(inputs), like))
        return tuple((each.float() if each.is_floating_point() else each).cpu() for each in outputs)

    return run


def _moved(inputs: list[Tensor], like: Tensor) -> list[Tensor]:
    """Images take the weights' type. Depth, scores and ranges keep their precision."""
    return [each.to(like if each.shape[1:2] == (3,) else like.device) for each in inputs]
