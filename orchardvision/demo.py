"""The bundled models at work on the bundled sample, a rendered tree that they never saw."""

import shutil
from pathlib import Path

from PIL import Image

from orchardvision.models.depth_hrnet import DepthHRNet
from orchardvision.models.mask_rcnn import AppleMaskRCNN

SAMPLE = Path(__file__).parent / "sample"
"""`tree.jpg`, its true `depth.png` and their `camera.json`. Rendered from seed 2,000,004."""


def run_demo(out: Path) -> str:
    """Writes `demo.jpg` and a copy of the sample into a new or empty folder. Returns a summary."""
    if out.exists() and any(out.iterdir()):
        raise FileExistsError(f"{out}: is not empty; choose another folder")
    apples = AppleMaskRCNN.from_pretrained().predict(SAMPLE / "tree.jpg")
    depth = DepthHRNet.from_pretrained().predict(SAMPLE / "tree.jpg", camera=SAMPLE / "camera.json")

    left, right = apples.plot(), depth.plot()
    picture = Image.new("RGB", (left.width + right.width, left.height))
    picture.paste(left)
    picture.paste(right, (left.width, 0))
    out.mkdir(parents=True, exist_ok=True)
    picture.save(out / "demo.jpg", quality=90)
    for file in SAMPLE.iterdir():
        shutil.copyfile(file, out / file.name)

    distances = [float(depth.meters[mask].median()) for mask in apples.masks if mask.any()]
    return f"{len(apples)} apples, {min(distances):.1f} to {max(distances):.1f} m away"
