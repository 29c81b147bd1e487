"""Muon (Jordan et al., 2024), for the recipes that must learn much from few steps on a CPU.

PyTorch's own takes no convolutions, and works in bfloat16, which many processors only emulate.
"""

from collections.abc import Callable

import torch
from torch import Tensor

MOMENTUM = 0.9
ADAM_RMS = 0.2
"""The typical size of Adam's update, which Muon's is scaled to so that they share a rate."""


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values moved near 1, by five Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


class Muon(torch.optim.AdamW):
    """Orthogonalised momentum for weights that mix many channels, and AdamW for the rest."""

    dtype = torch.float32

    def step(self, closure: Callable[[], Tensor] | None = None) -> Tensor | None:
        loss = closure() if closure else None
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None and weight.ndim > 1 and min(weight.shape[:2]) >= 8:
                    self._update(weight, group["lr"], group["weight_decay"])
                    weight.grad = None  # so that AdamW passes it over
        super().step()
        return loss

    @torch.no_grad()
    def _update(self, weight: Tensor, lr: float, decay: float) -> None:
        state = self.state[weight]
        if not state:
            state |= {"momentum": torch.zeros_like(weight), "step": torch.tensor(0.0)}
        state["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
        direction = weight.grad.lerp(state["momentum"], MOMENTUM).flatten(1)
        update = orthogonalised(direction.to(self.dtype))
        size = lr * ADAM_RMS * max(update.shape) ** 0.5
        weight.mul_(1 - lr * decay).sub_(update.reshape(weight.shape), alpha=size)


class MuonInBf16(Muon):
    """For runs in mixed precision."""

    dtype = torch.bfloat16
