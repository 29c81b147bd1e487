"""InstanceData: outlined or boxed fruit in Labelme, COCO or YOLO form."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import Dataset

from orchardvision.augment.instances import InstanceAugment
from orchardvision.data.annotations import LabelledPhoto
from orchardvision.data.base import OrchardData
from orchardvision.data.discovery import read_labelled_photos
from orchardvision.data.instance_crops import InstanceCrops
from orchardvision.io.files import PathLike
from orchardvision.io.images import RGB
from orchardvision.nets.mask_rcnn import Target


class InstanceData(OrchardData[LabelledPhoto]):
    """Photos with outlined or boxed fruit. Images with only boxes train the detector alone.

    Args:
        root: A folder of Labelme, COCO or YOLO labels, or one COCO file.
        val: Another folder or file to validate on.
        val_share: The share of photos held out when there is no validation split.
        batch_size: Training crops per step.
        crop_size: The side of a training crop, in pixels.
        crops_per_photo: Training crops per photo in an epoch. By default 4, or as many as make
            ten steps.
        mosaic: The share of crops joined from four photos.
        occlusion: The share of outlined fruit that get drawn leaves in front.
        copies: The share of outlined fruit that are also pasted elsewhere, smaller.
        transform: An albumentations `Compose` to run on each scaled crop.
        augment: Flip and relight batches; or a module to use in place of `InstanceAugment`.
        encoding: The text encoding of JSON label files.
        num_workers: Loader processes. By default, as many as there are cores to spare.
    """

    def __init__(
        self,
        root: PathLike,
        *,
        val: PathLike | None = None,
        val_share: float = 0.15,
        batch_size: int = 8,
        crop_size: int = 256,
        crops_per_photo: int | None = None,
        mosaic: float = 0.5,
        occlusion: float = 0.2,
        copies: float = 0.3,
        transform: Any = None,
        augment: bool | nn.Module = True,
        encoding: str = "utf-8-sig",
        num_workers: int | None = None,
    ) -> None:
        module = InstanceAugment() if augment is True else augment or None
        super().__init__(root, val, val_share, batch_size, crops_per_photo, num_workers, module)
        self.crop_size, self.encoding = crop_size, encoding
        self.mosaic, self.occlusion, self.copies = mosaic, occlusion, copies
        self.transform = transform

    @property
    def classes(self) -> list[str]:
        """The class names: the model's, once a Trainer has both, else those in the labels."""
        if self.model is not None:
            return list(self.model.hparams["classes"])
        if not self.test:
            self.setup()
        return self._label_names()

    def _label_names(self) -> list[str]:
        return sorted({a.label for p in self.train + self.val + self.test for a in p.annotations})

    def read(self, root: Path) -> dict[str, list[LabelledPhoto]]:
        return read_labelled_photos(root, self.classes if self.model else ["apple"], self.encoding)

    def setup(self, stage: str | None = None) -> None:
        super().setup(stage)
        if self.model is not None and set(names := self._label_names()) - set(self.classes):
            raise ValueError(
                f"{self.root}: the labels name {names} but the model knows {self.classes}; "
                f'create it with classes={names} (--model.classes "{names}")'
            )

    def training_set(self) -> InstanceCrops:
        return InstanceCrops(
            self.train,
            self.classes,
            self.crop_size,
            self.repeats,
            self.mosaic,
            self.occlusion,
            self.copies,
            self.transform,
        )

    def scoring_set(self, items: Sequence[LabelledPhoto]) -> "WholePhotos":
        return WholePhotos(items, self.classes)

    @staticmethod
    def collate(samples: list[tuple[Tensor, Target]]) -> tuple[Tensor, list[Target]]:
        """Stacks the images; the targets stay a list, as their lengths differ."""
        return torch.stack([image for image, _ in samples]), [target for _, target in samples]

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Any:
        if batch and isinstance(batch[0], Tensor):
            return super().transfer_batch_to_device(batch, device, dataloader_idx)
        return batch  # whole photos go to the device tile by tile


class WholePhotos(Dataset[tuple[RGB, dict[str, Any]]]):
    """Each photo's pixels, and its labels as `MaskMAP` takes them."""

    def __init__(self, photos: Sequence[LabelledPhoto], classes: Sequence[str]) -> None:
        self.photos, self.classes = photos, list(classes)
        # In a set of boxes, a photo without fruit says nothing about masks either.
        self.any_masks = any(a.mask is not None for photo in photos for a in photo.annotations)

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, index: int) -> tuple[RGB, dict[str, Any]]:
        fruit = self.photos[index].annotations
        truth: dict[str, Any] = {
            "boxes": torch.tensor([a.box for a in fruit], dtype=torch.float32).view(-1, 4),
            "labels": torch.tensor([self.classes.index(a.label) for a in fruit], dtype=torch.long),
            "iscrowd": torch.tensor([a.crowd for a in fruit], dtype=torch.bool),
        }
        if self.any_masks and all(a.mask is not None or a.crowd for a in fruit):
            truth["masks"] = [a.mask or a.box_mask for a in fruit]
        return self.photos[index].load(), truth
