"""What every single-photo depth model shares: losses and scoring."""

from collections.abc import Mapping
from typing import Any, Literal

import torch
from PIL import Image
from torch import Tensor
from torchmetrics import MetricCollection

from orchardvision.io.images import RGB
from orchardvision.losses import RelativeLoss
from orchardvision.losses.masking import MaskedLoss
from orchardvision.metrics import RMSE, AbsRel, DeltaAccuracy, DepthBoundaryError, Log10Error
from orchardvision.models.base import OrchardModel
from orchardvision.predictors import DepthPredictor
from orchardvision.predictors.base import Graph

LossName = Literal["paper", "relative"]


class DepthModel(DepthPredictor, OrchardModel):
    """The base of the depth models. They remember `focal_px`, `depth_range` and `calibrated`."""

    pipeline_tag = "depth-estimation"
    best_score = ("abs_rel", "min")
    adjustable = ("lr", "loss")

    def __init__(
        self, focal_px: float, depth_range: tuple[float, float], loss: LossName, papers: MaskedLoss
    ) -> None:
        super().__init__()
        if not (focal_px > 0 and 0 < depth_range[0] < depth_range[1]):
            raise ValueError("focal_px must be above 0, and depth_range (near, far) above 0 metres")
        if loss not in ("paper", "relative"):
            raise ValueError(f'loss must be "paper" or "relative", not {loss!r}')
        self.loss = papers if loss == "paper" else RelativeLoss()
        self.metrics = MetricCollection(
            {
                "abs_rel": AbsRel(),
                "rmse": RMSE(),
                "rmse_pooled": RMSE("pooled"),
                "log10": Log10Error(),
                **{f"delta{power}": DeltaAccuracy(power) for power in (1, 2, 3)},
            },
            compute_groups=False,
        )
        self.boundary = DepthBoundaryError()

    def forward(self, images: Tensor) -> Tensor:
        """(B, 1, H, W) metres from (B, 3, H, W) RGB in [0, 1], taken at `focal_px`."""
        return self.net(images)

    def graphs(self) -> dict[str, Graph]:
        inputs = {"images": torch.zeros(1, 3, 70, 90)}
        return {"model": Graph(lambda net, images: (net(images),), inputs, ("meters",))}

    def exercise(self, image: RGB) -> None:
        self.predict(image)

    def training_step(self, batch: dict[str, Tensor], batch_index: int) -> Tensor:
        self.hparams["calibrated"] = bool(batch["calibrated"].all())
        factor = batch["factor"].view(-1, 1, 1, 1)
        near, far = self.hparams["depth_range"]
        target = batch["depth"].clamp(near * factor, far * factor)
        return self.total_loss(self.losses(batch["image"], target, factor), len(target))

    def losses(self, images: Tensor, target: Tensor, factor: Tensor) -> dict[str, Tensor]:
        """The named losses. The network's output times (B, 1, 1, 1) `factor` is metres."""
        return self.loss.terms(self(images) * factor, target)

    def validation_step(self, batch: list[dict[str, Any]], batch_index: int) -> None:
        for frame in batch:
            meters = self._predict(frame["image"], frame["focal"]).meters.to(self.device)
            near, far = self.hparams["depth_range"]
            truth = frame["depth"].where((frame["depth"] >= near) & (frame["depth"] <= far), 0)
            self.metrics.update(meters, truth)
            if self.trainer.testing:  # finding edges is too slow for every epoch
                self.boundary.update(meters, truth)

    def finish_scores(self) -> Mapping[str, Tensor]:
        scores = self.metrics.compute()
        self.metrics.reset()
        if self.trainer.testing:
            scores |= {f"boundary_{k}": v.float() for k, v in self.boundary.compute().items()}
            self.boundary.reset()
        return scores

    def picture(self, sample: dict[str, Any]) -> Image.Image:
        return self._predict(sample["image"], sample["focal"]).plot()
