"""Cuts sharp, whole leaves out of the LatHort tiles with SAM 2.1, as RGBA pictures.

    python examples/recipes/leaf_cutouts.py outlined leaves --tiles 220

`outlined` is what `fruit_outlines.py` wrote.
"""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from coco_files import read_all
from PIL import Image
from stages import add_machine_options
from tqdm import tqdm

from orchardvision.data.formats.annotations import LabelledPhoto
from orchardvision.data.outlining import BoxOutliner
from orchardvision.geometry.masks import MaskCrop
from orchardvision.io.images import RGB

POINTS_PER_TILE = 24
MIN_SAM_IOU = 0.85
SIDES_PX = (50, 300)


def masks_at(sam: BoxOutliner, image: RGB, points: np.ndarray) -> Iterator[MaskCrop]:
    """What SAM is sure of at (N, 2) xy points, each thing once."""
    inputs = sam.processor(image, input_points=[points[:, None].tolist()], return_tensors="pt")
    outputs = sam.model(**inputs.to(sam.model.device))
    scores = outputs.iou_scores.flatten().float().cpu()
    logits = outputs.pred_masks.flatten(0, 2).float().cpu().numpy()
    for index in scores.argsort(descending=True)[: (scores > MIN_SAM_IOU).sum()]:
        yield MaskCrop.from_array(cv2.resize(logits[index], image.shape[1::-1]) > 0)


def is_leaf(mask: MaskCrop, image: RGB, off_limits: np.ndarray) -> bool:
    x0, y0, x1, y1 = mask.box
    if not SIDES_PX[0] <= max(mask.pixels.shape) <= SIDES_PX[1]:
        return False
    hull = cv2.convexHull(cv2.findNonZero(mask.pixels.astype(np.uint8)))
    is_whole = mask.area > 0.88 * cv2.contourArea(hull)
    red, green, blue = image[y0:y1, x0:x1][mask.pixels].mean(axis=0)
    return is_whole and green > max(red, blue) and not off_limits[y0:y1, x0:x1][mask.pixels].any()


def leaves_of(sam: BoxOutliner, tile: LabelledPhoto) -> Iterator[np.ndarray]:
    image = tile.load()
    off_limits = np.ones(tile.size, bool)
    off_limits[2:-2, 2:-2] = False
    for fruit in tile.annotations:
        x0, y0, x1, y1 = map(round, fruit.box)
        off_limits[y0:y1, x0:x1] = True
    inland = cv2.distanceTransform((~off_limits).astype(np.uint8), cv2.DIST_L2, 3) > 20
    rows, columns = np.nonzero(inland & (image.argmax(axis=2) == 1))
    if len(rows) < POINTS_PER_TILE:
        return
    points = np.random.default_rng(0).choice(np.c_[columns, rows], POINTS_PER_TILE)
    for mask in masks_at(sam, image, points):
        if is_leaf(mask, image, off_limits):
            x0, y0, x1, y1 = mask.box
            off_limits[y0:y1, x0:x1] |= cv2.erode(mask.pixels.astype(np.uint8), np.ones((7, 7))) > 0
            yield np.dstack([image[y0:y1, x0:x1], 255 * mask.pixels.astype(np.uint8)])


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("outlined", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--tiles", type=int, default=220)
    add_machine_options(parser)
    args = parser.parse_args()

    sam = BoxOutliner(device=args.device)
    args.out.mkdir(parents=True, exist_ok=True)
    tiles = read_all(sorted(args.outlined.glob("*.json")), 0)
    for tile in tqdm(random.Random(0).sample(tiles, args.tiles)):
        with torch.autocast(args.device, torch.bfloat16, enabled=args.bf16):
            for index, leaf in enumerate(leaves_of(sam, tile)):
                name = f"{tile.path.parts[-4]}_{tile.path.stem}_{index}.png"
                Image.fromarray(leaf).save(args.out / name)


if __name__ == "__main__":
    main()
