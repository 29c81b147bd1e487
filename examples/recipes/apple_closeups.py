"""Renders close-ups of single apples, as a COCO keypoints folder that `KeypointData` reads.

    python examples/recipes/apple_closeups.py apple-bbch/images/train closeups --orchards 500

The photos lend backgrounds. Each orchard gets a folder of its own, and finished ones are skipped,
so several processes can share the work by `--seed`.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy.ndimage import find_objects
from tqdm import tqdm

from orchardvision.io.files import find_files, with_folder, write_json
from orchardvision.io.images import load_image
from orchardvision.io.names import IMAGE_SUFFIXES
from orchardvision.synthetic import Frame, render_closeups

PER_ORCHARD = 60


def annotation(frame: Frame, index: int) -> dict[str, Any]:
    (rows, columns), apple = find_objects(frame.ids)[index], frame.apples[index]
    points = frame.camera.project(np.array([apple.stems, apple.calyxes])) + 0.5
    return {
        "category_id": 1,
        "bbox": [columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start],
        "keypoints": np.c_[points, [1, 1]].ravel().tolist(),
        "stem_m": apple.stems.tolist(),
        "calyx_m": apple.calyxes.tolist(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--orchards", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    backdrops = [load_image(path) for path in find_files(args.photos, IMAGE_SUFFIXES)[::4]]

    for seed in tqdm(range(args.seed, args.seed + args.orchards), unit="orchard"):
        labels, images, annotations = args.out / f"{seed:06d}" / "apples.json", [], []
        if labels.exists():
            continue
        for key, (frame, index) in enumerate(render_closeups(seed, PER_ORCHARD, backdrops), 1):
            path = with_folder(labels.with_name(f"{key:02d}.png"))
            Image.fromarray(frame.image).save(path, compress_level=1)
            images.append({"id": key, "file_name": path.name})
            annotations.append({"id": key, "image_id": key} | annotation(frame, index))
        apple = {"id": 1, "name": "apple", "keypoints": ["stem", "calyx"]}
        write_json(labels, {"categories": [apple], "images": images, "annotations": annotations})


if __name__ == "__main__":
    main()
