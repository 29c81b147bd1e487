"""A copy of a network for prediction, with each BatchNorm folded into the convolution before it."""

import copy
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_weights
from torch.overrides import TorchFunctionMode

_CONVOLUTIONS = (F.conv2d, F.conv3d, F.conv_transpose2d, F.conv_transpose3d)


def folded(network: nn.Module, probe: Callable[[nn.Module], object]) -> nn.Module:
    """The copy, in evaluation mode. `probe` runs a network once, which shows what feeds what."""
    twin = copy.deepcopy(network).eval().requires_grad_(False)
    with torch.no_grad(), _Wiring() as wiring:
        probe(twin)
    modules = dict(twin.named_modules())
    owners = {
        id(tensor): name
        for name, module in modules.items()
        for tensor in (getattr(module, "weight", None), getattr(module, "running_mean", None))
    }
    for weight, mean in wiring.pairs():
        if weight in owners and mean in owners:
            convolution: Any = modules[owners[weight]]
            norm: Any = modules[owners[mean]]
            terms = norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
            convolution.weight, convolution.bias = fuse_conv_bn_weights(
                convolution.weight, convolution.bias, *terms, transpose=convolution.transposed
            )
            twin.set_submodule(owners[mean], _what_remains(norm))
    for module in modules.values():
        if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
            module.to(memory_format=torch.channels_last)
    return twin.eval()


def _what_remains(norm: Any) -> nn.Module:
    """timm's BatchNorm also holds the activation, and the count says if a layer ever trained."""
    rest = nn.Sequential(*norm.children())
    rest.register_buffer("num_batches_tracked", norm.num_batches_tracked)
    return rest


class _Wiring(TorchFunctionMode):
    """Notes what reads each convolution's output, since the layers' order need not say."""

    def __init__(self) -> None:
        super().__init__()
        self.outputs: dict[int, tuple[Tensor, int]] = {}  # held, so that no id is used again
        self.readers: dict[int, set[int | None]] = defaultdict(set)
        self.norm_inputs: dict[int, set[int | None]] = defaultdict(set)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if isinstance(result, Tensor | tuple | list) and not isinstance(result, torch.Size):
            given = [*args, *(kwargs or {}).values()]
            given += [item for each in given if isinstance(each, tuple | list) for item in each]
            weights = {self.outputs[id(each)][1] for each in given if id(each) in self.outputs}
            norm = id(args[1]) if func is F.batch_norm else None
            for weight in weights:
                self.readers[weight].add(norm)
            if norm is not None:
                self.norm_inputs[norm] |= weights or {None}
        if func in _CONVOLUTIONS:
            self.outputs[id(result)] = result, id(args[1])
        return result

    def pairs(self) -> list[tuple[int, int]]:
        """The ids of the weight and running mean of layers that are wired to each other alone."""
        return [
            (weight, norm)
            for weight, (norm, *others) in self.readers.items()
            if norm is not None and not others and self.norm_inputs[norm] == {weight}
        ]
