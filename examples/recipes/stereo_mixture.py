"""The data that the bundled stereo weights learn from: rendered orchards and drawn shapes."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from stereo_shapes import drawn_pair
from torch import Tensor
from torch.utils.data import Dataset

from orchardvision.data import StereoData
from orchardvision.data.base import to_tensor
from orchardvision.data.formats.stereo_pairs import StereoPair, outlines
from orchardvision.data.stereo import StereoCrops
from orchardvision.io.files import find_files
from orchardvision.io.images import load_image
from orchardvision.io.names import IMAGE_SUFFIXES

TEXTURES = 300


class KeptPair(StereoPair):
    """Decoded once: 500 pairs take 2 GB."""

    load = cache(StereoPair.load)


class Mixture(Dataset[dict[str, Tensor]]):
    """A `share` of the orchard crops, and a newly drawn pair in place of each other one."""

    def __init__(
        self, orchards: StereoCrops, textures: list[np.ndarray], reach: int, share: float
    ) -> None:
        self.orchards, self.textures, self.reach, self.share = orchards, textures, reach, share

    def __len__(self) -> int:
        return len(self.orchards)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        if rng.random() < self.share:
            return self.orchards[index]
        left, right, disparity, ids = drawn_pair(rng, self.orchards.size, self.reach, self.textures)
        return {
            "left": to_tensor(left),
            "right": to_tensor(right),
            "disparity": torch.tensor(disparity)[None],
            "edges": torch.tensor(outlines(ids, disparity))[None].float(),
        }


class Spoilt(Dataset[dict[str, Tensor]]):
    """Takes a `share` of the samples' matches away, so that the confidence learns of such pairs."""

    def __init__(self, samples: Mixture, share: float) -> None:
        self.samples, self.share = samples, share

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        sample, (chance, kind) = self.samples[index], torch.rand(2).tolist()
        if chance >= self.share:
            return sample
        right, disparity = sample["right"], sample["disparity"]
        if kind < 0.5:  # the nearer part goes beyond the range
            shift = max(round(self.samples.reach - float(disparity.median())), 0)
            return sample | {"right": right.roll(-shift, 2), "disparity": disparity + shift}
        # Out of line, or negative as in a swapped pair. No disparity in the range is right.
        moved = right.roll(int(torch.randint(6, 30, ())), 1)
        if kind < 0.75:
            moved = right.roll(int(disparity.max()) + 4, 2)
        return sample | {"right": moved, "disparity": disparity + 10 * self.samples.reach}


class MixedData(StereoData):
    """Rendered pairs, and shapes that are patterned with the photos in a folder."""

    def __init__(
        self,
        rendered: Path,
        photos: Path,
        size: tuple[int, int],
        reach: int,
        batch_size: int,
        orchard_share: float,
        spoilt_share: float = 0,
    ) -> None:
        options = {"crop_size": size, "batch_size": batch_size, "crops_per_photo": 1}
        super().__init__(rendered, val_share=0, zoom=1.35, **options)
        files = find_files(photos, IMAGE_SUFFIXES)
        self.textures = [load_image(path) for path in files[:: max(len(files) // TEXTURES, 1)]]
        self.reach, self.orchard_share, self.spoilt_share = reach, orchard_share, spoilt_share

    def training_set(self) -> Spoilt:
        pairs = [KeptPair(**vars(pair)) for pair in self.train]
        crops = StereoCrops(pairs, self.crop_size, self.repeats, self.zoom, self.shift)
        return Spoilt(
            Mixture(crops, self.textures, self.reach, self.orchard_share), self.spoilt_share
        )
