"""Frames together with their right views or their depth files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from orchardvision.io.depth import DEPTH_SUFFIXES
from orchardvision.io.files import PathLike, existing, find_files, natural_order
from orchardvision.io.frames import Source, find_sources, unique_names
from orchardvision.io.images import RGB
from orchardvision.io.pairs import find_pairs, without_side

_KIND = re.compile(r"\b(rgb|color|depth)[_-]|[_-](rgb|color|depth)$", re.IGNORECASE)


@dataclass(frozen=True)
class Capture:
    """One frame of the file at `path`, with its right view or its depth file, if it has one."""

    path: Path
    image: Path | RGB
    right: Path | RGB | None = None
    depth: Path | None = None


@dataclass(frozen=True)
class CaptureSource:
    """A photo or video with its right view, or with a depth file for each frame, or alone."""

    left: Source
    right: Source | None = None
    depths: tuple[Path, ...] | None = None

    @property
    def path(self) -> Path:
        return self.left.path

    @property
    def is_video(self) -> bool:
        return self.left.is_video

    def frames(self, every: int = 1) -> Iterator[tuple[str, Capture]]:
        """The name and capture of every nth frame."""
        if self.right is None and self.depths is None:
            yield from ((name, Capture(self.path, x)) for name, x in self.left.frames(every))
            return
        if self.depths == ():
            raise ValueError(f"{self.path}: has no depth map of the same name")
        other = self.right.path if self.right else "its depth maps"
        partners: Iterable[dict[str, Any]] = (
            ({"right": view} for _, view in self.right.frames(every))
            if self.right
            else ({"depth": path} for path in (self.depths or ())[::every])
        )
        for ours, partner in zip_longest(self.left.frames(every), partners):
            if ours is None or partner is None:
                raise ValueError(f"{self.path}: differs in length from {other}")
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
        return _with_depth(find_sources(inputs, outputs), existing(depth or ""))
    captures = []
    for given in map(existing, inputs):
        inside = {path.name.lower(): path for path in given.glob("*") if path.is_dir()}
        photos = next((inside[name] for name in ("rgb", "color", "left") if name in inside), given)
        if "depth" in inside:
            captures += _with_depth(find_sources([photos], outputs), inside["depth"])
        elif "right" in inside:
            captures += find_pair_sources([given])
        else:
            captures += map(CaptureSource, find_sources([given], outputs))
    names = unique_names(capture.left.name for capture in captures)
    return [
        replace(capture, left=replace(capture.left, name=name))
        for capture, name in zip(captures, names, strict=True)
    ]


def _with_depth(sources: list[Source], depth: Path) -> list[CaptureSource]:
    if depth.is_file() and len(sources) > 1:
        raise ValueError(f"{depth}: one depth map cannot serve {len(sources)} photos")
    files = [depth] if depth.is_file() else find_files(depth, DEPTH_SUFFIXES)
    if len(sources) == 1 and (sources[0].is_video or depth.is_file()):
        return [CaptureSource(sources[0], depths=tuple(sorted(files, key=natural_order)))]
    named: dict[str, tuple[Path, ...]] = {}
    for path in files:
        name = _KIND.sub("", path.relative_to(depth).with_suffix("").as_posix())
        if named.setdefault(name, (path,)) != (path,):
            raise ValueError(f"{path}: {named[name][0].name} is for the same frame; keep one")
    return [CaptureSource(each, depths=named.get(_KIND.sub("", each.name), ())) for each in sources]


def find_pair_sources(inputs: Sequence[PathLike]) -> list[CaptureSource]:
    """The pairs in one folder of a known layout, or of a left and a right file or folder."""
    given = [existing(path) for path in inputs]
    if len(given) == 1 and given[0].is_dir():
        found = [(f.name, f.views()) for f in find_pairs(given[0], labels=False)]
        if found:
            return [CaptureSource(Source(a, name), Source(b, name)) for name, (a, b) in found]
    if len(given) != 2 or given[0].is_dir() != given[1].is_dir():
        raise ValueError(
            f"{inputs[0]}: give two files, two folders, or one folder with left/ and right/"
        )
    lefts, rights = (
        {without_side(source.name): source for source in find_sources([path])} for path in given
    )
    if not given[0].is_dir():
        return list(map(CaptureSource, lefts.values(), rights.values()))
    if alone := sorted(lefts.keys() ^ rights.keys()):
        raise ValueError(f"{(lefts | rights)[alone[0]].path}: the other folder has no such name")
    return [CaptureSource(lefts[name], rights[name]) for name in lefts]
