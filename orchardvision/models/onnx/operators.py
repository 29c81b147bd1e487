"""Other spellings of the operators that ONNX export lacks, gets wrong or makes slow.

They hold for one image a call, as `predict` makes it.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

CHANNEL_BLOCK = 16
"""ONNX Runtime's fast convolutions work on this many channels at once."""


def _movedim(tensor: Tensor, source: int, destination: int) -> Tensor:
    order = list(range(tensor.ndim))
    order.insert(destination % tensor.ndim, order.pop(source))
    return tensor.permute(order)


def _unflatten(tensor: Tensor, dim: int, sizes: Any) -> Tensor:
    shape = list(tensor.shape)
    dim %= tensor.ndim
    return tensor.reshape(*shape[:dim], *sizes, *shape[dim + 1 :])


def _conv3d(
    volume: Tensor, weight: Tensor, bias: Any, stride: Any, padding: Any, dilation: Any, groups: int
) -> Tensor:
    """With the levels as a batch and their neighbours as channels: only 2D has fast kernels."""
    taps = int(weight.shape[2])
    levels = F.pad(volume[0].transpose(0, 1), (0, 0, 0, 0, 0, 0, padding[0], padding[0]))
    near = [levels[tap : (tap + 1 - taps) or None : stride[0]] for tap in range(taps)]
    flat = weight.transpose(1, 2).flatten(1, 2)
    planes = F.conv2d(torch.cat(near, dim=1), flat, bias, stride[1:], padding[1:], dilation[1:])
    return planes.transpose(0, 1)[None]


def _conv2d(
    maps: Tensor,
    weight: Tensor,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    """With one output, as a depthwise convolution and a sum. The runtime would compute sixteen."""
    outputs, inputs, rows, _ = map(int, weight.shape)
    if outputs > 1 or rows == 1 or inputs % CHANNEL_BLOCK:
        return F.conv2d(maps, weight, bias, stride, padding, dilation, groups)
    each = F.conv2d(maps, weight.transpose(0, 1), None, stride, padding, dilation, inputs)
    return F.conv2d(each, torch.ones(1, inputs, 1, 1), bias)


def _sum(maps: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
    """Over the channels, as a matrix product."""
    if dim != 1 or maps.ndim != 4 or not maps.is_floating_point():
        return torch.sum(maps, dim, keepdim)
    total = (torch.ones(1, maps.shape[1]) @ maps.flatten(2)).view_as(maps[:, :1])
    return total if keepdim else total[:, 0]


def _mean(maps: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
    if dim == (2, 3) and maps.ndim == 4 and not keepdim:
        return F.adaptive_avg_pool2d(maps, (1, 1)).flatten(1)
    if dim == 1 and maps.ndim == 4:
        return _sum(maps, dim, keepdim) / int(maps.shape[1])
    return torch.mean(maps, dim, keepdim)


def _amax(maps: Tensor, dim: Any = (), keepdim: bool = False) -> Tensor:
    if dim == (2, 3) and maps.ndim == 4 and not keepdim:
        return F.adaptive_max_pool2d(maps, (1, 1)).flatten(1)
    while dim == 1 and (half := (int(maps.shape[1]) + 1) // 2) > 2:
        maps = torch.maximum(maps[:, :half], maps[:, -half:])
    return torch.amax(maps, dim, keepdim)


def _all(tensor: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """Older releases of ONNX Runtime ignore a negative axis if the tensor is empty."""
    return torch.all(tensor) if dim is None else torch.all(tensor, dim % tensor.ndim, keepdim)


def _pixel_shuffle(maps: Tensor, factor: int) -> Tensor:
    """As two moves of one axis each, which are the fast kind."""
    _, channels, height, width = maps.shape
    columns = maps.reshape(channels // factor, factor, -1).transpose(1, 2)
    rows = columns.reshape(-1, factor, height, factor * width).transpose(1, 2)
    return rows.reshape(1, int(channels) // factor**2, factor * height, factor * width)


class _ScatterMax(torch.autograd.Function):
    """The exporter's own wraps it in branches, whose shapes ONNX Runtime warns of on each run."""

    @staticmethod
    def forward(_: Any, base: Tensor, dim: int, index: Tensor, values: Tensor) -> Tensor:
        return torch.scatter_reduce(base, dim, index, values, "amax")

    @staticmethod
    def symbolic(graph: Any, base: Any, dim: int, index: Any, values: Any) -> Any:
        node = graph.op("ScatterElements", base, index, values, axis_i=dim, reduction_s="max")
        return node.setType(base.type())


def _scatter_reduce(base: Tensor, dim: int, index: Tensor, values: Tensor, reduce: str) -> Any:
    if reduce != "amax":
        return torch.scatter_reduce(base, dim, index, values, reduce)
    return _ScatterMax.apply(base, dim, index, values)


_REWRITES: dict[Any, Callable[..., Tensor]] = {
    F.conv2d: _conv2d,
    F.conv3d: _conv3d,
    F.pixel_shuffle: _pixel_shuffle,
    Tensor.sum: _sum,
    Tensor.mean: _mean,
    Tensor.amax: _amax,
    Tensor.all: _all,
    Tensor.scatter_reduce: _scatter_reduce,
    Tensor.movedim: _movedim,
    Tensor.unflatten: _unflatten,
    Tensor.mT.__get__: lambda tensor: tensor.transpose(-1, -2),  # type: ignore[attr-defined]
    Tensor.contiguous: lambda tensor, **_: tensor,
    Tensor.asinh: lambda x: x.sign() * (x.abs() + (x * x + 1).sqrt()).log(),
}


class PlainOperators(TorchFunctionMode):
    """Within it, calls take these spellings."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return _REWRITES.get(func, func)(*args, **(kwargs or {}))
