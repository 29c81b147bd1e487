"""From each cell's disparity distribution to four sharper ones, at half size.

Among leaves a cell often shows several surfaces. One pixel's match is too noisy to tell which it
belongs to, so matches are pooled among the pixels nearby that look alike.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from orchardvision.nets.blocks import conv_bn_relu, resize_like
from orchardvision.nets.rdnet.features import Features

WINDOW = 8
_EMBEDDING = 8
_FLOOR = 1e-3  # the least probability, so that good evidence can overrule any doubt


class LikePooling(nn.Module):
    """Averages (B, H, W, D) values within square windows, weighted by likeness and by trust.

    Also returns two (B, H, W, 1) gains around 1, which say how far to believe the result.
    """

    def __init__(self, inputs: int, width: int, offset: int) -> None:
        super().__init__()
        self.offset = offset
        self.guide = nn.Sequential(conv_bn_relu(inputs, width), nn.Conv2d(width, _EMBEDDING + 3, 1))
        self.log_falloff = nn.Parameter(torch.tensor(-1.0))

    def forward(self, values: Tensor, clues: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        guide = self.guide(clues).float().permute(0, 2, 3, 1)
        looks, trust, gains = guide.split((_EMBEDDING, 1, 2), dim=-1)
        looks, trust = self._windows(looks), self._windows(trust, fill=-10)
        steps = torch.arange(WINDOW, device=values.device) * self.log_falloff.exp()
        places = torch.cartesian_prod(steps, steps).expand(*looks.shape[:-1], 2)
        points = torch.cat([2 * looks, places], dim=-1)
        # Less half the squared distance, but for a constant per row that the softmax ignores.
        logits = points @ points.mT + (2 * trust - (points * points).sum(-1, keepdim=True) / 2).mT
        pooled = logits.softmax(dim=-1).to(values) @ self._windows(values)
        whole = pooled.unflatten(3, (WINDOW, WINDOW)).transpose(2, 3).flatten(3, 4).flatten(1, 2)
        height, width = values.shape[1:3]
        inside = whole.narrow(1, self.offset, height).narrow(2, self.offset, width)
        return inside, *(2 * gains.sigmoid()).split(1, dim=-1)

    def _windows(self, maps: Tensor, fill: float = 0) -> Tensor:
        """(B, H / 8, W / 8, 64, C) from (B, H, W, C)."""
        if self.offset:
            maps = F.pad(maps, (0, 0, *(self.offset, WINDOW - self.offset) * 2), value=fill)
        split = maps.unflatten(2, (-1, WINDOW)).unflatten(1, (-1, WINDOW))
        return split.transpose(2, 3).flatten(3, 4)


class Sharpener(nn.Module):
    """(B, D, H/2, W/2) logits from (B, D, H/4, W/4) probabilities and (B, H/2, W/2, D) matches."""

    def __init__(self, shallow: int, deep: int, width: int) -> None:
        super().__init__()
        self.context = nn.Conv2d(deep, 8, 1)
        inputs = shallow + 8 + 3 + 1 + 4
        self.matches = LikePooling(inputs, width, offset=0)
        self.beliefs = LikePooling(inputs, width, offset=WINDOW // 2)

    def forward(self, left: Features, shares: Tensor, matches: Tensor) -> Tensor:
        edges = F.avg_pool2d(torch.cat([left.colours, left.edges.sigmoid()], dim=1), 2)
        seen = [left.shallow, resize_like(self.context(left.deep), edges), edges]
        shares = shares.detach().contiguous(memory_format=torch.channels_last)
        prior = resize_like(shares, edges).permute(0, 2, 3, 1)

        pooled, own_gain, gain = self.matches(matches, _clues(seen, prior, matches))
        logits = (prior + _FLOOR).log().addcmul(matches, 2 * own_gain).addcmul(pooled, 5 * gain)
        beliefs = logits.softmax(dim=-1)
        pooled, own_gain, gain = self.beliefs(beliefs, _clues(seen, beliefs.detach(), matches))
        logits = torch.addcmul(logits * (own_gain / 2), (pooled + _FLOOR).log(), 0.7 * gain)
        return logits.permute(0, 3, 1, 2)


def _clues(seen: list[Tensor], shares: Tensor, matches: Tensor) -> Tensor:
    """What the view shows, how sure and how well matched each pixel is, and if it stands out."""
    sure, best = shares.max(dim=-1, keepdim=True)
    fit, best = matches.detach().gather(-1, best), best.movedim(-1, 1).float()
    around = [F.max_pool2d(best, 5, 1, 2) - best, F.max_pool2d(-best, 5, 1, 2) + best]
    maps = [*seen, *(step.log1p() / 2 for step in around)]
    return torch.cat([*(x.movedim(1, -1) for x in maps), sure, fit], dim=-1).movedim(-1, 1)
