"""StereoData: rectified pairs with measured disparity."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import Dataset

from orchardvision.augment import StereoAugment
from orchardvision.data.base import OrchardData
from orchardvision.data.cache import Cache
from orchardvision.data.map_crops import check_zoom, padded, random_corner, random_zoom
from orchardvision.data.stereo_pairs import LoadedPair, StereoPair, outlines, read_stereo_pairs
from orchardvision.io.files import PathLike
from orchardvision.io.images import to_tensor

SHIFTED_FARTHEST_PX = 32
"""A shifted crop's least disparity is at most this, where the image leaves room."""


class StereoData(OrchardData[StereoPair]):
    """Pairs in `left/`, `right/` and `disparity/`, or Scene Flow, KITTI 2015 or Middlebury.

    Instance ids in `ids/` (or Scene Flow's `object_index/`) give the edge labels.

    Args:
        root: The folder that holds them.
        disparity_scale: Pixels per unit of integer disparity. By default 1/256 for 16 bits.
        ignore_beyond: Disparities from this on count as unknown; 192 in Scene Flow's protocol.
        val: Another folder to validate on.
        val_share: The share of pairs held out when there is no validation split.
        batch_size: Training crops per step.
        crop_size: The (height, width) of a training crop.
        crops_per_photo: Training crops per pair in an epoch. By default 4, or as many as make
            ten steps.
        zoom: Crops are enlarged or shrunk by up to this factor, and their disparity with them.
        shift: Cut the right crop further to the left, which takes a constant off the disparity.
            A small crop of a near scene then still holds its matches.
        augment: Recolour, occlude and flip batches; or a module in place of `StereoAugment`.
        num_workers: Loader processes. By default, as many as there are cores to spare.
    """

    def __init__(
        self,
        root: PathLike,
        *,
        disparity_scale: float | None = None,
        ignore_beyond: float | None = None,
        val: PathLike | None = None,
        val_share: float = 0.15,
        batch_size: int = 4,
        crop_size: tuple[int, int] = (128, 320),
        crops_per_photo: int | None = None,
        zoom: float = 1.2,
        shift: bool = True,
        augment: bool | nn.Module = True,
        num_workers: int | None = None,
    ) -> None:
        module = StereoAugment() if augment is True else augment or None
        super().__init__(root, val, val_share, batch_size, crops_per_photo, num_workers, module)
        check_zoom(zoom)
        if disparity_scale is not None and not disparity_scale > 0:
            raise ValueError(f"disparity_scale must be above 0, not {disparity_scale}")
        self.disparity_scale, self.ignore_beyond = disparity_scale, ignore_beyond
        self.crop_size, self.zoom, self.shift = crop_size, zoom, shift

    def read(self, root: Path) -> dict[str, list[StereoPair]]:
        return read_stereo_pairs(root, self.disparity_scale, self.ignore_beyond)

    def setup(self, stage: str | None = None) -> None:
        super().setup(stage)
        self.test[0].check()  # a wrong scale or a size mismatch shows now, not in a worker

    def training_set(self) -> Dataset[dict[str, Tensor]]:
        return StereoCrops(self.train, self.crop_size, self.repeats, self.zoom, self.shift)

    def scoring_set(self, items: Sequence[StereoPair]) -> "WholePairs":
        return WholePairs(items)

    def augmented(self, batch: dict[str, Tensor], augment: nn.Module) -> dict[str, Tensor]:
        maps = torch.cat([batch["disparity"], batch["edges"]], dim=1)
        left, right, maps = augment(batch["left"], batch["right"], maps)
        return {"left": left, "right": right, "disparity": maps[:, :1], "edges": maps[:, 1:]}


class StereoCrops(Dataset[dict[str, Tensor]]):
    """Random crops, each holding some known disparity.

    A sample has `left` and `right` (3, h, w) in [0, 1], and (1, h, w) `disparity` and `edges`,
    which are NaN where unknown.
    """

    def __init__(
        self,
        pairs: Sequence[StereoPair],
        size: tuple[int, int],
        repeats: int = 1,
        zoom: float = 1.0,
        shift: bool = False,
    ) -> None:
        self.pairs, self.size, self.repeats = pairs, size, repeats
        self.zoom, self.shift, self.cache = zoom, shift, Cache()

    def __len__(self) -> int:
        return len(self.pairs) * self.repeats

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        pair, zoom = self.pairs[index // self.repeats], random_zoom(self.zoom)
        left, right, disparity, ids = resized(self.cache.get(pair.path, pair.load), zoom)
        known = np.isfinite(disparity)
        top, start = random_corner(known, self.size)

        def window(values: np.ndarray, column: int = start) -> np.ndarray:
            return values[top : top + self.size[0], column : column + self.size[1]]

        truth, right_start = window(disparity), start
        if self.shift and known.any():
            spare = np.nanmin(truth) - SHIFTED_FARTHEST_PX * float(torch.rand(()))
            right_start = start - int(np.clip(spare, 0, start))
        edges = np.full_like(truth, np.nan) if ids is None else outlines(window(ids), truth)
        return {
            "left": padded(to_tensor(window(left)), self.size, 0.45),
            "right": padded(to_tensor(window(right, right_start)), self.size, 0.45),
            "disparity": padded(
                torch.tensor(truth)[None] - (start - right_start), self.size, torch.nan
            ),
            "edges": padded(torch.tensor(edges)[None].float(), self.size, torch.nan),
        }


def resized(pair: LoadedPair, zoom: float) -> LoadedPair:
    """The pair at another size. Disparities grow with the width, and are never blended."""
    height, width = pair.disparity.shape
    size = max(round(width * zoom), 1), max(round(height * zoom), 1)
    smooth = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    left, right = (
        np.asarray(cv2.resize(v, size, interpolation=smooth), np.uint8) for v in pair[:2]
    )

    def nearest(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values.astype(np.float32), size, interpolation=cv2.INTER_NEAREST_EXACT)

    ids = None if pair.ids is None else nearest(pair.ids)
    return LoadedPair(left, right, nearest(pair.disparity) * (size[0] / width), ids)


class WholePairs(Dataset[LoadedPair]):
    """Each pair as it is stored."""

    def __init__(self, pairs: Sequence[StereoPair]) -> None:
        self.pairs = pairs

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int) -> LoadedPair:
        return self.pairs[index].load()
