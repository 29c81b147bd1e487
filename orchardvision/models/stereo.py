"""StereoRDNet: disparity from a rectified pair."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F
from torchmetrics import MetricCollection

from orchardvision.data.stereo_pairs import LoadedPair
from orchardvision.io.images import RGB
from orchardvision.losses import stereo as losses
from orchardvision.matching import check_range
from orchardvision.metrics import D1, EPE, BadPixels
from orchardvision.models.base import OrchardModel
from orchardvision.models.presets import choose_preset, customised
from orchardvision.nets.rdnet import MULTIPLE, PRESETS, Estimate, RDNet
from orchardvision.nets.rdnet.config import CELL
from orchardvision.predictors import StereoPredictor
from orchardvision.predictors.base import Graph

STAGE_WEIGHTS = (0.5, 0.5, 0.7, 1.0)
REFINED_WEIGHT = 1.3
SMOOTHNESS_WEIGHT = 0.1
EDGE_WEIGHT = 5.0
LEAN_REGRESSION_SHARE = 0.2
"""A lean network learns mostly from its distributions: smooth L1 cannot move a wrong peak."""
RIGHT_WITHIN_PX = 2.0


class StereoRDNet(StereoPredictor, OrchardModel):
    """Stereo matching with an edge branch, cost volumes at three scales and refinement.

    Args:
        preset: "slim", "paper", or "tiny" for tests.
        multi_scale: Fuse cost volumes at 1/8 and 1/16 size into the first hourglass.
        edges: Find outlines and feed them back into the features. Batches without edge labels
            leave this branch as it is.
        refine: Correct the disparity at full size, from the left-right warping error.
        max_disparity: A fixed range in pixels. By default it suits each batch in training, and
            each pair in `predict`.
        architecture: Changes to the preset, by the names in `RDNetConfig`.
        pretrained_encoder: Taken as by every model, but no part of this one is from ImageNet.
        lr: The peak learning rate.
    """

    default_weights = "rdnet-slim.rendered"
    pipeline_tag = "depth-estimation"
    best_score = ("epe", "min")
    adjustable = ("lr", "max_disparity")

    net: RDNet

    def __init__(
        self,
        preset: str = "slim",
        *,
        multi_scale: bool = True,
        edges: bool = True,
        refine: bool = True,
        max_disparity: int | None = None,
        architecture: dict[str, Any] | None = None,
        pretrained_encoder: bool = False,
        lr: float = 3e-4,
    ) -> None:
        super().__init__()
        check_range(max_disparity)
        config = customised(choose_preset(PRESETS, preset), architecture)
        switches = {"multi_scale": multi_scale, "edges": edges, "refine": refine}
        self.remember(
            preset=preset,
            **switches,
            max_disparity=max_disparity,
            architecture=asdict(config),
            lr=lr,
        )
        self.net = RDNet(config, **switches)
        self._edges_learn = True
        self.metrics = MetricCollection(
            {"epe": EPE(), "bad2": BadPixels(2), "bad3": BadPixels(3), "d1": D1()},
            compute_groups=False,
        )

    def forward(
        self, left: Tensor, right: Tensor, max_disparity: int = 96
    ) -> tuple[Tensor, Tensor, Tensor]:
        """(B, 1, H, W) disparity, confidence and edges from (B, 3, H, W) RGB in [0, 1]."""
        return self._maps(self.net, left, right, max_disparity)

    def _maps(
        self, net: RDNet, left: Tensor, right: Tensor, max_disparity: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        estimate = net(left, right, max_disparity)
        edges = estimate.edges.sigmoid() * float(self.hparams["edges"])
        return estimate.disparity.clamp(min=0), estimate.confidence, edges

    def graphs(self) -> dict[str, Graph]:
        def call(net: RDNet, left: Tensor, right: Tensor, tried: Tensor) -> tuple[Tensor, ...]:
            return self._maps(net, left, right, tried.shape[0])

        views = {name: torch.zeros(1, 3, 80, 112) for name in ("left", "right")}
        inputs = views | {"disparities": torch.arange(48)}
        return {"model": Graph(call, inputs, ("disparity", "confidence", "edges"))}

    def exercise(self, image: RGB) -> None:
        shifts = np.linspace(2, 40, len(image)).astype(int)  # a floor with this pattern
        self.match(
            image, np.stack([np.roll(row, -x, 0) for row, x in zip(image, shifts, strict=True)])
        )

    def on_train_batch_start(self, batch: dict[str, Tensor], batch_index: int) -> None:
        labelled = bool(batch["edges"].isfinite().any())
        self._edges_learn = self.trainer.strategy.reduce_boolean_decision(labelled, all=False)
        branch = self.net.features.edge_branch
        if branch is not None and branch.training != self._edges_learn:
            branch.train(self._edges_learn)

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        # Frozen by dropping its gradients, since DDP expects every weight to get one.
        if self.net.features.edge_branch is not None and not self._edges_learn:
            self.net.features.edge_branch.zero_grad()

    def training_step(self, batch: dict[str, Tensor], batch_index: int) -> Tensor:
        truth, edges = batch["disparity"], batch["edges"]
        reach = self.hparams["max_disparity"] or _covering_range(truth)
        estimate = self.net(batch["left"], batch["right"], reach)
        terms = self._matching_losses(estimate, truth.where(truth < reach, torch.nan))
        if estimate.refined is not None:  # what lies beyond the range must be doubted too
            error = (estimate.disparity.detach() - truth).abs()
            terms["confidence"] = losses.confidence_loss(
                estimate.refined.trust, error, RIGHT_WITHIN_PX
            )
        if self.hparams["edges"]:
            smoothness = losses.edge_aware_smoothness(estimate.disparity, estimate.edges.sigmoid())
            terms["smoothness"] = SMOOTHNESS_WEIGHT * smoothness
            terms["edges"] = EDGE_WEIGHT * losses.balanced_edge_loss(estimate.edges, edges)
        return self.total_loss(terms, len(truth))

    def _matching_losses(self, estimate: Estimate, truth: Tensor) -> dict[str, Tensor]:
        weighted = list(zip(STAGE_WEIGHTS, estimate.stages, strict=True))
        if estimate.refined is not None:
            weighted.append((REFINED_WEIGHT, estimate.disparity))
        regression = torch.stack([w * losses.disparity_loss(d, truth) for w, d in weighted]).sum()
        if not self.net.lean:
            return {"disparity": regression}
        padded = F.pad(
            truth, (0, -truth.shape[3] % MULTIPLE, 0, -truth.shape[2] % MULTIPLE), value=torch.nan
        )
        spread = [
            weight * losses.distribution_loss(logits, padded)
            for (weight, _), logits in zip(weighted, estimate.logits, strict=True)
        ]
        terms = {
            "disparity": LEAN_REGRESSION_SHARE * regression,
            "cells": torch.stack(spread).sum(),
        }
        if estimate.refined is not None:
            terms["choice"] = REFINED_WEIGHT * losses.choice_loss(*estimate.refined[:2], truth)
        return terms

    def validation_step(self, batch: list[LoadedPair], batch_index: int) -> None:
        for pair in batch:
            pixels = self.match(pair.left, pair.right).pixels
            self.metrics.update(
                pixels.to(self.device), torch.from_numpy(pair.disparity).to(self.device)
            )

    def finish_scores(self) -> Mapping[str, Tensor]:
        scores = self.metrics.compute()
        self.metrics.reset()
        return scores

    def picture(self, sample: LoadedPair) -> Image.Image:
        return self.match(sample.left, sample.right).plot()


def _covering_range(truth: Tensor) -> int:
    """Disparities enough for nearly all of a batch. No match lies further than a crop is wide."""
    known = truth[truth.isfinite()]
    nearest = float(known.kthvalue(math.ceil(0.995 * len(known))).values) if len(known) else 0
    return int(min(max(nearest + CELL, 2 * MULTIPLE), truth.shape[-1]))
