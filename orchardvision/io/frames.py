"""Photos, folders and videos as one stream of named frames."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import cv2

from orchardvision.io.files import IMAGE_SUFFIXES, PathLike, existing, find_files
from orchardvision.io.images import RGB
from orchardvision.io.rgbd import DEPTH_FOLDER, lies_in

VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".mkv", ".webm", ".m4v")
_MAPS = {"disparity"}
_MAPS_BESIDE_RGB = {"ids", "edges"}


@dataclass(frozen=True)
class Source:
    """A photo or a video, and the relative path, without a suffix, that its outputs get."""

    path: Path
    name: str

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in VIDEO_SUFFIXES

    def frames(self, every: int = 1) -> Iterator[tuple[str, Path | RGB]]:
        """The photo's name and path, or the name and pixels of every nth frame of the video."""
        if not self.is_video:
            yield self.name, self.path
            return
        video = cv2.VideoCapture(str(self.path))
        try:
            for index in count():
                found, pixels = video.read()
                if not found:
                    if index == 0:
                        raise ValueError(f"{self.path}: cannot be read as a video")
                    # Some containers only estimate their length.
                    if index < 0.8 * (stated := video.get(cv2.CAP_PROP_FRAME_COUNT)) - 1:
                        raise ValueError(f"{self.path}: ends after {index} of {stated:.0f} frames")
                    return
                if index % every == 0:
                    yield f"{self.name}/{index:06d}", pixels[..., ::-1].astype("uint8", order="C")
        finally:
            video.release()


def find_sources(inputs: Sequence[PathLike], outputs: Sequence[Path] = ()) -> list[Source]:
    """The files named and those in the folders named, each with a name of its own.

    A folder's depth and label maps, and earlier results in the `outputs` folders, are left out.
    """
    found: list[tuple[Path, str]] = []
    skipped = {folder.resolve() for folder in outputs}
    for given in map(existing, inputs):
        root, paths = given.parent, [given]
        if given.is_dir():
            root = given
            maps = _MAPS | _MAPS_BESIDE_RGB if (root / "rgb").is_dir() else _MAPS
            paths = [
                path
                for path in find_files(root, IMAGE_SUFFIXES + VIDEO_SUFFIXES)
                if maps.isdisjoint(path.relative_to(root).parts)
                and not lies_in(DEPTH_FOLDER, path.relative_to(root))
                and skipped.isdisjoint(path.resolve().parents)
            ]
            if not paths:
                raise ValueError(f"{given}: holds no photos or videos")
        found += [(path, path.relative_to(root).with_suffix("").as_posix()) for path in paths]
    names = unique_names(name for _, name in found)
    return [Source(path, name) for (path, _), name in zip(found, names, strict=True)]


def unique_names(stems: Iterable[str]) -> Iterator[str]:
    """The names, with `-2` and so on after any that a file system would take for an earlier one."""
    taken: set[str] = set()
    for stem in stems:
        name, copies = stem, count(2)
        while name.casefold() in taken:
            name = f"{stem}-{next(copies)}"
        taken.add(name.casefold())
        yield name
