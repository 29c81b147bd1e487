"""Drawn scenes of large, plain or patterned objects, which foliage never shows an upsampler."""

import torch
from torch import Tensor
from torch.nn import functional as F


def drawn_shapes(textures: Tensor, layers: int = 6) -> tuple[Tensor, Tensor]:
    """(B, 3, H, W) images and (B, 1, H, W) depth, patterned with (B, 3, H, W) photos in [0, 1]."""
    batch, _, height, width = textures.shape
    rows, columns = torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij")
    places = torch.stack([columns / width - 0.5, rows / height - 0.5]).to(textures)

    def uniform(low: float, high: float, channels: int = 1) -> Tensor:
        return textures.new_empty(batch, channels, 1, 1).uniform_(low, high)

    def waves(cells: int) -> Tensor:
        coarse = textures.new_empty(batch, 1, cells, cells).normal_()
        return F.interpolate(coarse, (height, width), mode="bicubic")

    def ramp() -> Tensor:
        return (uniform(-1, 1, 2) * places).sum(dim=1, keepdim=True)

    images, log_depth = torch.zeros_like(textures), torch.zeros_like(textures[:, :1])
    shared_colour, distance = uniform(0.1, 0.9, 3), uniform(1, 2)
    for layer in range(layers):
        # Above 0 inside the object: a blob, or a wedge with straight sides.
        inside = waves(layer + 3) - 0.6 if layer % 2 else torch.minimum(ramp(), ramp() + 0.1) * 8
        inside = inside if layer else torch.ones_like(inside)
        colour = torch.lerp(shared_colour, uniform(0, 1, 3), uniform(0.1, 1.3).clamp(max=1))
        pattern = textures.roll((layer, 37 * layer, 53 * layer), (0, 2, 3)) - 0.4
        surface = colour + uniform(-0.5, 1).clamp(min=0.03) * pattern + 0.04 * waves(4)
        images = torch.lerp(images, surface, (inside * uniform(40, 200)).sigmoid())
        distance = distance - uniform(0.05, 0.4)
        relief = distance + 0.25 * ramp() + uniform(0, 0.02) * waves(8)
        log_depth = torch.where(inside > 0, relief, log_depth)
    return images.clamp(0, 1), log_depth.exp()
