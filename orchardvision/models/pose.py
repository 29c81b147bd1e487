"""ApplePose: a stem and a calyx point per fruit."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import torch
from numpy.typing import ArrayLike
from PIL import Image
from torch import Tensor

from orchardvision.draw import draw_panels
from orchardvision.geometry.axes import CROP_SPAN, cut_square
from orchardvision.io.images import RGB, ImageLike, load_image, to_tensor
from orchardvision.losses import keypoints as losses
from orchardvision.losses.masking import masked_mean
from orchardvision.metrics import AngleError, KeypointMAP
from orchardvision.models.base import OrchardModel
from orchardvision.models.mask_rcnn import AppleMaskRCNN
from orchardvision.models.presets import choose_preset, customised
from orchardvision.nets.openpose import PRESETS, Maps, OpenPose
from orchardvision.predictors import AxisPredictor
from orchardvision.predictors.base import Graph

LIGHT_FIELD_WEIGHT = 0.05
TILT_WEIGHT = 2.0
_PANEL_PX = 224


class ApplePose(AxisPredictor, OrchardModel):
    """OpenPose on ShuffleNetV2 with coordinate attention, for the axis of one fruit per crop.

    Args:
        preset: "slim", "paper", the original "openpose", or "tiny" for tests.
        architecture: Changes to the preset, by the names in `OpenPoseConfig`.
        pretrained_encoder: Taken as by every model, but no part of this one is from ImageNet.
        lr: The peak learning rate.
    """

    default_weights = "openpose-slim.rendered"
    pipeline_tag = "keypoint-detection"
    best_score = ("angle_mean", "min")

    net: OpenPose

    def __init__(
        self,
        preset: str = "slim",
        *,
        architecture: dict[str, Any] | None = None,
        pretrained_encoder: bool = False,
        lr: float = 5e-4,
    ) -> None:
        super().__init__()
        config = customised(choose_preset(PRESETS, preset), architecture)
        self.remember(preset=preset, architecture=asdict(config), lr=lr)
        self.net = OpenPose(config)
        self.precision_metric, self.angle_metric = KeypointMAP(), AngleError()

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(B, 2, h, w) heatmaps and fields, and (B,) sines of tilt, from (B, 3, S, S) in [0, 1]."""
        return _last_maps(self.net, crops)

    def graphs(self) -> dict[str, Graph]:
        inputs = {"crops": torch.zeros(2, 3, self.net.config.size, self.net.config.size)}
        return {"model": Graph(_last_maps, inputs, ("heatmaps", "fields", "tilts"))}

    def exercise(self, image: RGB) -> None:
        boxes = AppleMaskRCNN.from_pretrained().predict(image).boxes
        self.predict(image, boxes if len(boxes) else None)

    def explain(self, image: ImageLike, box: ArrayLike | Tensor | None = None) -> Image.Image:
        """One fruit's axis, both heatmaps, the field and Grad-CAM, side by side."""
        pixels = load_image(image)
        axes = self.predict(pixels, box)
        if len(axes) != 1:
            raise ValueError(f"explain takes one box, not {len(axes)}")
        square = pixels, axes.boxes[0].numpy(), CROP_SPAN
        crop = to_tensor(cut_square(*square, self.net.config.size)[0]).to(next(self.parameters()))
        with torch.enable_grad():
            maps = self.inference_net()(crop[None].requires_grad_())
            heat = maps.heatmaps[-1][0, :2]
            [slopes] = torch.autograd.grad(heat.amax(dim=(1, 2)).sum(), maps.deepest)
        influence = (slopes.mean(dim=(2, 3), keepdim=True) * maps.deepest).sum(dim=1)[0].relu()
        layers = {
            "stem": heat[0],
            "calyx": heat[1],
            "field": maps.fields[-1][0],
            "Grad-CAM": influence,
        }
        shown, corner, scale = cut_square(*square, _PANEL_PX)
        points = (axes.keypoints.numpy() - corner) / scale
        arrays = {name: layer.numpy(force=True) for name, layer in layers.items()}
        return draw_panels(shown, points, float(axes.scores), arrays)

    def training_step(self, batch: dict[str, Tensor], batch_index: int) -> Tensor:
        maps = self.net(batch["image"])
        return self.total_loss(self.losses(maps, batch["points"], batch["tilt"]), len(maps.tilts))

    def losses(self, maps: Maps, points: Tensor, tilts: Tensor) -> dict[str, Tensor]:
        """The named losses for (B, 2, 2) points in the crops' pixels and (B,) sines, or NaN."""
        config, stride, side = self.net.config, self.net.encoder.stride, maps.fields[0].shape[-1]
        known, cells = points.isfinite().flatten(1).all(dim=1), points.nan_to_num(0) / stride
        peaks = losses.heatmap_targets(cells, side, config.sigma / stride)
        field, heat_loss = (
            losses.field_targets(cells, side),
            losses.peak_loss if config.light else losses.map_loss,
        )
        terms = {
            "heatmaps": torch.stack(
                [heat_loss(each, peaks, known) for each in maps.heatmaps]
            ).sum(),
            "field": torch.stack(
                [losses.map_loss(each, field, known) for each in maps.fields]
            ).sum(),
        }
        if config.light:
            terms["field"] = LIGHT_FIELD_WEIGHT * terms["field"]
            errors = (maps.tilts - tilts.nan_to_num(0)).abs()
            terms["tilt"] = TILT_WEIGHT * masked_mean(errors, tilts.isfinite())
        return terms

    def validation_step(self, batch: list[tuple[RGB, dict[str, Tensor]]], batch_index: int) -> None:
        found = [self.predict(image, truth["boxes"]).to_dict() for image, truth in batch]
        for metric in (self.precision_metric, self.angle_metric):
            metric.update(found, [truth for _, truth in batch])

    def finish_scores(self) -> Mapping[str, Tensor]:
        scores = self.angle_metric.compute() | self.precision_metric.compute()
        self.angle_metric.reset()
        self.precision_metric.reset()
        return scores

    def picture(self, sample: tuple[RGB, dict[str, Tensor]]) -> Image.Image:
        return self.predict(sample[0], sample[1]["boxes"]).plot()


def _last_maps(net: OpenPose, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    maps = net(crops)
    return maps.heatmaps[-1][:, :2], maps.fields[-1], maps.tilts
