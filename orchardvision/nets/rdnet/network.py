"""The whole stereo network."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from orchardvision.nets.rdnet.aggregation import Aggregation
from orchardvision.nets.rdnet.config import CELL, RDNetConfig
from orchardvision.nets.rdnet.features import FeatureExtractor, Features
from orchardvision.nets.rdnet.refinement import ChoosingRefiner, PaperRefiner, Refined
from orchardvision.nets.rdnet.regression import highest_peak, soft_argmin, to_pixels
from orchardvision.nets.rdnet.volume import LeanVolume, PaperVolume

MULTIPLE = 16
"""The image's sides and the disparity range are rounded up to a multiple of this."""


class Estimate(NamedTuple):
    """What the network makes of a batch of pairs. Maps are (B, 1, H, W), for the left view.

    Attributes:
        disparity: Pixels.
        confidence: From 0 to 1.
        edges: Logits, which are 0 without an edge branch.
        stages: The disparity from each head of the aggregation; outside training, the last.
        logits: What those were regressed from, per cell of the padded image.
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
        self.features = FeatureExtractor(config, edges)
        self.volume = (LeanVolume if config.lean else PaperVolume)(config, self.features.width)
        self.aggregation = Aggregation(config, self.volume.width, self.features.width, multi_scale)
        refiner = ChoosingRefiner if config.lean else PaperRefiner
        self.refiner = refiner(config) if refine else None

    def forward(self, left: Tensor, right: Tensor, max_disparity: int) -> Estimate:
        height, width = left.shape[-2:]
        padding = (0, -width % MULTIPLE, 0, -height % MULTIPLE)
        views = F.pad(torch.cat([left, right]), padding, mode="replicate")
        both = self.features(views.contiguous(memory_format=torch.channels_last))
        ours, theirs = (Features(*maps) for maps in zip(*(x.chunk(2) for x in both), strict=True))
        levels = (max_disparity + -max_disparity % MULTIPLE) // CELL
        logits = self.aggregation(self.volume(ours, theirs, levels), ours.deep)

        stages = []
        for each in logits:
            if self.lean:
                shares = each.float().softmax(dim=1)
                peak, mass = highest_peak(shares)
                disparity, confidence = to_pixels(peak), F.interpolate(mass, scale_factor=CELL)
            else:
                disparity, confidence = soft_argmin(each)
            stages.append(disparity[..., :height, :width])
        refined = None
        if self.refiner is not None:
            padded = self.refiner(ours, theirs, shares if self.lean else disparity)
            refined = Refined(*(maps[..., :height, :width] for maps in padded))
            disparity, confidence = refined.best(), refined.trust.sigmoid()
        disparity, confidence, edges = (
            x[..., :height, :width] for x in (disparity, confidence, ours.edges.float())
        )
        return Estimate(disparity, confidence, edges, stages, logits, refined)
