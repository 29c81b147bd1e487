"""What every DataModule shares: splits, loaders and batch augmentation."""

import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Generic

import lightning as L
from torch import nn
from torch.utils.data import DataLoader, Dataset

from orchardvision.data.splits import UNSPLIT, Item, hold_out
from orchardvision.io.files import PathLike, existing

CROPS_PER_PHOTO = 4
MIN_STEPS_PER_EPOCH = 10


class _EvenShards(Dataset[list[Any]]):
    """Batches of one sample, then empty ones until all processes have as many.

    Lightning's sampler would fill up with repeats, which would be scored twice.
    """

    def __init__(self, samples: Dataset[Any], count: int, processes: int) -> None:
        self.samples, self.count, self.processes = samples, count, processes

    def __len__(self) -> int:
        return self.count + -self.count % self.processes

    def __getitem__(self, index: int) -> list[Any]:
        return [self.samples[index]] if index < self.count else []


class OrchardData(L.LightningDataModule, Generic[Item]):
    """The base of every DataModule. After `setup`, its items are in `train`, `val` and `test`.

    `val` is the folder given as such, else the split that `root` names, else a held-out share.
    `test` is the test split, else a `val` that was given or named, else everything.
    """

    def __init__(
        self,
        root: PathLike,
        val: PathLike | None,
        val_share: float,
        batch_size: int,
        crops_per_photo: int | None,
        num_workers: int | None,
        augment: nn.Module | None,
    ) -> None:
        super().__init__()
        if not 0 <= val_share < 1:
            raise ValueError(f"val_share must be at least 0 and below 1, not {val_share}")
        self.root = existing(root)
        self.crops_per_photo = crops_per_photo
        self.val_root = None if val is None else existing(val)
        self.val_share, self.batch_size, self.augment = val_share, batch_size, augment
        # On a small computer, workers would only take cores from the network.
        spare_cores = max(0, min(8, (os.cpu_count() or 1) - 4))
        self.num_workers = spare_cores if num_workers is None else num_workers
        self.train: list[Item] = []
        self.val: list[Item] = []
        self.test: list[Item] = []

    def read(self, root: Path) -> dict[str, list[Item]]:
        """The items of each split below `root`."""
        raise NotImplementedError

    def training_set(self) -> Dataset[Any]:
        """Random samples from `train`."""
        raise NotImplementedError

    def scoring_set(self, items: Sequence[Item]) -> Dataset[Any]:
        """The items whole, as `predict` will meet them."""
        raise NotImplementedError

    collate: Callable[[list[Any]], Any] | None = None

    def setup(self, stage: str | None = None) -> None:
        splits = self.read(self.root)
        train, val = splits.get("train", []) + splits.get(UNSPLIT, []), splits.get("val", [])
        if self.val_root is not None:
            given = self.read(self.val_root)
            val = given.get("val") or [item for items in given.values() for item in items]
        self.test = splits.get("test") or val or train
        scored = {item.path.resolve() for item in val + splits.get("test", [])}
        train = [item for item in train if item.path.resolve() not in scored]
        self.train, self.val = (train, val) if val else hold_out(train, self.val_share)
        if stage == "fit" and not self.train:
            raise ValueError(
                f"{self.root}: no photos to train on, apart from the val and test ones"
            )

    @property
    def training_count(self) -> int:
        """How many things there are to cut crops from."""
        return len(self.train)

    @property
    def repeats(self) -> int:
        """Training crops per photo in an epoch."""
        enough = math.ceil(MIN_STEPS_PER_EPOCH * self.batch_size / max(self.training_count, 1))
        return self.crops_per_photo or max(CROPS_PER_PHOTO, enough)

    def train_dataloader(self) -> DataLoader[Any]:
        return DataLoader(
            self.training_set(),
            self.batch_size,
            shuffle=True,
            # BatchNorm cannot train on a last batch of one.
            drop_last=self.training_count * self.repeats > self.batch_size,
            num_workers=self.num_workers,
            collate_fn=self.collate,
        )

    def val_dataloader(self) -> DataLoader[Any] | list[DataLoader[Any]]:
        return self._scoring_loader(self.val) if self.val else []

    def test_dataloader(self) -> DataLoader[Any]:
        return self._scoring_loader(self.test)

    def _scoring_loader(self, items: Sequence[Item]) -> DataLoader[Any]:
        # Photos differ in size, so a batch is a list of one.
        shards = _EvenShards(
            self.scoring_set(items), len(items), self.trainer.world_size if self.trainer else 1
        )
        return DataLoader(shards, batch_size=None, num_workers=self.num_workers, collate_fn=list)

    def on_after_batch_transfer(self, batch: Any, dataloader_idx: int) -> Any:
        if self.augment is not None and self.trainer is not None and self.trainer.training:
            return self.augmented(batch, self.augment)
        return batch

    def augmented(self, batch: Any, augment: nn.Module) -> Any:
        """A training batch after `augment`."""
        return augment(*batch)

    @property
    def model(self) -> L.LightningModule | None:
        """The model that this data is feeding, once a Trainer has both."""
        return None if self.trainer is None else self.trainer.lightning_module
