"""Trains the fast stereo weights on drawn shapes, and on warped renders and real photos.

    python examples/recipes/fast_stereo.py runs/fast rendered labelled --minutes 300

`orchard_depth.py` says how to make both folders. Run it again to resume.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import lightning as L
import numpy as np
import torch
from lathort import CREDIT
from numpy.random import Generator
from stages import add_budget_options, fit_for
from stereo_shapes import drawn_pair, log_uniform
from stereo_warps import warped_pair
from torch import Tensor

from orchardvision import StereoRDNet
from orchardvision.augment import StereoAugment
from orchardvision.data.base import to_tensor
from orchardvision.data.formats.stereo_pairs import LoadedPair, jumps
from orchardvision.io.images import RGB, load_image

SHARES = {"shapes": 0.55, "rendered": 0.3, "real": 0.15}
GREY_SHARE, DARK_SHARE, SPOILT_SHARE = 0.3, 0.2, 0.04
TEXTURES = 100
KEPT_SHAPES = 3000
FRESH_SHAPES = 0.25
"""Drawing a pair costs as much as learning from it, so most are earlier ones in other colours."""


class Pairs:
    """Endless pairs of one size."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.size, self.reach = tuple(args.size), args.reach
        self.photos = {
            "rendered": sorted(args.rendered.glob("*/rgb/*")),
            "real": sorted(args.real.glob("rgb/*")),
        }
        self.textures = [load_image(path) for path in self.photos["real"][:TEXTURES]]
        self.shapes: list[LoadedPair] = []

    def draw(self, rng: Generator) -> LoadedPair:
        kind = rng.choice(list(SHARES), p=list(SHARES.values()))
        if kind != "shapes":
            photos = self.photos[kind]
            return warped_pair(rng, self.size, self.reach, photos[rng.integers(len(photos))])
        if len(self.shapes) < 100 or rng.random() < FRESH_SHAPES:
            # With a short reach, the background is near 0 as it is outdoors.
            reach = int(self.reach * rng.choice([0.3, 0.6, 1, 1]))
            self.shapes = [
                drawn_pair(rng, self.size, reach, self.textures),
                *self.shapes[:KEPT_SHAPES],
            ]
            return self.shapes[0]
        pair = self.shapes[rng.integers(len(self.shapes))]
        order = rng.permutation(3)
        return pair._replace(left=pair.left[..., order], right=pair.right[..., order])


def photographed(views: tuple[RGB, RGB], rng: Generator) -> list[Tensor]:
    """Each with its own blur and noise; some in grey, and some underexposed."""
    is_grey = rng.random() < GREY_SHARE
    exposure = log_uniform(rng, 0.08, 0.6) if rng.random() < DARK_SHARE else 1
    noise, blur = log_uniform(rng, 0.3, 3), log_uniform(rng, 0.3, 0.9)
    taken = []
    for view in views:
        pixels = cv2.cvtColor(view, cv2.COLOR_RGB2GRAY) if is_grey else view
        pixels = cv2.GaussianBlur(
            pixels * np.float32(exposure), (5, 5), blur * rng.uniform(0.85, 1.15)
        )
        pixels += noise * rng.standard_normal(pixels.shape, np.float32)
        pixels = pixels.clip(0, 255).round().astype(np.uint8)
        taken.append(to_tensor(np.dstack([pixels] * 3) if is_grey else pixels))
    return taken


def sample(pairs: Pairs, rng: Generator) -> tuple[Tensor, Tensor, Tensor]:
    left, right, disparity, _ = pairs.draw(rng)
    edges = jumps(disparity)
    if rng.random() < SPOILT_SHARE:  # the nearer half goes beyond the range, and must be doubted
        shift = max(round(pairs.reach - np.median(disparity)), 0)
        right, disparity = np.roll(right, -shift, axis=1), disparity + shift
    maps = torch.tensor(np.stack([disparity, edges]), dtype=torch.float32)
    return *photographed((left, right), rng), maps


def batches(args: argparse.Namespace) -> Iterator[dict[str, Tensor]]:
    pairs, augment = Pairs(args), StereoAugment(flip=0.25, tone=0.12)
    rng = np.random.default_rng()  # unseeded, so that a resumed run sees new pairs
    while True:
        samples = [sample(pairs, rng) for _ in range(args.batch_size)]
        left, right, maps = augment(*map(torch.stack, zip(*samples, strict=True)))
        yield {"left": left, "right": right, "disparity": maps[:, :1], "edges": maps[:, 1:]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("out", "rendered", "real"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--start", help="weights to go on from")
    parser.add_argument("--size", type=int, nargs=2, default=(128, 256))
    parser.add_argument("--reach", type=int, default=64)
    add_budget_options(parser, batch_size=4, lr=5e-3)
    args = parser.parse_args()

    L.seed_everything(args.seed)
    settings = {"lr": args.lr, "max_disparity": args.reach}
    model = StereoRDNet("fast", **settings)
    if args.start:
        model = StereoRDNet.from_pretrained(args.start, **settings)
    fit_for(args, model, batches(args), model.net.features)
    model.credits = [f"Patterns, and photos that were warped into pairs, from {CREDIT}"]
    model.hparams["max_disparity"] = None
    model.save_pretrained(args.out / "model")


if __name__ == "__main__":
    main()
