"""Counts the rendered apples that a segmenter of real photos finds, beside real ones as small.

    python examples/benchmarks/render_realism.py fuji-sfm/val.json

The real photos are shrunk to a quarter and to an eighth. Apples count if at least half visible,
which for real ones means that the mask fills half of a disc as wide as its box.
"""

import argparse
import time
from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np
import torch
from torchvision.ops import box_iou

from orchardvision import AppleMaskRCNN
from orchardvision.data import InstanceData
from orchardvision.geometry.masks import MaskCrop
from orchardvision.synthetic import render

SEEDS = range(1_000_000, 1_000_020)
WIDTHS_PX = (0, 8, 12, 16, 24, 10_000)

Photo = tuple[np.ndarray, torch.Tensor]
"""Pixels, and the (N, 4) boxes of the apples that count."""


def rendered() -> Iterator[Photo]:
    for seed in SEEDS:
        frame = render(seed)
        chosen = np.flatnonzero(frame.apples.visible_shares >= 0.5)
        boxes = [MaskCrop.from_array(frame.ids == index + 1).box for index in chosen]
        yield frame.image, torch.tensor(boxes).view(-1, 4)


def shrunken(labels: str) -> Iterator[Photo]:
    data = InstanceData(labels)
    data.setup()
    for photo in data.test:
        masks = [apple.mask for apple in photo.annotations if apple.has_outline]
        boxes = [m.box for m in masks if m.area >= np.pi / 8 * max(m.pixels.shape) ** 2]
        for share in (1 / 4, 1 / 8):
            pixels = cv2.resize(photo.load(), None, None, share, share, cv2.INTER_AREA)
            yield pixels, share * torch.tensor(boxes).view(-1, 4)


def report(model: AppleMaskRCNN, photos: list[Photo], scale: float) -> str:
    overlaps = [
        box_iou(boxes, torch.from_numpy(model.predict(pixels, scale=scale).boxes))
        for pixels, boxes in photos
    ]
    found = torch.cat([(overlap >= 0.5).any(dim=1) for overlap in overlaps]).numpy()
    widths = torch.cat([(boxes[:, 2:] - boxes[:, :2]).amax(dim=1) for _, boxes in photos]).numpy()
    counts, hits = (np.histogram(chosen, WIDTHS_PX)[0] for chosen in (widths, widths[found]))
    rows = zip(pairwise(WIDTHS_PX), hits, counts, strict=True)
    by_width = ", ".join(f"{low}-{high} px {hit / n:.0%} of {n}" for (low, high), hit, n in rows)
    return f"{by_width}; all {found.mean():.0%} of {len(found)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels")
    real = list(shrunken(parser.parse_args().labels))
    start = time.perf_counter()
    frames = list(rendered())
    print(f"{(time.perf_counter() - start) / len(frames):.2f} s a frame")
    model = AppleMaskRCNN.from_pretrained()
    for scale in (1, 3):
        for name, photos in (("rendered", frames), ("real", real)):
            print(f"{name}, scale {scale}: {report(model, photos, scale)}")


if __name__ == "__main__":
    main()
