"""AppleMaskRCNN: an outline for every fruit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor
from torchmetrics import MetricCollection

from orchardvision.io.errors import InputError
from orchardvision.io.images import RGB
from orchardvision.metrics import MaskMAP
from orchardvision.models.base import OrchardModel
from orchardvision.models.inference import Graph
from orchardvision.models.presets import choose_preset, customised
from orchardvision.nets.mask_rcnn import PRESETS, Detections, MaskRCNN, Target
from orchardvision.predictors.masks import MaskPredictor

SCORING_MIN_SCORE = 0.05


class AppleMaskRCNN(MaskPredictor, OrchardModel):
    """Mask R-CNN on a MobileNet, with spatial pyramid pooling and a dilated mask head.

    Args:
        preset: "slim", "paper", the paper's baselines "mobilenetv3", "resnet50" and "resnet101",
            or "tiny" for tests.
        classes: The class names. By default, "apple".
        architecture: Changes to the preset, by the names in `MaskRCNNConfig`.
        fit_bounds: What `FruitLocator` makes its error bounds from, as `fit_bounds.py` fitted it.
        pretrained_encoder: Start the encoder from its ImageNet weights, which timm downloads.
        lr: The peak learning rate.

    Example:
        ```python
        apples = AppleMaskRCNN.from_pretrained().predict("tree.jpg")
        apples.boxes, apples.scores, apples.masks
        ```

    Reference:
        Gao, Ma, Dong, Lin and He (in Chinese), after Mask R-CNN, <https://arxiv.org/abs/1703.06870>.
    """

    default_weights = "maskrcnn-slim.apple-bbch"
    presets = PRESETS
    pipeline_tag = "image-segmentation"
    monitor = "val/ap"
    mode = "max"
    adjustable = ("classes", "fit_bounds", "lr")

    net: MaskRCNN
    find_unused_parameters = True  # a batch of boxes alone skips the mask head

    def __init__(
        self,
        preset: str = "slim",
        *,
        classes: Sequence[str] | None = None,
        architecture: dict[str, Any] | None = None,
        fit_bounds: Sequence[float] | None = None,
        pretrained_encoder: bool = True,
        lr: float = 5e-4,
    ) -> None:
        super().__init__()
        names = ("apple",) if classes is None else tuple(map(str, classes))
        if isinstance(classes, str) or not 0 < len(names) == len(set(names)):
            raise InputError(f"classes must be a list of different names, not {classes!r}")
        config = customised(choose_preset(PRESETS, preset), architecture)
        self.save_hyperparameters()
        self.spell_out(architecture=asdict(config), classes=names)
        self.net = MaskRCNN(config, len(names), pretrained_encoder and preset != "tiny")

    def _adapt(self, weights: dict[str, Tensor], stored: dict[str, Any]) -> dict[str, Tensor]:
        is_renamed = len(stored["classes"]) == len(self.classes) == 1
        if is_renamed or tuple(stored["classes"]) == self.classes:
            return weights
        head = self.net.box_head.classify.state_dict(prefix="box_head.classify.")
        known = {name: row for row, name in enumerate(stored["classes"], start=1)}
        for key, rows in head.items():
            # Classes that stay keep their meaning, and the background is one of them.
            rows[0] = weights[key][0]
            for row, name in enumerate(self.classes, start=1):
                if name in known:
                    rows[row] = weights[key][known[name]]
        return weights | head

    def forward(
        self,
        images: Tensor,
        min_score: float | Tensor = SCORING_MIN_SCORE,
        sides: Tensor | None = None,
    ) -> list[Detections]:
        """The detections in (B, 3, H, W) RGB images in [0, 1], at that one scale.

        `sides` (2,) are the least and the most pixels that a box's longer side may have.
        """
        return self.net(images, min_score, sides)

    def configure_graphs(self) -> dict[str, Graph]:
        inputs = {
            "images": torch.zeros(1, 3, 70, 90),
            "min_score": torch.tensor(0.0),
            "sides": torch.tensor([0, torch.inf]),
        }
        return {"model": Graph(self, inputs, Detections._fields, kept_in_float=("smooth",))}

    def configure_metrics(self) -> MetricCollection:
        return MetricCollection([MaskMAP()])

    def export_step(self, image: RGB) -> None:
        self.predict(image, min_score=0.3)

    @property
    def tiles_at_once(self) -> int:
        return 1 if self.device.type == "cpu" else 4

    def training_step(self, batch: tuple[Tensor, list[Target]], batch_idx: int) -> Tensor:
        images, targets = batch
        return self.total_loss(self.net.losses(images, targets), len(images))

    def validation_step(self, batch: tuple[Tensor, list[dict[str, Any]]], batch_idx: int) -> None:
        for image, truth in zip(*batch, strict=True):
            if not truth.get("repeat"):
                self.metrics.update(self.predict(image, min_score=SCORING_MIN_SCORE), truth)

    def compute_scores(self) -> Mapping[str, Tensor]:
        scores = self.metrics.compute()
        # Labels may be boxes alone, and then the box score has to pick the checkpoint.
        deciding = torch.stack([scores["mask_ap"], scores["box_ap"]]).nanmean().nan_to_num()
        return {"ap": deciding} | {k: v for k, v in scores.items() if not v.isnan()}

    def predict_step(self, batch: Any, batch_idx: int = 0, dataloader_idx: int = 0) -> Any:
        has_targets = isinstance(batch, list | tuple) and isinstance(batch[-1], list)
        return super().predict_step({"image": batch[0]} if has_targets else batch)
