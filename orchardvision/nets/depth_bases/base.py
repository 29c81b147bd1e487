"""What the base networks have in common."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from orchardvision.io.errors import InputError
from orchardvision.nets.blocks import BoundedDepth, ImageInput, timm_encoder


class DepthBase(nn.Module, ABC):
    """From (B, 3, H, W) RGB in [0, 1], of any size, to depth maps in metres, the finest last.

    Attributes:
        strides: Each map is (B, 1, ceil(H / stride), ceil(W / stride)). All are supervised.
    """

    def __init__(self, depth_range: tuple[float, float], strides: tuple[int, ...]) -> None:
        super().__init__()
        self.to_depth = BoundedDepth(depth_range)
        self.strides = strides

    @abstractmethod
    def logits(self, images: Tensor) -> list[Tensor]:
        """One map for each stride, which may run past the image's right and bottom."""

    def forward(self, images: Tensor) -> list[Tensor]:
        height, width = images.shape[-2:]
        return [
            self.to_depth(logits[..., : (height - 1) // step + 1, : (width - 1) // step + 1])
            for logits, step in zip(self.logits(images), self.strides, strict=True)
        ]


class Pyramid(nn.Module):
    """A timm encoder with its normalisation, returning maps at strides 32, 16, 8, 4 and 2."""

    def __init__(
        self, name: str, mean: tuple[float, ...], std: tuple[float, ...], pretrained: bool
    ) -> None:
        super().__init__()
        self.input = ImageInput(mean, std)
        self.encoder = timm_encoder(name, pretrained)
        if (strides := self.encoder.feature_info.reduction()) != [2, 4, 8, 16, 32]:
            raise InputError(f"{name} has maps at strides {strides}; this base needs 2 to 32")
        self.widths: list[int] = self.encoder.feature_info.channels()[::-1]

    def forward(self, images: Tensor) -> list[Tensor]:
        return list(self.encoder(self.input(images))[::-1])
