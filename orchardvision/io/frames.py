"""Photos, folders and videos as one stream of named frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, zip_longest
from pathlib import Path

import cv2

from orchardvision.io.files import IMAGE_SUFFIXES, PathLike, existing, find_files
from orchardvision.io.images import RGB
from orchardvision.io.pairs import find_pairs, without_side

VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".mkv", ".webm", ".m4v")
_MAPS = {"depth", "disparity"}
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
                    return
                if index % every == 0:
                    yield f"{self.name}/{index:06d}", pixels[..., ::-1].astype("uint8", order="C")
        finally:
            video.release()


@dataclass(frozen=True)
class PairSource:
    """Two photos or two videos. Outputs get the left one's name."""

    left: Source
    right: Source

    @property
    def path(self) -> Path:
        return self.left.path

    @property
    def is_video(self) -> bool:
        return self.left.is_video

    def frames(self, every: int = 1) -> Iterator[tuple[str, tuple[Path | RGB, Path | RGB]]]:
        """The name and both views of every nth frame."""
        for ours, theirs in zip_longest(self.left.frames(every), self.right.frames(every)):
            if ours is None or theirs is None:
                raise ValueError(f"{self.path}: differs in length from {self.right.path}")
            yield ours[0], (ours[1], theirs[1])


def find_pair_sources(inputs: Sequence[PathLike]) -> list[PairSource]:
    """The pairs in one folder of a known layout, or of a left and a right file or folder."""
    given = [existing(path) for path in inputs]
    if len(given) == 1 and given[0].is_dir():
        found = [(f.name, f.views()) for f in find_pairs(given[0], labels=False)]
        if found:
            return [PairSource(*(Source(view, name) for view in views)) for name, views in found]
    if len(given) != 2 or given[0].is_dir() != given[1].is_dir():
        raise ValueError(
            f"{inputs[0]}: give two files, two folders, or one folder with left/ and right/"
        )
    lefts, rights = (
        {without_side(source.name): source for source in find_sources([path])} for path in given
    )
    if not given[0].is_dir():
        return [PairSource(*lefts.values(), *rights.values())]
    if alone := sorted(lefts.keys() ^ rights.keys()):
        raise ValueError(f"{(lefts | rights)[alone[0]].path}: the other folder has no such name")
    return [PairSource(lefts[name], rights[name]) for name in lefts]


def find_sources(inputs: Sequence[PathLike], outputs: Sequence[Path] = ()) -> list[Source]:
    """The files named and those in the folders named, each with a name of its own.

    A folder's depth and label maps, and earlier results in the `outputs` folders, are left out.
    """
    sources: list[Source] = []
    taken: set[str] = set()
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
                and skipped.isdisjoint(path.resolve().parents)
            ]
            if not paths:
                raise ValueError(f"{given}: holds no photos or videos")
        for path in paths:
            name = stem = path.relative_to(root).with_suffix("").as_posix()
            copies = count(2)
            while name.casefold() in taken:
                name = f"{stem}-{next(copies)}"
            taken.add(name.casefold())
            sources.append(Source(path, name))
    return sources
