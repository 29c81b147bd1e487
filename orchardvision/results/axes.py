"""Which way the fruit in one photo hang."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from orchardvision.draw import draw_arrows
from orchardvision.geometry.axes import angles_from_down
from orchardvision.io.files import PathLike
from orchardvision.io.images import RGB
from orchardvision.results.label_files import axes_to_labelme, save_picture_or_labels
from orchardvision.results.picture import Plottable


@dataclass(frozen=True, eq=False, repr=False)
class Axes(Plottable):
    """N fruit as parallel arrays, in the order of their boxes. Index it like a tensor.

    Attributes:
        stem: (N, 2) x and y where the stalk enters the fruit, seen or not, in upright pixels.
        calyx: (N, 2) the opposite end.
        scores: (N,) from 0 to 1. They are low where the axis points at the camera.
        tilts: (N,) degrees out of the picture, above 0 if the calyx is farther than the stem.
        boxes: (N, 4) xyxy, as they were given.
        image: The (H, W, 3) photo.
    """

    stem: Tensor
    calyx: Tensor
    scores: Tensor
    tilts: Tensor
    boxes: Tensor
    image: RGB

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, index: int | slice | Sequence[int] | Tensor) -> Axes:
        rows = torch.arange(len(self))[index].reshape(-1)
        stem, calyx, scores = self.stem[rows], self.calyx[rows], self.scores[rows]
        return Axes(stem, calyx, scores, self.tilts[rows], self.boxes[rows], self.image)

    def __repr__(self) -> str:
        return f"Axes({len(self)} fruit in {self.image.shape[1]}x{self.image.shape[0]})"

    @property
    def keypoints(self) -> Tensor:
        """(N, 2, 2) stem, then calyx."""
        return torch.stack([self.stem, self.calyx], dim=1)

    @property
    def angles(self) -> Tensor:
        """(N,) degrees from stem to calyx: 0 is down, 90 to the right, -90 to the left."""
        return angles_from_down(self.keypoints)

    def to_dict(self) -> dict[str, Tensor]:
        """The form that `KeypointMAP` and `AngleError` score."""
        return {"keypoints": self.keypoints, "scores": self.scores, "boxes": self.boxes}

    def plot(self) -> Image.Image:
        """The photo with an arrow from each stem to its calyx: cyan if sure, magenta if not."""
        return draw_arrows(self.image, self.keypoints.numpy(), self.scores.tolist())

    def save(self, path: PathLike) -> Path:
        """Writes the picture or, for a `.json` path, a Labelme file with the photo inside."""
        return save_picture_or_labels(self, path, axes_to_labelme)
