"""Finding the files of stereo pairs, in the layouts that data sets come in."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from orchardvision.io.depth import DEPTH_SUFFIXES
from orchardvision.io.files import IMAGE_SUFFIXES, find_files

LAYOUTS = "left/, right/ and disparity/ with the same file names, Scene Flow, KITTI or Middlebury"

_FILES = {  # Middlebury 2014, then 2006
    **{"im0.png": "left", "im1.png": "right", "disp0.pfm": "disparity", "disp0gt.pfm": "disparity"},
    **{"view1.png": "left", "view5.png": "right", "disp1.png": "disparity"},
}
_FOLDERS = {  # the first that a path has decides: Scene Flow has disparity/left/
    **{"disparity": "disparity", "disp_occ_0": "disparity", "ids": "ids", "object_index": "ids"},
    **{"left": "left", "rgb": "left", "image_2": "left", "right": "right", "image_3": "right"},
}
_VIEWS = ("left", "right")
_SIDE = re.compile(
    r"\b(left|right|disparity|disp)([_-]|(?=\d))|[_-](left|right|disparity|disp)$", re.I
)
_RENDER_PASS = re.compile(r"\w+_(clean|final)pass(_webp)?", re.IGNORECASE)


@dataclass(frozen=True)
class PairFiles:
    """The files that share a `name`, which is a relative path without a suffix."""

    name: str
    left: Path | None = None
    right: Path | None = None
    disparity: Path | None = None
    ids: Path | None = None

    def views(self) -> tuple[Path, Path]:
        """Left and right, or an error that says which is missing."""
        if self.left is None or self.right is None:
            found = self.left or self.right or self.disparity or self.ids
            raise ValueError(f"{found}: has no {'right' if self.left else 'left'} view")
        return self.left, self.right


def find_pairs(root: Path, labels: bool = True) -> list[PairFiles]:
    """The views below a folder, by pair, and with `labels` their disparity and id maps."""
    found: dict[str, dict[str, Path]] = defaultdict(dict)
    files = [path.relative_to(root) for path in find_files(root, IMAGE_SUFFIXES + DEPTH_SUFFIXES)]
    # Beside left/, rgb/ is a depth camera's third lens.
    skipped = {"rgb"} if any("left" in _folders(path) for path in files) else set()
    for path in files:
        name, role = _place(path)
        if role is None or not (labels or role in _VIEWS) or skipped & {*_folders(path)}:
            continue
        # Of Scene Flow's two passes, the final one sorts last and is kept.
        if role in found[name] and not any(map(_RENDER_PASS.fullmatch, path.parts)):
            raise ValueError(f"{root / path}: {found[name][role]} is for the same pair; keep one")
        found[name][role] = root / path
    return [PairFiles(name, **files) for name, files in sorted(found.items())]


def without_side(name: str) -> str:
    """The name that `left_01`, `01-right` and `disparity_01` share."""
    return _SIDE.sub("", name)


def _folders(path: Path) -> list[str]:
    return [name.lower() for name in path.parent.parts]


def _place(path: Path) -> tuple[str, str | None]:
    """A file's pair, and its role in it."""
    folders = _folders(path)
    role = next((role for name, role in _FOLDERS.items() if name in folders), None)
    if role is None:
        return (path.parent.as_posix() if folders else "pair"), _FILES.get(path.name.lower())
    if path.suffix.lower() not in (IMAGE_SUFFIXES if role in _VIEWS else DEPTH_SUFFIXES):
        return "", None
    if "right" in folders:
        role = "right" if role in _VIEWS else None
    rest = [
        name
        for name in path.parent.parts
        if name.lower() not in _FOLDERS and not _RENDER_PASS.fullmatch(name)
    ]
    return Path(*rest, without_side(path.stem)).as_posix(), role
