"""Batch augmentation for instance masks."""

import torch
from kornia.geometry.transform import hflip
from torch import Tensor, nn

from orchardvision.augment.light import OrchardLight
from orchardvision.nets.mask_rcnn import Target


class InstanceAugment(nn.Module):
    """Flips and relights (B, 3, H, W) images in [0, 1]; boxes and masks follow.

    Args:
        flip: The share of images mirrored left to right.
        light: Whether to vary light and colour.
    """

    def __init__(self, flip: float = 0.5, light: bool = True) -> None:
        super().__init__()
        self.flip = flip
        self.light = OrchardLight() if light else nn.Identity()

    def forward(self, images: Tensor, targets: list[Target]) -> tuple[Tensor, list[Target]]:
        flipped = torch.rand(len(images), device=images.device) < self.flip
        images = torch.where(flipped.view(-1, 1, 1, 1), hflip(images), images)
        targets = [
            _mirror(target, images.shape[-1]) if flip else target
            for target, flip in zip(targets, flipped.tolist(), strict=True)
        ]
        return self.light(images.float()), targets


def _mirror(target: Target, width: int) -> Target:
    def mirror_boxes(boxes: Tensor) -> Tensor:
        x0, y0, x1, y1 = boxes.unbind(dim=1)
        return torch.stack([width - x1, y0, width - x0, y1], dim=1)

    return Target(
        boxes=mirror_boxes(target["boxes"]),
        labels=target["labels"],
        masks=hflip(target["masks"]),
        ignore=mirror_boxes(target["ignore"]),
    )
