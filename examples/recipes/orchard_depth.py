"""Trains the bundled depth models on rendered orchards and on the widths of real apples.

    orchardvision render --out rendered --count 500
    orchardvision label apple-bbch81/images/train --out ripe
    python examples/recipes/orchard_depth.py hrnet rendered ripe/coco.json runs/hrnet
    python examples/recipes/orchard_depth.py sffnet rendered ripe/coco.json runs/sffnet

AppleBBCH81 has no depth and no focal length, but a ripe apple is about 70 mm wide. Whatever focal
length a photo is said to have, each whole apple's width in pixels then gives its depth. The COCO
file holds the makers' boxes as masks, model-labelled with SAM. Run it again to resume.
"""

import argparse
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import kornia.augmentation as K
import lightning as L
import numpy as np
from faster_coco_eval.core import mask as rle
from PIL import Image
from shapes import drawn_shapes
from stages import FixedStatistics, fit_stage
from torch import Tensor, nn

from orchardvision import DepthHRNet, DepthSFFNet
from orchardvision.augment import DepthAugment
from orchardvision.augment.coarse import sense_coarsely, vary_relief
from orchardvision.augment.light import OrchardLight
from orchardvision.data import DepthData
from orchardvision.data.depth_frames import DepthFrame
from orchardvision.io.depth import write_depth
from orchardvision.io.files import read_json
from orchardvision.io.images import load_image
from orchardvision.nets.sffnet import FACTOR

CREDIT = (
    "AppleBBCH81 (CC BY 4.0), photographed in the LatHort orchard, Dobele, Latvia; on Kaggle as "
    "projectlzp201910094/applebbch81. Boxes by the data set's makers; masks model-labelled with "
    "SAM ViT-B."
)
APPLE_WIDTH_M = 0.07
REAL_DISTANCES_M = (0.6, 3.0)
FARTHEST_M = 8.0  # giving up what lies beyond makes a leaf taken for sky a smaller mistake
SHAPES_WEIGHT = 3.0  # they have far fewer edges than foliage
REAL_PHOTOS, REAL_FOCAL_PX, REAL_SIDE_PX = 100, 480.0, 560


@dataclass(frozen=True)
class Stage:
    """One fit, with a warm-up and a cosine decay of its own."""

    steps: int
    lr: float
    batch_size: int
    crop_size: tuple[int, int]
    fixed_statistics: bool = False
    shapes: bool = False


# Distance shows in the scale of a whole crop's texture, which BatchNorm over a small batch partly
# removes. So later stages take larger crops and fix the statistics.
HRNET_STAGES = [
    Stage(750, 8e-4, 6, (160, 224)),
    Stage(2500, 2.5e-4, 2, (224, 288), fixed_statistics=True),
]
SFFNET_STAGES = [
    Stage(700, 2e-3, 8, (192, 224)),
    Stage(1150, 6e-4, 3, (224, 288), fixed_statistics=True, shapes=True),
]
RECIPES = {"hrnet": (DepthHRNet, 320, HRNET_STAGES), "sffnet": (DepthSFFNet, 400, SFFNET_STAGES)}


def is_whole(apple: dict[str, Any], image: dict[str, Any]) -> bool:
    """Whether a mask is a trusted, round and uncut disc."""
    x, y, width, height = apple["bbox"]
    inside = min(x, y, image["width"] - x - width, image["height"] - y - height) > 1
    disc = math.pi / 4 * max(width, height) ** 2
    return inside and apple["score"] > 0.9 and apple["area"] > 0.78 * disc


def real_frames(labels: Path, out: Path) -> list[DepthFrame]:
    """The photos with the most whole apples, each with a depth file that covers only those."""
    coco, whole = read_json(labels), defaultdict(list)
    images = {image["id"]: image for image in coco["images"]}
    for apple in coco["annotations"]:
        if apple["image_id"] in images and is_whole(apple, images[apple["image_id"]]):
            whole[apple["image_id"]].append(apple)
    frames, rng = [], np.random.default_rng(0)
    for key in sorted(whole, key=lambda key: -len(whole[key]))[:REAL_PHOTOS]:
        image, widths = images[key], [np.mean(apple["bbox"][2:]) for apple in whole[key]]
        distance = np.exp(rng.uniform(*np.log(REAL_DISTANCES_M)))
        focal = distance * np.median(widths) / APPLE_WIDTH_M
        depth = np.full((image["height"], image["width"]), np.nan, np.float32)
        for apple, width in zip(whole[key], widths, strict=True):
            centre = focal * APPLE_WIDTH_M / width
            depth[rle.decode(apple["segmentation"]) > 0] = centre - APPLE_WIDTH_M / 3  # the skin
        photo = load_image(labels.parent / image["file_name"])
        frame = DepthFrame(out / f"{key}.png", out / f"{key}-depth.png", REAL_FOCAL_PX, 0.001)
        write_depth(frame.depth_path, repeated(depth, focal, cv2.INTER_NEAREST_EXACT))
        Image.fromarray(repeated(photo, focal, cv2.INTER_AREA)).save(frame.path)
        frames.append(frame)
    return frames


def repeated(tile: np.ndarray, focal: float, interpolation: int) -> np.ndarray:
    """A tile at `REAL_FOCAL_PX`, side by side with itself until it fills a crop."""
    size = [round(side * REAL_FOCAL_PX / focal) for side in tile.shape[1::-1]]
    resized = cv2.resize(tile, size, interpolation=interpolation)
    missing = [(0, max(REAL_SIDE_PX - side, 0)) for side in resized.shape[:2]]
    return np.pad(resized, [*missing, (0, 0)][: resized.ndim], mode="wrap")


class Weather(nn.Module):
    """Flips, and the light and colour casts that the renderer lacks."""

    def __init__(self) -> None:
        super().__init__()
        self.flip = DepthAugment(jitter=0, degrees=0)
        self.light = nn.Sequential(OrchardLight(), K.RandomRGBShift(0.05, 0.04, 0.06, p=0.5))

    def forward(self, images: Tensor, depth: Tensor) -> tuple[Tensor, Tensor]:
        images, depth = self.flip(images, depth)
        return self.light(images), depth.clamp(max=FARTHEST_M)


class MixedData(DepthData):
    """A rendered folder, with more frames to train on."""

    def __init__(self, rendered: Path, extra: list[DepthFrame], stage: Stage) -> None:
        super().__init__(
            rendered,
            val_share=0,
            batch_size=stage.batch_size,
            crop_size=stage.crop_size,
            crops_per_photo=1,
            zoom=1.3,
            augment=Weather(),
        )
        self.extra = extra

    def setup(self, stage: str | None = None) -> None:
        super().setup(stage)
        self.train = self.train + self.extra


class WithShapes(DepthSFFNet):
    """SFFNet also upsamples drawn shapes, which the base network never sees."""

    def losses(self, images: Tensor, target: Tensor, factor: Tensor) -> dict[str, Tensor]:
        drawn, truth = drawn_shapes(images[..., :128, :160])
        varied, powers = vary_relief(truth)
        upsampled = self.net.restore(drawn, sense_coarsely(varied, FACTOR)) ** (1 / powers)
        shapes = SHAPES_WEIGHT * self.upsampled_loss(upsampled, truth)
        return super().losses(images, target, factor) | {"shapes": shapes}


class FrozenStem(L.Callback):
    """Keeps HRNet's costly first layers as ImageNet left them."""

    def on_train_start(self, trainer: L.Trainer, model: Any) -> None:
        if isinstance(model, DepthHRNet):
            net = model.net.encoder
            for early in (net.conv1, net.bn1, net.conv2, net.bn2, net.layer1[0]):
                early.requires_grad_(False).eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=RECIPES)
    parser.add_argument("rendered", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    family, focal_px, stages = RECIPES[args.model]
    real = real_frames(args.labels, args.out / "real")

    for index, stage in enumerate(stages):
        out = args.out / f"stage{index + 1}"
        if (out / "model").exists():
            continue
        L.seed_everything(index)
        if index == 0:
            model = family(focal_px=focal_px, loss="relative", lr=stage.lr)
        else:
            earlier = args.out / f"stage{index}" / "model"
            model = (WithShapes if stage.shapes else family).from_pretrained(earlier, lr=stage.lr)
        callbacks = [FrozenStem(), *[FixedStatistics()] * stage.fixed_statistics]
        data = MixedData(args.rendered, real, stage)
        fit_stage(model, data, out, stage.steps, callbacks, gradient_clip_val=2.0)
        model.credits = [CREDIT]
        model.save_pretrained(out / "model")


if __name__ == "__main__":
    main()
