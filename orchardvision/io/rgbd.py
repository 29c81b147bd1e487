"""Pairing a depth camera's photos with its depth maps."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePath

from orchardvision.io.files import find_files
from orchardvision.io.names import DEPTH_SUFFIXES, frame_of, roles


@dataclass(frozen=True)
class RgbdFiles:
    """The files of one frame, whose `name` is a relative path without a suffix."""

    name: PurePath
    photos: list[Path]
    maps: list[Path]

    @property
    def problem(self) -> str | None:
        """What is wrong, unless there is one photo and one depth map."""
        if not self.maps:
            return f"{self.photos[0]}: has no depth map of the same name"
        if not self.photos:
            return f"{self.maps[0]}: has no photo of the same name"
        for first, *others in (self.photos, self.maps):
            if others:
                return f"{others[0]}: {first.name} is for the same frame; keep one"
        return None


def find_depth_maps(root: Path) -> list[Path]:
    """The files below a folder that are depth maps by their place or their name."""
    files = find_files(root, DEPTH_SUFFIXES)
    return [path for path in files if "depth" in roles(path.relative_to(root))]


def colour_views(root: Path, photos: list[Path]) -> list[Path]:
    """Those that depth is aligned to: the ones in `rgb/` or its like, else all but right views."""
    lefts = [path for path in photos if "right" not in roles(path.relative_to(root))]
    return [path for path in lefts if "photo" in roles(path.relative_to(root))] or lefts


def pair_with_depth(
    root: Path, photos: list[Path], depth_root: Path, maps: list[Path]
) -> list[RgbdFiles]:
    """The photos below one folder and the depth maps below another, by frame."""
    frames: dict[PurePath, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
    for path in photos:
        frames[frame_of(path.relative_to(root))][0].append(path)
    for path in maps:
        frames[frame_of(path.relative_to(depth_root))][1].append(path)
    return [RgbdFiles(name, *files) for name, files in frames.items()]
