"""Refinement at full size, from the error left when the right view is warped onto the left."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from orchardvision.nets.blocks import conv_bn_relu, resize_like
from orchardvision.nets.rdnet.config import RDNetConfig
from orchardvision.nets.rdnet.features import Features, Residual
from orchardvision.nets.rdnet.regression import enlarged, highest_peak, mass_near, without_peak

SEARCH_PX = 24
RESIDUAL_LAYERS = 3
SURFACES = 4
CLUES = 32


class Refined(NamedTuple):
    """(B, K, H, W) `candidates` for the disparity with their `logits`; and (B, 1, H, W) `trust`,
    the logit of the best one's being right."""

    candidates: Tensor
    logits: Tensor
    trust: Tensor

    def best(self) -> Tensor:
        """The (B, 1, H, W) mean of the candidates that agree with the best supported one."""
        logits = self.logits.detach()
        odds = (logits - logits.amax(dim=1, keepdim=True)).exp()

        def agreeing_with(disparity: Tensor) -> Tensor:
            return odds * ((self.candidates - disparity).abs() < 1)

        support = [agreeing_with(each).sum(dim=1) for each in self.candidates.split(1, dim=1)]
        chosen = torch.stack(support, dim=1).max(dim=1, keepdim=True).indices
        weights = agreeing_with(self.candidates.gather(1, chosen))
        return (weights * self.candidates).sum(1, keepdim=True) / weights.sum(1, keepdim=True)


def warp(right: Tensor, disparity: Tensor, mode: str = "bilinear") -> Tensor:
    """(B, C, H, W) maps of the right view at x - disparity, or 0 outside it."""
    height, width = right.shape[-2:]
    columns = torch.arange(width, device=right.device) - disparity[:, 0].float()
    rows = torch.arange(height, device=right.device)[:, None].expand_as(columns)
    grid = torch.stack([(2 * columns + 1) / width - 1, (2 * rows + 1) / height - 1], dim=-1)
    return F.grid_sample(right.float(), grid, mode, align_corners=False).to(right)


def _shifted(maps: Tensor, pixels: int) -> Tensor:
    padded = F.pad(maps, (abs(pixels), abs(pixels)))
    return padded.narrow(-1, abs(pixels) - pixels, maps.shape[-1])


def _dilated(inputs: int, config: RDNetConfig, residual_from: int) -> nn.Sequential:
    layers = nn.Sequential()
    for width, dilation in zip(config.refine_widths, config.refine_dilations, strict=True):
        layer = Residual if len(layers) >= residual_from else conv_bn_relu
        layers.append(layer(inputs, width, dilation=dilation))
        inputs = width
    return layers


def _quiet_head(inputs: int, outputs: int) -> nn.Conv2d:
    head = nn.Conv2d(inputs, outputs, 3, padding=1)
    nn.init.normal_(head.weight, std=1e-3)
    return head


class PaperRefiner(nn.Module):
    """Dilated convolutions that add a correction to the disparity."""

    def __init__(self, config: RDNetConfig) -> None:
        super().__init__()
        self.embed = conv_bn_relu(1, config.fine_width, 1)
        inputs = 3 * config.fine_width + 1 + 2 * SEARCH_PX + 1
        self.body = _dilated(inputs, config, len(config.refine_widths) - RESIDUAL_LAYERS)
        self.head = _quiet_head(config.refine_widths[-1], 2)

    def forward(self, left: Features, right: Features, disparity: Tensor) -> Refined:
        warped = warp(right.fine, disparity)
        shifts = range(-SEARCH_PX, SEARCH_PX + 1)
        nearby = [(left.fine * _shifted(warped, shift)).sum(1, keepdim=True) for shift in shifts]
        clues = [left.fine - warped, left.fine, self.embed(disparity), disparity, *nearby]
        correction, trust = self.head(self.body(torch.cat(clues, dim=1))).float().split(1, dim=1)
        return Refined(disparity + correction, torch.zeros_like(trust), trust)


class ChoosingRefiner(nn.Module):
    """Dilated convolutions that choose each pixel's surface, and correct its disparity.

    At an outline the surfaces are too far apart for a correction to bridge. The candidates are
    a distribution's two highest peaks, and the nearest and farthest of its neighbours.
    """

    def __init__(self, config: RDNetConfig) -> None:
        super().__init__()
        width = config.refine_widths[0]
        self.fine = conv_bn_relu(CLUES, width // 2, 1)
        self.halve = nn.Sequential(
            nn.Conv2d(width // 2, width, 2, 2, bias=False), nn.BatchNorm2d(width), nn.ReLU()
        )
        self.context = nn.Conv2d(config.widths[0], width, 1, bias=False)
        self.body = _dilated(width, config, len(config.refine_widths))
        self.restore = nn.ConvTranspose2d(config.refine_widths[-1], width // 2, 2, 2)
        self.head = _quiet_head(width // 2, 2 * SURFACES + 1)

    def forward(self, left: Features, right: Features, probabilities: Tensor) -> Refined:
        with torch.no_grad():
            candidates, priors = surfaces(probabilities)
            clues = candidate_clues(left, right, candidates, priors)
        fine = self.fine(clues)
        coarse = self.halve(fine) + self.context(left.shallow)
        outputs = self.head((fine + self.restore(coarse + self.body(coarse))).relu()).float()
        corrections, logits, trust = outputs.contiguous().split((SURFACES, SURFACES, 1), dim=1)
        return Refined(candidates + corrections, 2 * logits + (priors + 0.05).log(), 2 * trust)


def surfaces(probabilities: Tensor) -> tuple[Tensor, Tensor]:
    """(B, 4, H, W) candidates and their probabilities, from distributions at half size."""
    own, _ = highest_peak(probabilities)
    second, _ = highest_peak(without_peak(probabilities, own))
    blocks = [own, second, F.max_pool2d(own, 3, 1, 1), -F.max_pool2d(-own, 3, 1, 1)]
    priors = torch.cat([mass_near(probabilities, disparity) for disparity in blocks], dim=1)
    return enlarged(torch.cat(blocks, dim=1), 2), F.interpolate(priors, scale_factor=2)


def _claims(disparity: Tensor, strength: Tensor) -> Tensor:
    """(B, 2, H, W): for each right pixel, the disparity and strength of its best left match."""
    columns = (torch.arange(disparity.shape[-1]).to(disparity) - disparity).round().long()
    strength = strength * (columns >= 0)
    columns = columns.clamp(0, disparity.shape[-1] - 1)
    best = torch.zeros_like(strength).scatter_reduce(3, columns, strength, "amax")
    winners = disparity * (strength >= best.gather(3, columns))
    return torch.cat([torch.zeros_like(best).scatter_reduce(3, columns, winners, "amax"), best], 1)


def candidate_clues(left: Features, right: Features, candidates: Tensor, priors: Tensor) -> Tensor:
    """Nothing here depends on the disparity itself, so that any range can be searched."""
    own = candidates[:, :1]
    fine = left.fine.float().contiguous()
    views = torch.cat([right.fine.float().contiguous(), right.colours.contiguous()], dim=1)
    clues = [left.colours, left.edges.sigmoid(), priors, (candidates[:, 1:] - own).asinh() / 2]
    for index, candidate in enumerate(candidates.split(1, dim=1)):
        seen = warp(views, candidate)
        warped, colours = seen[:, :-3], seen[:, -3:]
        fit = (fine * warped).sum(dim=1, keepdim=True)
        clues += [fit, ((left.colours - colours).abs().mean(dim=1, keepdim=True) + 1e-3).sqrt()]
        if index == 0:  # which way the match improves, and whether it is a peak
            clues += [(fine * _shifted(warped, x)).sum(dim=1, keepdim=True) for x in (-2, -1, 1, 2)]
            claims = _claims(own, F.avg_pool2d(priors[:, :1] * (1 + fit), 3, 1, 1))
            clues.append((resize_like(F.avg_pool2d(own, 4), own) - own).asinh())
        # Left-right consistency: a nearer rival hides this pixel, and a farther one refutes it.
        rival, strength = warp(claims, candidate, "nearest").split(1, dim=1)
        clues += [(rival - candidate).asinh() * (strength > 0) / 2, strength]
    return torch.cat([clue.movedim(1, -1) for clue in clues], dim=-1).movedim(-1, 1)
