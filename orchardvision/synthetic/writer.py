"""Rendered frames as a folder that the DataModules read."""

import glob
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy.ndimage import find_objects

from orchardvision.geometry.masks import MaskCrop
from orchardvision.io.depth import write_depth
from orchardvision.io.files import PathLike, with_folder, write_json
from orchardvision.io.pfm import write_pfm
from orchardvision.synthetic.frame import Frame

MIN_VISIBLE_SHARE = 0.1
MIN_AREA_PX = 20
"""An apple that shows less of either is a crowd region, which is neither learned nor scored."""
_SEEN_SLACK_M = 0.012


def write_frames(folder: PathLike, frames: Iterable[tuple[str, Frame]]) -> int:
    """Writes named frames of one camera into a new or empty folder. Returns their number."""
    root = Path(folder).expanduser()
    if root.exists() and any(root.iterdir()):
        raise FileExistsError(f"{root}: is not empty; choose another folder")
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    camera = None
    try:
        for name, frame in frames:
            if camera is None:
                camera = frame.camera
                replace(camera, depth_scale=0.001).save(root / "camera.json")
            if frame.camera != camera:
                raise ValueError(f"{name}: the frames of one folder must share a camera")
            try:
                _write_maps(root, name, frame)
            except BaseException:  # half a frame would make the whole folder unreadable
                for part in root.glob(f"*/{glob.escape(name)}.p[nf][gm]"):
                    part.unlink()
                raise
            image = {"id": len(images) + 1, "file_name": f"rgb/{name}.png"}
            for entry in _annotations(frame):
                annotations.append({"id": len(annotations) + 1, "image_id": image["id"], **entry})
            images.append(image | {"width": camera.width, "height": camera.height})
    finally:  # an interrupted run still leaves a usable set
        if images:
            apple = {"id": 1, "name": "apple", "keypoints": ["stem", "calyx"], "skeleton": [[1, 2]]}
            coco = {"categories": [apple], "images": images, "annotations": annotations}
            write_json(root / "apples.json", coco, indent=None)
    return len(images)


def _write_maps(root: Path, name: str, frame: Frame) -> None:
    pictures: dict[str, np.ndarray] = {
        "rgb": frame.image,
        "ids": frame.ids.astype(np.uint16),
        "edges": frame.edges,
    }
    write_depth(root / "depth" / f"{name}.png", frame.depth.astype(np.float32))
    if frame.right is not None:
        pictures["right"] = frame.right
        write_pfm(with_folder(root / "disparity" / f"{name}.pfm"), frame.disparity)
    for kind, pixels in pictures.items():
        Image.fromarray(pixels).save(with_folder(root / kind / f"{name}.png"), compress_level=1)


def _annotations(frame: Frame) -> Iterable[dict[str, Any]]:
    for index, (rows, columns) in enumerate(find_objects(frame.ids)):
        apple = frame.apples[index]
        mask = MaskCrop(columns.start, rows.start, frame.ids[rows, columns] == index + 1)
        yield {
            "category_id": 1,
            "bbox": [mask.x, mask.y, *mask.pixels.shape[::-1]],
            "area": mask.area,
            "segmentation": mask.to_rle(*frame.ids.shape),
            "iscrowd": int(apple.visible_shares < MIN_VISIBLE_SHARE or mask.area < MIN_AREA_PX),
            "keypoints": [*_keypoint(frame, apple.stems), *_keypoint(frame, apple.calyxes)],
            "num_keypoints": 2,
            "visible_share": round(float(apple.visible_shares), 3),
            "diameter_m": round(float(apple.diameters), 5),
            "center_m": apple.centres.round(5).tolist(),
            "stem_m": apple.stems.round(5).tolist(),
            "calyx_m": apple.calyxes.round(5).tolist(),
        }


def _keypoint(frame: Frame, point: np.ndarray) -> list[float]:
    """COCO's x, y and 2 if seen or 1 if hidden, with the first pixel's centre at 0.5."""
    x, y = (frame.camera.project(point) + 0.5).tolist()
    inside = 0 <= x < frame.camera.width and 0 <= y < frame.camera.height
    seen = inside and frame.depth[int(y), int(x)] > point[2] - _SEEN_SLACK_M
    return [round(x, 2), round(y, 2), 2 if seen else 1]
