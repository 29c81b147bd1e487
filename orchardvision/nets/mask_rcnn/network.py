"""Mask R-CNN: the pyramid, the proposals and the two heads, joined."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision import ops

from orchardvision.losses.detection import mask_loss
from orchardvision.nets.blocks import ImageInput
from orchardvision.nets.mask_rcnn.config import MaskRCNNConfig
from orchardvision.nets.mask_rcnn.heads import MASK_SIDE, BoxHead, MaskHead, RegionFeatures
from orchardvision.nets.mask_rcnn.proposals import ProposalNetwork, clipped, is_wide_enough
from orchardvision.nets.mask_rcnn.pyramid import FeaturePyramid
from orchardvision.nets.mask_rcnn.targets import Target, is_ignored

MATCH_IOU = 0.5
TRAINING_PROPOSALS = 48
TRAINING_MASKS = 12
MIN_PROPOSAL_SCORE = 0.05


class Detections(NamedTuple):
    """One image's (N, 4) xyxy boxes, (N,) scores, (N,) labels and (N, 28, 28) mask logits."""

    boxes: Tensor
    scores: Tensor
    labels: Tensor
    mask_logits: Tensor

    def select(self, keep: Tensor) -> "Detections":
        """The rows that a bool mask or an index picks."""
        return Detections(*(field[keep] for field in self))


class MaskRCNN(nn.Module):
    """Finds and outlines objects in (B, 3, H, W) RGB images in [0, 1], at their own scale."""

    def __init__(self, config: MaskRCNNConfig, class_count: int, pretrained: bool = False) -> None:
        super().__init__()
        self.config = config
        self.input = ImageInput(config.mean, config.std)
        self.pyramid = FeaturePyramid(config, pretrained)
        self.proposals = ProposalNetwork(config)
        self.box_head = BoxHead(config, class_count)
        self.mask_head = MaskHead(config)
        self.to(memory_format=torch.channels_last)

    def forward(
        self, images: Tensor, min_score: float | Tensor = 0.05, sides: Tensor | None = None
    ) -> list[Detections]:
        """The detections in each image, best first.

        `sides` (2,) are the least and most pixels for a box's longer side. No others get a mask.
        """
        size = (images.shape[-2], images.shape[-1])
        maps = self.pyramid(self.input(images))
        candidates = self.proposals(maps)
        least = min_score if isinstance(min_score, Tensor) else torch.tensor(min_score)
        return [
            self._detect(
                RegionFeatures({stride: each[index : index + 1] for stride, each in maps.items()}),
                candidates.boxes[index],
                candidates.logits[index],
                size,
                least,
                sides,
            )
            for index in range(len(images))
        ]

    def _detect(
        self,
        features: RegionFeatures,
        boxes: Tensor,
        logits: Tensor,
        size: tuple[int, int],
        min_score: Tensor,
        sides: Tensor | None,
    ) -> Detections:
        # A score is at most the root of its proposal's, so a weaker one cannot reach min_score.
        floor = (min_score * min_score).clamp(min=MIN_PROPOSAL_SCORE)
        boxes, quality = self.proposals.select(boxes, logits, size, floor, self.config.proposals)
        logits, boxes = self.box_head(features, [boxes])
        # One fruit has one class, so classes share the objectness and suppress each other.
        scores = ((1 - logits.softmax(dim=1)[:, 0]) * quality).sqrt()
        labels = logits[:, 1:].argmax(dim=1)
        boxes = clipped(boxes, size)
        usable = (scores >= min_score) & is_wide_enough(boxes)
        boxes, scores, labels = boxes[usable], scores[usable], labels[usable]
        keep = ops.nms(boxes, scores, self.config.nms_iou)
        if sides is not None:
            longer = torch.maximum(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1])[keep]
            keep = keep[(longer >= sides[0]) & (longer <= sides[1])]
        masks = self.mask_head(features, [boxes[keep]])
        scores, order = (scores[keep] * self.mask_head.certainty(masks)).sort(descending=True)
        ranked = Detections(boxes[keep[order]], scores, labels[keep[order]], masks[order])
        return ranked.select(scores >= min_score)

    def losses(self, images: Tensor, targets: list[Target]) -> dict[str, Tensor]:
        """The training losses by name. A batch without masks never runs the mask head."""
        size = (images.shape[-2], images.shape[-1])
        maps = self.pyramid(self.input(images))
        features = RegionFeatures(maps)
        candidates = self.proposals(maps)
        regions, owners = [], []
        for boxes, logits, target in zip(candidates.boxes, candidates.logits, targets, strict=True):
            limit = TRAINING_PROPOSALS + len(target["boxes"])
            proposed, _ = self.proposals.select(boxes, logits, size, 0.0, limit)
            region, owner = _match_regions(torch.cat([proposed, _jitter(target["boxes"])]), target)
            regions.append(region)
            owners.append(owner)
        return (
            self.proposals.losses(candidates, targets)
            | self._box_losses(features, regions, owners, targets)
            | self._mask_losses(features, regions, owners, targets)
        )

    def _box_losses(
        self,
        features: RegionFeatures,
        regions: list[Tensor],
        owners: list[Tensor],
        targets: list[Target],
    ) -> dict[str, Tensor]:
        logits, boxes = self.box_head(features, regions)
        matches = [(target, o[o >= 0]) for target, o in zip(targets, owners, strict=True)]
        matched = torch.cat(owners) >= 0
        labels = torch.zeros_like(matched, dtype=torch.long)
        labels[matched] = torch.cat([target["labels"][index] + 1 for target, index in matches])
        truth = torch.cat([target["boxes"][index] for target, index in matches])
        box_loss = ops.generalized_box_iou_loss(boxes[matched], truth, reduction="sum")
        return {
            "class": 2 * F.cross_entropy(logits, labels, reduction="sum") / max(len(labels), 1),
            "box": 2 * box_loss / max(len(truth), 1),
        }

    def _mask_losses(
        self,
        features: RegionFeatures,
        regions: list[Tensor],
        owners: list[Tensor],
        targets: list[Target],
    ) -> dict[str, Tensor]:
        chosen, truths = [], []
        for region, owner, target in zip(regions, owners, targets, strict=True):
            outlined = target["masks"].flatten(1).any(dim=1).nonzero()[:, 0]
            usable = torch.isin(owner, outlined).nonzero()[:, 0]
            sample = usable[torch.randperm(len(usable))[:TRAINING_MASKS]]
            masks = target["masks"][owner[sample], None].float()
            chosen.append(region[sample])
            rois = torch.cat([torch.arange(len(sample)).to(region)[:, None], region[sample]], 1)
            truths.append(ops.roi_align(masks, rois, MASK_SIDE, aligned=True)[:, 0])
        truth = torch.cat(truths)
        if len(truth) == 0:
            return {}
        return {"mask": 2 * mask_loss(self.mask_head(features, chosen), truth)}


def _jitter(boxes: Tensor) -> Tensor:
    """True boxes, a little off, so the heads have fruit to learn from before proposals do."""
    sides = (boxes[:, 2:] - boxes[:, :2]).repeat(1, 2)
    return boxes + 0.1 * sides * (2 * torch.rand_like(boxes) - 1)


def _match_regions(regions: Tensor, target: Target) -> tuple[Tensor, Tensor]:
    """The regions that count, and the index of each one's fruit, or -1 for background."""
    overlap = F.pad(ops.box_iou(regions, target["boxes"]), (1, 0), value=MATCH_IOU)
    owner = overlap.argmax(dim=1) - 1
    counted = (owner >= 0) | ~is_ignored(regions, target["ignore"])
    return regions[counted], owner[counted]
