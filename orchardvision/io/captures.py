"""Frames together with their right views or their depth files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path, PurePath
from typing import Any

from orchardvision.io.depth import DEPTH_SUFFIXES
from orchardvision.io.files import PathLike, existing, find_files, natural_order
from orchardvision.io.frames import Source, find_sources, unique_names
from orchardvision.io.images import RGB
from orchardvision.io.pairs import find_pairs, without_side
from orchardvision.io.rgbd import DEPTH_FOLDER, PHOTO_FOLDER, frame_of, lies_in


@dataclass(frozen=True)
class Capture:
    """One frame of the file at `path`, with its right view or its depth file, if it has one."""

    path: Path
    image: Path | RGB
    right: Path | RGB | None = None
    depth: Path | None = None


@dataclass(frozen=True)
class CaptureSource:
    """A photo or video with its right view, or with a depth file for each frame, or alone.

    One that `lacks` its partner fails only when it is read, so that the others still are.
    """

    left: Source
    right: Source | None = None
    depths: tuple[Path, ...] = ()
    lacks: str = ""

    @property
    def path(self) -> Path:
        return self.left.path

    @property
    def is_video(self) -> bool:
        return self.left.is_video

    def frames(self, every: int = 1) -> Iterator[tuple[str, Capture]]:
        """The name and capture of every nth frame."""
        if self.lacks:
            raise ValueError(f"{self.path}: has no {self.lacks} of the same name")
        if self.right is None and not self.depths:
            yield from ((name, Capture(self.path, x)) for name, x in self.left.frames(every))
            return
        # Counted first, since one missing file would shift all the later ones.
        if self.depths and (count := sum(1 for _ in self.left.frames())) != len(self.depths):
            raise ValueError(f"{self.path}: has {count} frames but {len(self.depths)} depth maps")
        partners: Iterable[dict[str, Any]] = (
            ({"right": view} for _, view in self.right.frames(every))
            if self.right
            else ({"depth": path} for path in self.depths[::every])
        )
        for ours, partner in zip_longest(self.left.frames(every), partners):
            if ours is None or partner is None:
                raise ValueError(f"{self.path}: differs in length from its right view")
            yield ours[0], Capture(self.path, ours[1], **partner)


def find_captures(
    inputs: Sequence[PathLike],
    depth: PathLike | None,
    right: PathLike | None,
    outputs: Sequence[Path] = (),
) -> list[CaptureSource]:
    """The frames to locate fruit in. A folder's own `depth/`, or else its `right/`, is used."""
    if depth or right:
        if len(inputs) > 1:
            raise ValueError("--depth and --right go with one photo, folder or video")
        if right:
            return find_pair_sources([inputs[0], right])
        given, maps = existing(inputs[0]), existing(depth or "")
        files = [maps] if maps.is_file() else find_files(maps, DEPTH_SUFFIXES)
        return _with_depth(given, find_sources([given], outputs), maps, files)
    captures = [each for given in inputs for each in _found_in(existing(given), outputs)]
    names = unique_names(capture.left.name for capture in captures)
    return [
        replace(capture, left=replace(capture.left, name=name))
        for capture, name in zip(captures, names, strict=True)
    ]


def _found_in(root: Path, outputs: Sequence[Path]) -> list[CaptureSource]:
    sources = find_sources([root], outputs)
    files = find_files(root, DEPTH_SUFFIXES)
    if files := [path for path in files if lies_in(DEPTH_FOLDER, path.relative_to(root))]:
        return _with_depth(root, sources, root, files)
    if any("right" in source.name.lower().split("/")[:-1] for source in sources):
        return find_pair_sources([root])
    return list(map(CaptureSource, sources))


def _with_depth(
    root: Path, sources: list[Source], maps: Path, files: list[Path]
) -> list[CaptureSource]:
    # Beside rgb/, other pictures are not what the depth is aligned to.
    photos = [each for each in sources if lies_in(PHOTO_FOLDER, PurePath(each.name))]
    photos = photos or [each for each in sources if "right" not in PurePath(each.name).parent.parts]
    if maps.is_file() and len(photos) > 1:
        raise ValueError(f"{maps}: one depth map cannot serve {len(photos)} photos")
    if files and len(photos) == 1 and (photos[0].is_video or maps.is_file()):
        return [CaptureSource(photos[0], depths=tuple(sorted(files, key=natural_order)))]
    named: dict[PurePath, Path] = {}
    for path in files:
        if (other := named.setdefault(frame_of(path.relative_to(maps)), path)) != path:
            raise ValueError(f"{path}: {other.name} is for the same frame; keep one")
    captures = []
    for photo in photos:
        frame = frame_of(photo.path.relative_to(root if root.is_dir() else root.parent))
        photo = replace(photo, name=frame.with_name(PurePath(photo.name).name).as_posix())
        partner: dict[str, Any] = (
            {"depths": (named[frame],)} if frame in named else {"lacks": "depth map"}
        )
        captures.append(CaptureSource(photo, **partner))
    return captures


def _pair(name: str, left: Path | None, right: Path | None) -> CaptureSource:
    if left and right:
        return CaptureSource(Source(left, name), Source(right, name))
    return CaptureSource(Source(left or right or Path(), name), lacks="other view")


def find_pair_sources(inputs: Sequence[PathLike]) -> list[CaptureSource]:
    """The pairs in one folder of a known layout, or of a left and a right file or folder."""
    given = [existing(path) for path in inputs]
    if len(given) == 1 and (found := find_pairs(given[0], labels=False)):
        return [_pair(each.name, each.left, each.right) for each in found]
    if len(given) != 2 or given[0].is_dir() != given[1].is_dir():
        raise ValueError(
            f"{inputs[0]}: give two files, two folders, or one folder with left/ and right/"
        )
    lefts, rights = (
        {without_side(source.name): source for source in find_sources([path])} for path in given
    )
    if not given[0].is_dir():
        return list(map(CaptureSource, lefts.values(), rights.values()))
    paths = [{key: source.path for key, source in side.items()} for side in (lefts, rights)]
    return [
        _pair(x.name, paths[0].get(key), paths[1].get(key)) for key, x in (rights | lefts).items()
    ]
