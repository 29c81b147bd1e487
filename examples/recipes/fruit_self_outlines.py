"""Outlines the LatHort tiles with the bundled segmenter, where a CPU is too slow for SAM.

    python examples/recipes/fruit_self_outlines.py lathort outlined --skip scored.txt \\
        --known apple-bbch/train.json --bf16

It writes what `fruit_outlines.py` does. A makers' box takes its mask from `--known`, a COCO file of
some tiles, or else from the find that fits it. Other finds are ignored in training, as they may be
fruit on the trees behind. Run it again to resume.
"""

import argparse
import random
from pathlib import Path
from typing import Any

import numpy as np
from coco_files import read_all
from fruit_outlines import TILES_PER_FILE, entry
from lathort import TILE, add_tile_options, find_tiles, makers_boxes
from stages import add_machine_options, precision_of
from tqdm import tqdm

from orchardvision import AppleMaskRCNN, Instances
from orchardvision.geometry.boxes import box_iou
from orchardvision.geometry.masks import MaskCrop
from orchardvision.io.coco import CocoFile, coco_annotation

SAME_FRUIT_IOU = 0.45
DOUBTFUL_SCORE = 0.2
LARGEST_OVERLOOKED_PX = 45
"""The makers missed few fruit that are wider, so only a sure find of that size is ignored."""
SURE_SCORE = 0.6


def annotations(tile: Path, found: Instances, known: list[MaskCrop] | None) -> list[dict[str, Any]]:
    crop, boxes = tile.parts[-4], makers_boxes(tile)
    overlaps = np.pad(box_iou(boxes, found.boxes), ((0, 0), (0, 1)))
    fruit = []
    for box, row in zip(boxes.tolist(), overlaps, strict=True):
        if row.max() < SAME_FRUIT_IOU or crop.startswith("Cherry"):
            fruit.append(coco_annotation(box))
        else:
            fruit.append(entry(box, found.crops[row.argmax()], 1, crop.startswith("Apple")))
    if known:
        fruit = [entry(list(mask.box), mask, 1, is_apple=True) for mask in known]

    is_small = (found.boxes[:, 2:] - found.boxes[:, :2]).max(axis=1) < LARGEST_OVERLOOKED_PX
    is_unlabelled = overlaps[:, :-1].max(axis=0, initial=0) < SAME_FRUIT_IOU
    doubtful = found.boxes[is_unlabelled & (is_small | (found.scores > SURE_SCORE))]
    return fruit + [coco_annotation(box, crowd=True) for box in doubtful.tolist()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_tile_options(parser)
    parser.add_argument("out", type=Path)
    parser.add_argument("--known", type=Path, nargs="*", default=[])
    parser.add_argument("--most", type=int, help="of the other tiles, from each set")
    add_machine_options(parser)
    args = parser.parse_args()

    known = {
        photo.path.name: [each.mask for each in photo.annotations if each.mask and each.mask.area]
        for photo in read_all(args.known, 0)
    }
    photos = find_tiles(args.lathort.absolute(), args.skip).values()
    every = [tile for photo in photos for tile in photo.values()]
    random.Random(0).shuffle(every)
    tiles = [tile for tile in every if tile.name in known]
    for crop in sorted({tile.parts[-4] for tile in every}):
        tiles += [x for x in every if x.parts[-4] == crop and x.name not in known][: args.most]

    model = AppleMaskRCNN.from_pretrained(device=args.device, precision=precision_of(args))
    for start in tqdm(range(0, len(tiles), TILES_PER_FILE)):
        if (file := args.out / f"{start:05d}.json").exists():
            continue
        coco = CocoFile(["apple"])
        for tile in tiles[start : start + TILES_PER_FILE]:
            found = model.predict(tile, min_score=DOUBTFUL_SCORE)
            fruit = annotations(tile, found, known.get(tile.name))
            coco.add(fruit, file_name=str(tile), width=TILE, height=TILE)
        coco.save(file, "Boxes by LatHort's makers; masks model-labelled")


if __name__ == "__main__":
    main()
