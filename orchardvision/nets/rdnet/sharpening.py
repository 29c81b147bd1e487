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
_SAME_SURFACE_PX = 2
_FLOOR = 1e-3  # the least probability, so that good evidence can overrule any doubt


class LikePooling(nn.Module):
    """Averages (B, H, W, D) values within square windows, weighted by likeness and by trust.

    Also returns (B, H, W, 1) gains around 1, which say how far to believe each kind of evidence.
    """

    def __init__(self, inputs: int, width: int, offset: int, gains: int) -> None:
        super().__init__()
        self.offset = offset
        self.gains = gains
        self.guide = nn.Sequential(
            conv_bn_relu(inputs, width), nn.Conv2d(width, _EMBEDDING + 1 + gains, 1)
        )
        self.log_falloff = nn.Parameter(torch.tensor(-1.0))

    def forward(self, values: Tensor, clues: Tensor) -> tuple[Tensor, ...]:
        guide = self.guide(clues).float().permute(0, 2, 3, 1)
        looks, trust, gains = guide.split((_EMBEDDING, 1, self.gains), dim=-1)
        looks = self._windows(looks)
        trust = self._windows(trust, fill=-10)
        steps = torch.arange(WINDOW, device=values.device) * self.log_falloff.exp()
        places = torch.stack(torch.meshgrid(steps, steps, indexing="ij"), dim=-1).view(-1, 2)
        places = places.expand_as(looks[..., :2])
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
        self.matches = LikePooling(inputs, width, offset=0, gains=4)
        self.beliefs = LikePooling(inputs + 2, width, offset=WINDOW // 2, gains=2)

    def forward(self, left: Features, probabilities: Tensor, matches: Tensor) -> Tensor:
        looks = F.avg_pool2d(torch.cat([left.colours, left.edges.sigmoid()], dim=1), 2)
        seen = [left.shallow, resize_like(self.context(left.deep), looks), looks]
        logits, beliefs, clues = self._weigh_matches(seen, probabilities.detach(), matches)
        pooled, own, shared = self.beliefs(beliefs, clues)
        logits = torch.addcmul(logits * (own / 2), (pooled + _FLOOR).log(), 0.7 * shared)
        return logits.permute(0, 3, 1, 2)

    def _weigh_matches(
        self, seen: list[Tensor], probabilities: Tensor, matches: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Logits and probabilities from each pixel's own evidence, and clues about them."""
        probabilities = probabilities.contiguous(memory_format=torch.channels_last)
        prior = resize_like(probabilities, seen[0]).permute(0, 2, 3, 1)
        pooled, own, shared, excuse, blame = self.matches(matches, _clues(seen, prior, matches))
        evidence = torch.addcmul(matches * (2 * own), pooled, 5 * shared)
        logits = prior.add_(_FLOOR).log_() + evidence
        claims = logits.detach().softmax(dim=-1).mul_(pooled.detach().clamp(min=0))
        del prior, pooled  # maps of this size are what prediction's memory goes on
        hidden, refuted = rivals(claims)
        del claims
        # Where a nearer surface hides the match, a poor one says nothing.
        logits.addcmul_(hidden, 3 * excuse - evidence).addcmul_(refuted, -4 * blame)
        beliefs = logits.softmax(dim=-1)
        return logits, beliefs, _clues(seen, beliefs.detach(), matches, hidden, refuted)


def rivals(claims: Tensor) -> tuple[Tensor, Tensor]:
    """Left-right consistency, from (B, H/2, W/2, D) strengths of each pixel's matches.

    For each match, how strongly nearer ones claim the same right pixel, and how strongly farther
    ones do: the first would hide it, and it would hide the second. Both are from 0 to 1.
    """
    width, depth = claims.shape[2:]
    columns = torch.arange(width, device=claims.device)[:, None]
    steps = torch.arange(depth, device=claims.device)

    def sheared(values: Tensor, index: Tensor) -> Tensor:
        taken = index.clamp(0, width - 1)
        return values.gather(2, taken.expand_as(values)).mul_(taken == index)

    totals = sheared(claims, columns + steps // 2).cumsum_(dim=3)
    gap = _SAME_SURFACE_PX
    back = columns - steps // 2
    hidden = sheared(F.pad(totals[..., -1:] - totals[..., gap:], (0, gap)), back)
    refuted = sheared(F.pad(totals, (gap + 1, 0))[..., :depth], back)
    return hidden.clamp_(max=1).masked_fill_(back < 0, 1), refuted.clamp_(max=1)


def _clues(seen: list[Tensor], probabilities: Tensor, *per_disparity: Tensor) -> Tensor:
    """What the view shows; and of each pixel's best match, its values and if it stands out."""
    sure, best = probabilities.max(dim=-1, keepdim=True)
    values = [each.detach().gather(-1, best) for each in per_disparity]
    best = best.movedim(-1, 1).float()
    around = [F.max_pool2d(best, 5, 1, 2) - best, F.max_pool2d(-best, 5, 1, 2) + best]
    maps = [*seen, *(step.log1p() / 2 for step in around)]
    return torch.cat([*(x.movedim(1, -1) for x in maps), sure, *values], dim=-1).movedim(-1, 1)
