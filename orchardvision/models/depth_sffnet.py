"""DepthSFFNet: quarter-size depth from a base network, restored along the photo's edges."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from orchardvision.augment.coarse import sense_coarsely, shrink_depth, vary_relief
from orchardvision.geometry.focal import DEFAULT_WORKING_FOCAL
from orchardvision.io.depth import load_depth
from orchardvision.io.files import PathLike
from orchardvision.io.images import ImageLike, load_image, to_tensor
from orchardvision.losses import (
    CharbonnierLoss,
    DepthLoss,
    LogDepthLoss,
    ScaleInvariantLoss,
    WaveletLoss,
)
from orchardvision.models.depth import DepthModel, LossName
from orchardvision.models.presets import choose_preset, customised
from orchardvision.nets.sffnet import BASES, FACTOR, PRESETS, GuidedDepth
from orchardvision.results import DepthMap

MAX_COARSE_PIXELS = 960 * 540
_OWN_LOSSES = {"bts": ScaleInvariantLoss, "jadn": WaveletLoss}


class DepthSFFNet(DepthModel):
    """A base network that predicts quarter-size depth, and SFFNet, which restores the full size.

    Both train together. SFFNet also learns from shrunken true depth, which `upsample` relies on.

    Args:
        preset: "slim", "paper", or "tiny" for tests.
        base: "jadn" (in JADN's style), "sarpn", "bts", "hrnet", or a decoder of
            segmentation-models-pytorch such as "unet" or "fpn".
        refine: With False, the base works alone on the full-size image.
        focal_px: The focal length that photos are resized to. Higher is finer and slower.
        depth_range: The nearest and farthest output, in metres.
        calibrated: Whether the training photos had a known focal length. Training sets this.
        architecture: Changes to the preset, such as `encoder`, by the names in `SFFConfig`.
        pretrained_encoder: Start the encoder from its ImageNet weights, which timm downloads.
        loss: The "paper"'s, which is the base's own plus Charbonnier, or `RelativeLoss` for both.
        lr: The peak learning rate.
    """

    default_weights = "sffnet-slim.rendered"
    net: GuidedDepth

    def __init__(
        self,
        preset: str = "slim",
        *,
        base: str = "jadn",
        refine: bool = True,
        focal_px: float = DEFAULT_WORKING_FOCAL,
        depth_range: tuple[float, float] = (0.1, 20.0),
        calibrated: bool = True,
        architecture: dict[str, Any] | None = None,
        pretrained_encoder: bool = True,
        loss: LossName = "paper",
        lr: float = 1e-3,
    ) -> None:
        base = base.lower()
        if base not in BASES:
            raise ValueError(f"unknown base {base!r}; choose from {', '.join(BASES)}")
        super().__init__(focal_px, depth_range, loss, _OWN_LOSSES.get(base, DepthLoss)())
        config = customised(choose_preset(PRESETS, preset)[base], architecture)
        self.remember(
            preset=preset,
            base=base,
            refine=refine,
            focal_px=focal_px,
            depth_range=depth_range,
            calibrated=calibrated,
            architecture=asdict(config),
            loss=loss,
            lr=lr,
        )
        pretrained = pretrained_encoder and preset != "tiny"
        self.net = GuidedDepth(base, config, depth_range, refine=refine, pretrained=pretrained)
        self.refined_loss = CharbonnierLoss() if loss == "paper" else self.loss
        self.upsampled_loss = LogDepthLoss()

    def losses(self, images: Tensor, target: Tensor, factor: Tensor) -> dict[str, Tensor]:
        maps = self.net.coarse(images)
        losses = {
            f"{name}_{stride}": term
            for depth, stride in zip(maps, self.net.strides, strict=True)
            for name, term in self.loss.terms(depth * factor, shrink_depth(target, stride)).items()
        }
        if self.net.sffnet is not None:
            varied, powers = vary_relief(target)
            measured = sense_coarsely(varied, FACTOR)
            refined, upsampled = self.net.restore(images, torch.cat([maps[-1], measured])).chunk(2)
            losses["refined"] = self.refined_loss(refined * factor, target)
            truth = target.where(_known_at(measured, target.shape[-2:]), torch.nan)
            # Back at the true relief, so that flattened maps count as much as the others.
            losses["upsampled"] = self.upsampled_loss(upsampled ** (1 / powers), truth)
        return losses

    def upsample(
        self,
        image: ImageLike,
        depth: DepthMap | Tensor | np.ndarray | PathLike,
        *,
        depth_scale: float | None = None,
    ) -> DepthMap:
        """Enlarges a sensor's depth to the photo's size, with its edges where the photo has them.

        Args:
            image: A path, PIL image, RGB array or tensor.
            depth: (h, w) metres or a depth file, of at most 960x540, aligned to the whole photo.
                SFFNet enlarges it four times; any other factor is reached by resampling that.
                Holes (NaN or 0) come back as NaN.
            depth_scale: Metres per unit, which integer depth needs.
        """
        if self.net.sffnet is None:
            raise ValueError("this model was built with refine=False, so it has no SFFNet")
        assumed = isinstance(depth, DepthMap) and depth.scale_assumed
        meters = load_depth(depth.meters if isinstance(depth, DepthMap) else depth, depth_scale)
        photo, coarse = to_tensor(load_image(image))[None], torch.from_numpy(meters)[None, None]
        size = photo.shape[-2:]
        _check_coarse(*meters.shape, *size)
        fine_size = [FACTOR * side for side in meters.shape]
        guide = F.interpolate(photo, fine_size, mode="bilinear", antialias=True)
        with self.predicting():
            fine = self.net.sffnet(guide.to(next(self.parameters())), coarse.to(self.device)).cpu()
        if len(measured := coarse[coarse.isfinite()]):
            fine = fine.clamp(measured.min(), measured.max())
        # The nearest value, so that resampling blends neither across an edge nor with a hole.
        fine = fine.where(_known_at(coarse, fine.shape[-2:]), torch.nan)
        return DepthMap(F.interpolate(fine, size, mode="nearest-exact")[0, 0], assumed)


def _known_at(coarse: Tensor, size: torch.Size) -> Tensor:
    """Which full-size pixels lie in a coarse pixel that is not a hole."""
    enlarged = F.interpolate(coarse, scale_factor=FACTOR, mode="nearest")
    return enlarged[..., : size[0], : size[1]].isfinite()


def _check_coarse(rows: int, columns: int, height: int, width: int) -> None:
    sizes = f"the depth is {columns}x{rows} and the photo {width}x{height}"
    if rows > height or columns > width:
        raise ValueError(f"{sizes}; the depth must be the smaller")
    if abs(columns * height - rows * width) > max(height, width) + 0.01 * rows * width:
        raise ValueError(f"{sizes}, another shape; align depth to colour when recording")
    if rows * columns > MAX_COARSE_PIXELS:
        raise ValueError(f"{sizes}; the limit for depth is the pixels of 960x540")
