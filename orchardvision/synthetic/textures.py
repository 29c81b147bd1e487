"""One tiling texture per material."""

from functools import cache

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from orchardvision.io.images import RGB
from orchardvision.synthetic.surfaces import Floats, Material

SIDE = 256


@cache
def drawn_textures() -> Floats:
    """(materials, 256, 256, 3) multipliers around 1. Rows run along a leaf, branch or apple."""
    rng = np.random.default_rng(0)

    def noise(*sigma: float) -> Floats:
        smooth = gaussian_filter(rng.normal(size=(SIDE, SIDE)), sigma, mode="wrap")
        return smooth[..., None] / smooth.std()

    u, v = np.mgrid[:SIDE, :SIDE][..., None] / SIDE
    off_midrib = np.abs(v - 0.5)
    ribs = np.abs(np.sin(np.pi * (7 * (u - 0.75 * off_midrib**0.8) + 0.4 * (v > 0.5))))
    veins = np.exp(-((off_midrib / 0.018) ** 2)) + 0.45 * np.exp(-((ribs / 0.16) ** 2))
    leaf = 0.1 * noise(22, 22) + 0.07 * noise(3, 3) + 0.16 * (ribs - 0.6) + veins * (0.9, 0.7, 0.45)
    skin = 0.05 * noise(14, 6) + (noise(0.9, 0.6) > 2.6) * np.array([0.15, 0.7, 0.5])
    logarithms = {
        Material.LEAF: leaf,
        Material.BARK: 0.2 * noise(8, 25) + 0.16 * noise(1, 7) + 0.07 * noise(20, 20) * (1, 0, -1),
        Material.PLAIN_SKIN: skin + noise(30, 2) * (0.02, 0.09, 0.06),
        Material.STRIPED_SKIN: skin + noise(26, 1.3) * (0.08, 0.42, 0.25),
        Material.GROUND: 0.33 * noise(0.8, 0.8)
        + 0.22 * noise(3, 3)
        + noise(14, 14) * (0.2, 0.14, 0.1),
        Material.POST: 0.13 * noise(40, 3) + 0.08 * noise(2, 2),
    }
    return np.exp(
        [np.broadcast_to(logarithms[m], (SIDE, SIDE, 3)) for m in Material], dtype=np.float32
    )


def textures_from(photo: RGB) -> Floats:
    """The drawn textures, with the pattern of a photo's bottom third on the ground."""
    textures = drawn_textures().copy()
    patch = cv2.resize(photo[2 * len(photo) // 3 :], (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    pattern = (patch / 255) ** 2.2 + 0.01
    textures[Material.GROUND] = pattern / pattern.mean(axis=(0, 1))
    return textures
