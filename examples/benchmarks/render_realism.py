"""Times the renderer, and counts the rendered apples that a segmenter of real photos finds.

python examples/benchmarks/render_realism.py
"""

import time

import numpy as np
import torch
from torchvision.ops import box_iou

from orchardvision import AppleMaskRCNN
from orchardvision.geometry.masks import MaskCrop
from orchardvision.synthetic import render

SEEDS = range(1_000_000, 1_000_030)


def main() -> None:
    model = AppleMaskRCNN.from_pretrained()
    seconds, widths, found = [], [], []
    for seed in SEEDS:
        start = time.perf_counter()
        frame = render(seed)
        seconds.append(time.perf_counter() - start)
        chosen = np.flatnonzero(frame.apples.visible_shares >= 0.5)
        boxes = torch.tensor([MaskCrop.from_array(frame.ids == i + 1).box for i in chosen])
        overlaps = box_iou(boxes.view(-1, 4), model.predict(frame.image).boxes)
        found += (overlaps >= 0.5).any(dim=1).tolist()
        apples = frame.apples[chosen]
        widths += (frame.camera.focal * apples.diameters / apples.centres[:, 2]).tolist()
    print(f"median {np.median(seconds):.2f} s a frame")
    for least in (0, 12, 16, 24):
        counted = np.array(found)[np.array(widths) >= least]
        print(f"half visible, {least} px or wider: found {counted.mean():.0%} of {len(counted)}")


if __name__ == "__main__":
    main()
