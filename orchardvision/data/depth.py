"""DepthData: photos with measured depth."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import Dataset

from orchardvision.augment import DepthAugment
from orchardvision.data.base import OrchardData
from orchardvision.data.cache import Cache
from orchardvision.data.depth_frames import DepthFrame, read_depth_frames
from orchardvision.data.map_crops import check_zoom, padded, random_corner, random_zoom
from orchardvision.geometry.camera import Camera, as_camera, assumed_focal
from orchardvision.geometry.focal import DEFAULT_WORKING_FOCAL, to_working_focal
from orchardvision.io.files import PathLike
from orchardvision.io.images import RGB, to_tensor


class DepthData(OrchardData[DepthFrame]):
    """Photos in `rgb/` with depth of the same names in `depth/`, or NYU Depth V2.

    Args:
        root: The folder that holds them.
        camera: A `Camera` or its file. By default `camera.json` in `root`, else each photo's EXIF
            data. With no focal length at all, the trained model suits that one camera only.
        depth_scale: Metres per unit of integer depth, if the camera does not say.
        val: Another folder to validate on.
        val_share: The share of frames held out when there is no validation split.
        batch_size: Training crops per step.
        crop_size: The (height, width) of a training crop, at the model's focal length.
        crops_per_photo: Training crops per photo in an epoch. By default 4, or as many as make
            ten steps.
        zoom: Crops are enlarged or shrunk by up to this factor, and count as that much nearer or
            farther. It teaches distances that the frames lack.
        augment: Flip, recolour and rotate batches; or a module to use in place of `DepthAugment`.
        num_workers: Loader processes. By default, as many as there are cores to spare.
    """

    def __init__(
        self,
        root: PathLike,
        *,
        camera: Camera | PathLike | None = None,
        depth_scale: float | None = None,
        val: PathLike | None = None,
        val_share: float = 0.15,
        batch_size: int = 4,
        crop_size: tuple[int, int] = (256, 320),
        crops_per_photo: int | None = None,
        zoom: float = 1.0,
        augment: bool | nn.Module = True,
        num_workers: int | None = None,
    ) -> None:
        module = DepthAugment() if augment is True else augment or None
        super().__init__(root, val, val_share, batch_size, crops_per_photo, num_workers, module)
        check_zoom(zoom)
        self.camera, self.depth_scale = as_camera(camera), depth_scale
        self.crop_size, self.zoom = crop_size, zoom

    def read(self, root: Path) -> dict[str, list[DepthFrame]]:
        return read_depth_frames(root, self.camera, self.depth_scale)

    def setup(self, stage: str | None = None) -> None:
        super().setup(stage)
        self.test[0].load()  # a missing scale or a size mismatch shows now, not in a worker
        if len({frame.focal is None for frame in self.train + self.val}) > 1:
            unknown = next(frame for frame in self.train + self.val if frame.focal is None)
            raise ValueError(f"{unknown.path}: has no focal length while others do; give a camera")

    def training_set(self) -> "DepthCrops":
        focal = self.model.hparams["focal_px"] if self.model else DEFAULT_WORKING_FOCAL
        return DepthCrops(self.train, focal, self.crop_size, self.repeats, self.zoom)

    def scoring_set(self, items: Sequence[DepthFrame]) -> "WholeFrames":
        return WholeFrames(items)

    def augmented(self, batch: dict[str, Tensor], augment: nn.Module) -> dict[str, Tensor]:
        image, depth = augment(batch["image"], batch["depth"])
        return batch | {"image": image, "depth": depth}


class DepthCrops(Dataset[dict[str, Tensor]]):
    """Random crops at a working focal length, each holding some known depth.

    A sample has `image` (3, h, w) in [0, 1], `depth` (1, h, w) metres with NaN holes, the `factor`
    from a network's output to those metres, and whether the focal length was `calibrated`.
    """

    def __init__(
        self,
        frames: Sequence[DepthFrame],
        focal: float,
        size: tuple[int, int],
        repeats: int = 1,
        zoom: float = 1.0,
    ) -> None:
        self.frames, self.focal, self.size, self.repeats = frames, focal, size, repeats
        self.zoom, self.cache = zoom, Cache()

    def __len__(self) -> int:
        return len(self.frames) * self.repeats

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        frame, zoom = self.frames[index // self.repeats], random_zoom(self.zoom)
        load = partial(_at_focal, frame, self.focal * zoom)
        image, resized, factor = self.cache.get(frame.path, load) if self.zoom == 1 else load()
        top, left = random_corner(np.isfinite(resized), self.size)

        def crop(maps: Tensor, fill: float) -> Tensor:
            inside = maps[:, top : top + self.size[0], left : left + self.size[1]]
            return padded(inside, self.size, fill)

        return {
            "image": crop(to_tensor(image), 0.45),
            "depth": crop(torch.from_numpy(resized)[None], torch.nan),
            "factor": torch.tensor(factor * zoom),
            "calibrated": torch.tensor(frame.focal is not None),
        }


def _at_focal(frame: DepthFrame, focal: float) -> tuple[RGB, np.ndarray, float]:
    image, depth = frame.load()
    image, factor = to_working_focal(image, frame.focal or assumed_focal(*depth.shape), focal)
    # The nearest value, since an average across an edge is a distance where nothing is.
    resized = cv2.resize(depth, image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return image, resized, factor


class WholeFrames(Dataset[dict[str, Any]]):
    """Each frame's `image` (H, W, 3), `depth` (H, W) and `focal`, which may be None."""

    def __init__(self, frames: Sequence[DepthFrame]) -> None:
        self.frames = frames

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: int) -> dict[str, Any]:
        image, depth = self.frames[index].load()
        return {"image": image, "depth": torch.from_numpy(depth), "focal": self.frames[index].focal}
