"""The depth, gradient and surface normal loss of Hu et al. (2019), for depth with holes."""

import torch
from kornia.filters import spatial_gradient
from torch import Tensor, nn
from torch.nn import functional as F

ALPHA_M = 0.5


class DepthLoss(nn.Module):
    """Compares (B, 1, H, W) or (B, H, W) metres. A target of NaN, infinity or 0 is a hole.

    Errors pass through ln(1 + |e| / 0.5). That has the gradient of the original ln(|e| + 0.5), but
    a perfect prediction scores 0 in place of -2.08. Slopes count only where all nine pixels under
    the Sobel kernel are known, so neither a hole nor the border looks like a step.
    """

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        """The sum of the three terms."""
        return torch.stack(list(self.terms(prediction, target).values())).sum()

    def terms(self, prediction: Tensor, target: Tensor) -> dict[str, Tensor]:
        """The `depth`, `gradient` and `normal` terms; each is 0 if nothing is known."""
        if prediction.shape != target.shape:
            raise ValueError(f"shapes differ: {list(prediction.shape)} and {list(target.shape)}")
        with torch.autocast(prediction.device.type, enabled=False):
            prediction, target = (
                d.float().reshape(-1, 1, *d.shape[-2:]) for d in (prediction, target)
            )
            known = target.isfinite() & (target > 0)
            target = torch.where(known, target, 0)  # before filtering, as NaN times 0 is NaN
            holes = F.pad((~known).float(), (1, 1, 1, 1), value=1.0)
            sloped = F.max_pool2d(holes, 3, stride=1) == 0
            slope, true_slope = (
                spatial_gradient(d, normalized=False) for d in (prediction, target)
            )
            cosine = F.cosine_similarity(_normals(slope), _normals(true_slope), dim=2)
            return {
                "depth": _mean(_log_error(prediction - target), known),
                "gradient": _mean(_log_error(slope - true_slope).sum(dim=2), sloped),
                "normal": _mean(1 - cosine, sloped),
            }


def _log_error(error: Tensor) -> Tensor:
    return (error.abs() / ALPHA_M).log1p()


def _normals(slope: Tensor) -> Tensor:
    return torch.cat([-slope, torch.ones_like(slope[:, :, :1])], dim=2)


def _mean(values: Tensor, mask: Tensor) -> Tensor:
    return values[mask].sum() / mask.sum().clamp(min=1)
