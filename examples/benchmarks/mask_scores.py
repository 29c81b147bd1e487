"""Scores a segmenter on labelled photos, beside a colour threshold.

python examples/benchmarks/mask_scores.py fuji-sfm/val.json [--weights runs/fuji/model]
"""

import argparse
from typing import Any

import cv2
import numpy as np
import torch

from orchardvision import AppleMaskRCNN
from orchardvision.data import InstanceData
from orchardvision.geometry.masks import MaskCrop
from orchardvision.io.images import RGB
from orchardvision.metrics import MaskMAP


def red_regions(image: RGB) -> dict[str, Any]:
    """The trivial baseline: each red region is an apple, the larger the surer."""
    red = (cv2.cvtColor(image, cv2.COLOR_RGB2LAB)[..., 1] > 128 + 6).astype(np.uint8)
    opened = cv2.morphologyEx(red, cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    count, ids = cv2.connectedComponents(opened)
    masks = [MaskCrop.from_array(ids == number) for number in range(1, count)]
    return {
        "boxes": torch.tensor([mask.box for mask in masks]).view(-1, 4),
        "scores": torch.tensor([mask.area / (mask.area + 500) for mask in masks]),
        "labels": torch.zeros(len(masks)),
        "masks": masks,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--weights")
    args = parser.parse_args()

    model, data = AppleMaskRCNN.from_pretrained(args.weights), InstanceData(args.data)
    data.setup()
    ours, baseline = MaskMAP(), MaskMAP()
    for photo, (_, truths) in zip(data.test, data.test_dataloader(), strict=True):
        image = photo.load()
        ours.update([model.predict(image, min_score=0.05)], truths)
        baseline.update([red_regions(image)], truths)
    for name, metric in (("model", ours), ("red regions", baseline)):
        print(name, {key: round(float(score), 3) for key, score in metric.compute().items()})


if __name__ == "__main__":
    main()
