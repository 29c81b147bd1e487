"""Finding colour and depth files that belong together."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from orchardvision.data.formats.faults import STOP, Faults
from orchardvision.geometry.camera import Camera, camera_of
from orchardvision.io.depth import read_depth
from orchardvision.io.errors import InputError, reading
from orchardvision.io.frames import find_photos
from orchardvision.io.images import RGB, image_size, load_image
from orchardvision.io.names import NYU_DEPTH_PREFIX, named_split
from orchardvision.io.rgbd import (
    colour_views,
    find_depth_maps,
    pair_with_depth,
)

NYU_CAMERA = Camera(640, 480, 518.86, 519.47, 325.58, 253.74, depth_scale=0.001)
NYU_SCORED = np.s_[45:471, 41:601]
"""The crop of Eigen et al., outside which NYU's registration leaves no trustworthy depth."""
NYU_FARTHEST_M = 10.0


@dataclass(frozen=True)
class DepthFrame:
    """A photo with its depth file, and its camera if that is known."""

    path: Path
    depth_path: Path
    camera: Camera | None
    depth_scale: float | None
    nyu: bool = False

    @property
    def focal(self) -> float | None:
        """In pixels."""
        return self.camera.focal if self.camera else None

    def load(self) -> tuple[RGB, NDArray[np.float32]]:
        """(H, W, 3) pixels and (H, W) metres, NaN where unknown."""
        image = load_image(self.path)
        depth = read_depth(self.depth_path, self.depth_scale)
        if depth.shape != image.shape[:2]:
            raise InputError(
                f"{self.depth_path}: {depth.shape[1]}x{depth.shape[0]}, but its photo is "
                f"{image.shape[1]}x{image.shape[0]}; align depth to colour when recording"
            )
        if self.nyu:
            scored = np.zeros(depth.shape, bool)
            scored[NYU_SCORED] = depth[NYU_SCORED] < NYU_FARTHEST_M
            depth[~scored] = np.nan
        if np.isnan(depth).all():
            raise InputError(f"{self.depth_path}: no pixel has a depth")
        return image, depth


def camera_of_set(root: Path) -> Camera | None:
    """The one in a folder's `camera.json`, or NYU's."""
    if (root / "camera.json").exists():
        return Camera.from_file(root / "camera.json")
    return NYU_CAMERA if any(root.rglob(f"{NYU_DEPTH_PREFIX}*")) else None


def read_depth_frames(
    root: Path, camera: Camera | None, depth_scale: float | None, faults: Faults = STOP
) -> dict[str, list[DepthFrame]]:
    """The frames of each split, from `rgb/` and `depth/` folders or NYU's file names."""
    photos = colour_views(root, find_photos(root))
    maps = find_depth_maps(root)
    if not (photos and maps):
        raise InputError(
            f"{root}: expected photos in rgb/ and depth maps of the same names in depth/"
        )
    camera = camera or camera_of_set(root)
    if depth_scale is None and camera is not None:
        depth_scale = camera.depth_scale
    splits = defaultdict(list)
    for files in pair_with_depth(root, photos, root, maps):
        with faults.caught():
            if files.problem:
                raise InputError(files.problem)
            [photo], [depth] = files.photos, files.maps
            size = image_size(photo)
            with reading(photo):
                lens = camera_of(photo, size, camera)
            is_nyu = depth.name.startswith(NYU_DEPTH_PREFIX)
            frame = DepthFrame(photo, depth, lens, depth_scale, is_nyu)
            splits[named_split(files.name.parent)].append(frame)
    return dict(splits)
