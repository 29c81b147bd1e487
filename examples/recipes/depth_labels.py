"""Labels real orchard photos with a teacher's depth, as a folder that `DepthData` reads.

    python examples/recipes/depth_labels.py lathort runs/teacher/model labelled --skip scored.txt

`lathort` holds the five sets that `lathort.py` names. Each photo is joined again from its tiles,
and views are cut from it at several scales. Whatever the real lens was, a view is taken to be at
the teacher's focal length: a smaller scale then stands for a greater distance. These depths are
model-labelled. Run it again to resume.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from lathort import find_tiles, join_tiles
from PIL import Image
from stages import add_machine_options
from tqdm import tqdm

from orchardvision import Camera, DepthSFFNet
from orchardvision.io.files import with_folder

CAMERA = Camera.from_file(Path(__file__).with_name("depth_camera.json"))
SCALES = (0.24, 1.1)


def random_view(rng: np.random.Generator, photo: np.ndarray) -> np.ndarray:
    height, width = photo.shape[:2]
    smallest = max(SCALES[0], CAMERA.height / height, CAMERA.width / width)
    scale = np.exp(rng.uniform(np.log(smallest), np.log(SCALES[1])))
    rows, columns = int(CAMERA.height / scale), int(CAMERA.width / scale)
    top, left = rng.integers((height - rows + 1, width - columns + 1))
    cut = photo[top : top + rows, left : left + columns]
    return cv2.resize(cut, (CAMERA.width, CAMERA.height), interpolation=cv2.INTER_AREA)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("lathort", "teacher", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--skip", type=Path, nargs="*", default=[], help="lists of scoring photos")
    parser.add_argument("--views", type=int, default=3, help="per photo")
    add_machine_options(parser)
    args = parser.parse_args()
    precision = "bf16" if args.bf16 else "fp32"
    teacher = DepthSFFNet.from_pretrained(args.teacher, device=args.device, precision=precision)

    for number, (name, tiles) in enumerate(tqdm(find_tiles(args.lathort, args.skip).items())):
        if (args.out / "depth" / f"{name}-{args.views - 1}.png").exists():
            continue
        photo = join_tiles(tiles)
        rng = np.random.default_rng(number)
        for index in range(args.views):
            view = random_view(rng, photo)
            path = with_folder(args.out / "rgb" / f"{name}-{index}.jpg")
            Image.fromarray(view).save(path, quality=92)
            teacher.predict(view, camera=CAMERA).save(args.out / "depth" / f"{name}-{index}.png")


if __name__ == "__main__":
    main()
