"""Trains the bundled segmenter on the LatHort sets, rendered orchards and pictures without fruit.

    cd examples/recipes
    gpu="--device cuda --bf16"
    python fruit_candidates.py lathort candidates --skip scored.txt $gpu
    python fruit_boxes.py lathort candidates boxes.json --skip scored.txt $gpu
    python fruit_outlines.py lathort boxes.json outlined $gpu
    python leaf_cutouts.py outlined leaves --tiles 220 $gpu
    python apple_masks.py runs/masks outlined rendered no-fruit leaves --minutes 16 $gpu

`orchard_depth.py` says how to render the frames, and the weights' card lists the pictures without
fruit. On a CPU, go on from the bundled weights with `--start`, `--batch-size 12 --workers 0
--lr 3e-4` and some hours; `fruit_self_outlines.py` then replaces the first three steps.
Run it again to resume.
"""

import argparse
import random
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import lightning as L
import numpy as np
import torch
from coco_files import read_all
from decoys import with_balls, without_fruit
from lathort import CREDIT
from leaf_cover import LeafCover
from stages import add_budget_options, fit_for
from torch import Tensor
from torch.utils.data import DataLoader, RandomSampler

from orchardvision import AppleMaskRCNN
from orchardvision.augment import InstanceAugment
from orchardvision.augment.light import FruitLight
from orchardvision.data.formats.annotations import LabelledPhoto
from orchardvision.data.instance_crops import InstanceCrops
from orchardvision.nets.mask_rcnn import Target

SHARES = {
    "AppleBBCH76": 0.33,
    "AppleBBCH81": 0.25,
    "Pear": 0.07,
    "Cherry": 0.15,
    "rendered": 0.14,
    "no fruit": 0.06,
}
NO_FRUIT_CREDIT = (
    "Pictures without fruit (CC BY 4.0): Michael Lynch, mtlynch.io; the DreamBooth data set, by "
    "Nataniel Ruiz, Yuanzhen Li, Varun Jampani and Yael Pritch; rubyrizz, on Roboflow Universe."
)
CROP_PX = 320
BATCHES_AT_ONCE = 4
"""Kornia waits for the GPU many times per call, however many images it gets."""


def is_near(frame: LabelledPhoto) -> bool:
    """Whether its typical fruit, if it has any, is more than a speck."""
    sides = [fruit.side for fruit in frame.annotations if not fruit.crowd]
    return not sides or np.median(sides) >= 12


def mixture(args: argparse.Namespace) -> list[LabelledPhoto]:
    """Photos of each kind, repeated to their `SHARES`."""
    kinds = {
        "rendered": list(filter(is_near, read_all(args.rendered.glob("*/apples.json"), 7))),
        "no fruit": without_fruit(args.no_fruit),
    }
    tiles = read_all(args.outlined.glob("*.json"), 0)
    for name in SHARES.keys() - kinds.keys():
        kinds[name] = [with_balls(t) for t in tiles if t.path.parts[-4].startswith(name)]
    return list(chain(*(draw(kinds[name], share) for name, share in SHARES.items())))


def draw(photos: list[LabelledPhoto], share: float) -> list[LabelledPhoto]:
    """Favours those with many fruit. Many tiles are nearly all sky."""
    counts = [sum(not fruit.crowd for fruit in photo.annotations) for photo in photos]
    return random.choices(photos, np.sqrt(np.clip(counts, 1, 25)), k=int(1e5 * share))


def pack(samples: list[tuple[Tensor, Target]]) -> dict[str, Any]:
    """A batch in few bytes and few tensors. Passing it on is what limits a loader on a GPU."""
    images, targets = zip(*samples, strict=True)
    packed = {name: torch.cat([each[name] for each in targets]) for name in targets[0]}
    packed["masks"] = torch.from_numpy(np.packbits(packed["masks"], axis=-1))
    counts = {name: [len(each[name]) for each in targets] for name in packed}
    pixels = torch.stack([(255 * image).round().byte() for image in images])
    return {"images": pixels, "targets": packed, "counts": counts}


def unpack_targets(batch: dict[str, Any], device: str) -> list[dict[str, Tensor]]:
    packed = {name: each.to(device, non_blocking=True) for name, each in batch["targets"].items()}
    shifts = torch.arange(7, -1, -1, dtype=torch.uint8, device=device)
    packed["masks"] = (packed["masks"][..., None] >> shifts & 1).flatten(2).bool()
    columns = [each.split(batch["counts"][name]) for name, each in packed.items()]
    return [dict(zip(packed, row, strict=True)) for row in zip(*columns, strict=True)]


def batches(crops: InstanceCrops, args: argparse.Namespace) -> Iterator[Any]:
    loader = DataLoader(
        crops,
        args.batch_size,
        sampler=RandomSampler(crops, replacement=True, num_samples=10**9),
        num_workers=args.workers,
        collate_fn=pack,
        pin_memory=args.device == "cuda",
    )
    light, flip = FruitLight(), InstanceAugment(light=False)
    at_once = BATCHES_AT_ONCE if args.device == "cuda" else 1
    for some in zip(*[iter(loader)] * at_once, strict=False):
        pixels = torch.cat([batch["images"].to(args.device, non_blocking=True) for batch in some])
        for images, batch in zip(light(pixels / 255).split(args.batch_size), some, strict=True):
            yield flip(images, unpack_targets(batch, args.device))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("out", "outlined", "rendered", "no_fruit", "leaves"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--start", help="weights to go on from (default: ImageNet's encoder)")
    parser.add_argument("--workers", type=int, default=13)
    add_budget_options(parser, batch_size=40, lr=2e-3)
    args = parser.parse_args()

    L.seed_everything(args.seed)
    model = AppleMaskRCNN(lr=args.lr)
    if args.start:
        model = AppleMaskRCNN.from_pretrained(args.start, lr=args.lr)
    painting = {"mosaic": 0.35, "occlusion": 0.4, "copies": 0.1, "camera_faults": True}
    painting["occluder"] = LeafCover(args.leaves)
    crops = InstanceCrops(
        mixture(args), ["apple"], 1, CROP_PX, transform=None, fruit_px=model.fruit_px, **painting
    )
    fit_for(args, model, batches(crops, args), model.net.pyramid)
    model.credits = [f"{CREDIT} Their masks and some boxes are model-labelled.", NO_FRUIT_CREDIT]
    model.save_pretrained(args.out / "model")


if __name__ == "__main__":
    main()
