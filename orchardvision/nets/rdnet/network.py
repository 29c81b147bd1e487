"""The whole stereo network."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from orchardvision.nets.rdnet.aggregation import Aggregation
from orchardvision.nets.rdnet.config import CELL, RDNetConfig
from orchardvision.nets.rdnet.features import FeatureExtractor, Features
from orchardvision.nets.rdnet.refinement import ChoosingRefiner, PaperRefiner, Refined
from orchardvision.nets.rdnet.regression import enlarged, highest_peak, soft_argmin
from orchardvision.nets.rdnet.sharpening import Sharpener
from orchardvision.nets.rdnet.volume import LeanVolume, PaperVolume, fine_correlation

MULTIPLE = 16
"""The image's sides and the disparity range are rounded up to a multiple of this."""
_Match = tuple[list[tuple[Tensor, Tensor]], list[Tensor], Refined | None]


class Estimate(NamedTuple):
    """What the network makes of a batch of pairs. Maps are (B, 1, H, W), for the left view.

    Attributes:
        disparity: Pixels.
        confidence: From 0 to 1.
        edges: Logits, which are 0 without an edge branch.
        stages: The disparity from each head of the aggregation; outside training, the last.
        logits: A lean network's distributions over the padded image: one for each stage at 1/4
            size, and with refinement one more at 1/2.
        refined: The refinement's candidates, if there is one.
    """

    disparity: Tensor
    confidence: Tensor
    edges: Tensor
    stages: list[Tensor]
    logits: list[Tensor]
    refined: Refined | None


class RDNet(nn.Module):
    """Matches rectified (B, 3, H, W) views in [0, 1], of any size and over any range."""

    def __init__(
        self, config: RDNetConfig, *, multi_scale: bool, edges: bool, refine: bool
    ) -> None:
        super().__init__()
        self.lean = config.lean
        self.features = FeatureExtractor(config, edges, fine=self.lean or refine)
        deep = self.features.width
        self.volume = LeanVolume(config) if self.lean else PaperVolume(config, deep)
        self.aggregation = Aggregation(config, self.volume.width, deep, multi_scale)
        self.refiner = (ChoosingRefiner if self.lean else PaperRefiner)(config) if refine else None
        if refine and self.lean:
            self.sharpener = Sharpener(config.widths[0], deep, config.context_width // 2)

    def forward(self, left: Tensor, right: Tensor, max_disparity: int) -> Estimate:
        height, width = left.shape[-2:]
        padding = (0, -width % MULTIPLE, 0, -height % MULTIPLE)
        views = F.pad(torch.cat([left, right]), padding, mode="replicate")
        both = self.features(views.contiguous(memory_format=torch.channels_last))
        ours, theirs = (Features(*maps) for maps in zip(*(x.chunk(2) for x in both), strict=True))
        match = self._match_lean if self.lean else self._match_as_the_paper
        stages, logits, refined = match(ours, theirs, max_disparity + -max_disparity % MULTIPLE)

        def cut(maps: Tensor) -> Tensor:
            return maps[..., :height, :width]

        disparity, confidence = map(cut, stages[-1])
        if refined is not None:
            refined = Refined(*map(cut, refined))
            disparity, confidence = refined.best(), refined.trust.sigmoid()
        early = [cut(stage) for stage, _ in stages]
        return Estimate(disparity, confidence, cut(ours.edges.float()), early, logits, refined)

    def _match_as_the_paper(self, left: Features, right: Features, reach: int) -> _Match:
        logits = self.aggregation(self.volume(left, right, reach // CELL), left.deep)
        stages = [soft_argmin(each) for each in logits]
        return stages, [], self.refiner(left, right, stages[-1][0]) if self.refiner else None

    def _match_lean(self, left: Features, right: Features, reach: int) -> _Match:
        matches, stages = fine_correlation(left.fine, right.fine, reach), []
        logits = self.aggregation(self.volume(left, right, matches), left.deep)
        for each in logits:
            shares = each.float().softmax(dim=1)
            peak, mass = highest_peak(shares)
            stages.append((enlarged(peak, CELL), F.interpolate(mass, scale_factor=CELL)))
        if self.refiner is None:
            return stages, logits, None
        sharp = self.sharpener(left, shares, matches.float())
        shares = sharp.detach().movedim(1, -1).softmax(dim=-1).movedim(-1, 1)
        return stages, [*logits, sharp], self.refiner(left, right, shares)
