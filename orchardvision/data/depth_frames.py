"""Finding colour and depth files that belong together."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PurePath

import numpy as np
from numpy.typing import NDArray

from orchardvision.data.faults import STOP, Faults
from orchardvision.data.splits import named_split
from orchardvision.geometry.camera import Camera
from orchardvision.io.depth import DEPTH_SUFFIXES, read_depth
from orchardvision.io.exif import exif_focal
from orchardvision.io.files import IMAGE_SUFFIXES, find_files, reading
from orchardvision.io.images import RGB, image_size, load_image
from orchardvision.io.rgbd import DEPTH_FOLDER, PHOTO_FOLDER, frame_of, lies_in

NYU_CAMERA = Camera(640, 480, 518.86, 519.47, 325.58, 253.74, depth_scale=0.001)
NYU_SCORED = np.s_[45:471, 41:601]
"""The crop of Eigen et al., outside which NYU's registration leaves no trustworthy depth."""
NYU_FARTHEST_M = 10.0


@dataclass(frozen=True)
class DepthFrame:
    """A photo and its depth file. `focal` is in pixels, or None if unknown."""

    path: Path
    depth_path: Path
    focal: float | None
    depth_scale: float | None
    nyu: bool = False

    def load(self) -> tuple[RGB, NDArray[np.float32]]:
        """(H, W, 3) pixels and (H, W) metres, NaN where unknown."""
        image, depth = load_image(self.path), read_depth(self.depth_path, self.depth_scale)
        if depth.shape != image.shape[:2]:
            raise ValueError(
                f"{self.depth_path}: {depth.shape[1]}x{depth.shape[0]}, but its photo is "
                f"{image.shape[1]}x{image.shape[0]}; align depth to colour when recording"
            )
        if self.nyu:
            scored = np.zeros(depth.shape, bool)
            scored[NYU_SCORED] = depth[NYU_SCORED] < NYU_FARTHEST_M
            depth[~scored] = np.nan
        if np.isnan(depth).all():
            raise ValueError(f"{self.depth_path}: no pixel has a depth")
        return image, depth


def has_depth(root: Path) -> bool:
    """Whether a folder holds depth maps by their place or their names."""
    return any(
        path.name.startswith("sync_depth_") or lies_in(DEPTH_FOLDER, path.relative_to(root))
        for path in find_files(root, DEPTH_SUFFIXES)
    )


def read_depth_frames(
    root: Path, camera: Camera | None, depth_scale: float | None, faults: Faults = STOP
) -> dict[str, list[DepthFrame]]:
    """The frames of each split, from `rgb/` and `depth/` folders or NYU's file names."""
    files = find_files(root, IMAGE_SUFFIXES + DEPTH_SUFFIXES)
    nyu = any(path.name.startswith("sync_depth_") for path in files)
    photos = _by_frame(root, files, IMAGE_SUFFIXES, PHOTO_FOLDER, "rgb_" * nyu, faults)
    depths = _by_frame(root, files, DEPTH_SUFFIXES, DEPTH_FOLDER, "sync_depth_" * nyu, faults)
    if not photos:
        raise ValueError(
            f"{root}: expected photos in rgb/ and depth maps of the same names in depth/"
        )
    for these, others, kind in ((photos, depths, "depth map"), (depths, photos, "photo")):
        for frame in (alone := sorted(these.keys() - others.keys())):
            faults.add(f"{these[frame]}: has no {kind} ({len(alone)} in all have none)")
    if camera is None and (root / "camera.json").exists():
        camera = Camera.from_file(root / "camera.json")
    camera = camera or (NYU_CAMERA if nyu else None)
    if depth_scale is None and camera is not None:
        depth_scale = camera.depth_scale
    splits = defaultdict(list)
    for frame in filter(depths.__contains__, photos):
        with faults.caught():
            photo = photos[frame]
            if camera is not None:
                size = image_size(photo)
                with reading(photo):
                    camera.check_size(*size)
            focal = camera.focal if camera else exif_focal(photo)
            splits[named_split(frame.parent)].append(
                DepthFrame(photo, depths[frame], focal, depth_scale, nyu)
            )
    return dict(splits)


def _by_frame(
    root: Path,
    files: list[Path],
    suffixes: Collection[str],
    folder: re.Pattern[str],
    prefix: str,
    faults: Faults,
) -> dict[PurePath, Path]:
    """The files marked by a name prefix or else a folder, keyed by their path without the mark."""
    found: dict[PurePath, Path] = {}
    for path in files:
        relative = path.relative_to(root)
        marked = path.name.startswith(prefix) if prefix else lies_in(folder, relative)
        if marked and path.suffix.lower() in suffixes:
            frame = frame_of(relative)
            if found.setdefault(frame, path) != path:
                faults.add(f"{path}: {found[frame].name} is for the same frame; keep one")
    return found
