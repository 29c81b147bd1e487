"""Photos, folders and videos as one stream of named frames."""

import os
import re
import struct
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, count, zip_longest
from pathlib import Path, PurePath
from typing import Any, BinaryIO, Generic, TypeVar

import cv2

from orchardvision.io.errors import InputError
from orchardvision.io.files import PathLike, existing, find_files, natural_order, one_path_each
from orchardvision.io.images import RGB, is_picture
from orchardvision.io.names import (
    ANY_DEPTH_SUFFIXES,
    IMAGE_SUFFIXES,
    UNREAD_IMAGE_SUFFIXES,
    UNREAD_VIDEO_SUFFIXES,
    VIDEO_SUFFIXES,
    frame_key,
    place_of,
    roles,
    stream_in_name,
)
from orchardvision.io.unnamed_depth import unnamed_depth_maps

_UNREAD_SUFFIXES = UNREAD_IMAGE_SUFFIXES + UNREAD_VIDEO_SUFFIXES
_INPUT_SUFFIXES = IMAGE_SUFFIXES + VIDEO_SUFFIXES + ANY_DEPTH_SUFFIXES + _UNREAD_SUFFIXES
_MAX_NAMED = 10  # files of one folder and kind, in a summary
_MAX_STEM_BYTES = 240  # of the 255 that file systems allow, which leaves room for `-2.json`

FrameT = TypeVar("FrameT")
_SourceT = TypeVar("_SourceT", bound="FrameSource[Any]")


@dataclass(frozen=True)
class Capture:
    """One frame of the file at `path`, with its right view or its depth file, if it has one.

    Attributes:
        time_s: By a video's own clock. A photo has none.
    """

    path: Path
    image: Path | RGB
    right: Path | RGB | None = None
    depth: Path | None = None
    time_s: float | None = None

    @property
    def is_photo(self) -> bool:
        """Whether its file is a photo, and not a video or labels that hold one."""
        return self.path.suffix.lower() in IMAGE_SUFFIXES


@dataclass(frozen=True)
class FrameSource(ABC, Generic[FrameT]):
    """Anything that gives named frames.

    Attributes:
        name: The relative path, without a suffix, that its outputs get.
    """

    path: Path
    name: str

    @property
    def is_video(self) -> bool:
        """Whether it holds many frames, whose outputs get a folder of its name."""
        return True

    @property
    def files(self) -> list[Path]:
        """All that it reads."""
        return [self.path]

    @abstractmethod
    def frames(self, every: int = 1) -> Iterator[tuple[str, FrameT]]:
        """Every nth frame, with its name."""

    def frame_name(self, index: int) -> str:
        """The relative path, without a suffix, that one frame's outputs get."""
        return f"{self.name}/{index:06d}" if self.is_video else self.name

    @contextmanager
    def guarded(self, name: str, on_error: Callable[[Exception], Any] | None) -> Iterator[None]:
        """Makes the block's bad input name this file and frame, and passes it on or raises it.

        Args:
            name: A frame's, or this source's own.
            on_error: What takes the error, in place of raising it.
        """
        try:
            yield
        except (InputError, FileNotFoundError, PermissionError) as error:
            frame = "" if name == self.name else f", frame {PurePath(name).name}"
            is_named = re.search(rf"(?<!\w){re.escape(str(self.path))}[:,']", str(error))
            named = error if is_named else InputError(f"{self.path}{frame}: {error}")
            if on_error is None:
                raise named from error.__cause__
            on_error(named)


@dataclass(frozen=True)
class Source(FrameSource[Capture]):
    """A photo or a video, alone or with its right view or a depth file for each frame.

    Attributes:
        problem: Such as a missing partner. It fails only when it is read, so that the others are.
    """

    right: Path | None = None
    depths: tuple[Path, ...] = ()
    problem: str | None = None

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in VIDEO_SUFFIXES

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.path, self.right, *self.depths) if path]

    def frames(self, every: int = 1) -> Iterator[tuple[str, Capture]]:
        if self.problem:
            raise InputError(self.problem)
        # Counted first, since one missing file would shift all the later ones.
        if self.depths and (length := sum(1 for _ in _images(self.path))) != len(self.depths):
            raise InputError(f"{self.path}: has {length} frames but {len(self.depths)} depth maps")
        rights = (image for image, _ in _images(self.right)) if self.right else ()
        for index, (left, right) in enumerate(zip_longest(_images(self.path), rights)):
            if left is None or (self.right and right is None):
                raise InputError(f"{self.path}: differs in length from its right view")
            if index % every == 0:
                image, time_s = left
                depth = self.depths[index] if self.depths else None
                yield self.frame_name(index), Capture(self.path, image, right, depth, time_s)


def _images(path: Path) -> Iterator[tuple[Any, float | None]]:
    """A photo's path, or the pixels of each frame of a video with its time in seconds."""
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        yield path, None
        return
    video = cv2.VideoCapture(str(path))
    try:
        length = 0
        while (pixels := video.read()[1]) is not None:
            length += 1
            yield cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), video.get(cv2.CAP_PROP_POS_MSEC) / 1000
        if length == 0:
            raise InputError(f"{path}: cannot be read as a video")
        stated = video.get(cv2.CAP_PROP_FRAME_COUNT)
        if seconds := _playing_time(path):  # trimming an MP4 hides frames, which it still counts
            stated = min(stated, seconds * video.get(cv2.CAP_PROP_FPS))
        if length < 0.8 * stated - 1:  # some containers only estimate their length
            raise InputError(f"{path}: ends after {length} of {stated:.0f} frames")
    finally:
        video.release()


def _playing_time(path: Path) -> float | None:
    """The seconds in an MP4 or QuickTime file's movie header, which OpenCV does not report."""
    with path.open("rb") as file:
        if not (_enter_box(file, b"moov") and _enter_box(file, b"mvhd")):
            return None
        header = file.read(32).ljust(32, b"\0")
    ticks_per_second, ticks = struct.unpack_from(">20xIQ" if header[0] else ">12xII", header)
    return ticks / ticks_per_second if ticks_per_second else None


def _enter_box(file: BinaryIO, name: bytes) -> bool:
    """Moves to the content of the next box of that name, if there is one."""
    end = os.fstat(file.fileno()).st_size
    while (start := file.tell()) + 16 <= end:
        size, found = struct.unpack(">I4s", file.read(8))
        if size == 1:
            [size] = struct.unpack(">Q", file.read(8))
        if found == name:
            return True
        if size < 8:
            break
        file.seek(min(start + size, end))
    return False


def is_named_depth(path: Path) -> bool:
    """Whether a file is a depth map by its name, and not the preview that tools name alike."""
    is_named = path.suffix.lower() in ANY_DEPTH_SUFFIXES and stream_in_name(path) == "depth"
    return is_named and path.is_file() and not is_picture(path)


def find_photos(root: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """A file itself, or a folder's files less its maps and earlier results, in natural order."""
    if not root.is_dir():
        return [root]
    maps = {"depth", "disparity", "preview"}
    if (root / "rgb").is_dir():
        maps |= {"ids", "edges"}
    files = sorted(find_files(root, suffixes), key=natural_order)
    photos = [path for path in files if maps.isdisjoint(roles(path.relative_to(root)))]
    unnamed = unnamed_depth_maps(photos)
    photos = [path for path in photos if path not in unnamed]
    named_depth = {path for path in photos if stream_in_name(path) == "depth"}
    if not named_depth:
        return photos

    def frame(path: Path) -> tuple[PurePath, tuple[str, ...]]:
        return place_of(path.relative_to(root)), frame_key(path.stem)

    def is_photo(path: Path) -> bool:
        """`7_depth.jpg` is a preview beside `7.jpg`, but `depth_of_field.jpg` is a photo."""
        return frame(path) not in frames and not is_named_depth(path)

    frames = {frame(path) for path in photos if path not in named_depth}
    return [path for path in photos if path not in named_depth or is_photo(path)]


def sources_in(given: Path) -> list[Source]:
    """A file itself, or every photo and video below a folder."""
    root = given if given.is_dir() else given.parent
    paths = find_photos(given, IMAGE_SUFFIXES + VIDEO_SUFFIXES)
    if not paths:
        causes = [f"{given}: holds no photos or videos", *left_out([given], [])]
        raise InputError("; ".join(causes))
    return [Source(path, path.relative_to(root).with_suffix("").as_posix()) for path in paths]


def find_sources(inputs: Sequence[PathLike]) -> list[Source]:
    """The files named and those in the folders named, once each and with a name of its own."""
    given = [existing(path) for path in inputs]
    photos = [path for path in given if not is_named_depth(path)] or given  # as `*.png` gives both
    return with_unique_names(once_each(source for path in photos for source in sources_in(path)))


def once_each(sources: Iterable[Source]) -> list[Source]:
    """One source for each file, however often it was named or linked to."""
    by_path: dict[Path, Source] = {}
    for source in sources:
        by_path.setdefault(source.path, source)
    paired = {path for path, source in by_path.items() if source.depths or source.right}
    kept = one_path_each(by_path, paired)
    return [source for path, source in by_path.items() if path in kept]


def left_out(inputs: Iterable[PathLike], used: Iterable[Path]) -> list[str]:
    """Lines that name each photo, video and map among the inputs that is not `used`."""
    taken = {os.path.abspath(path) for path in used}
    files = set()
    for given in map(existing, inputs):
        files.update(find_files(given, _INPUT_SUFFIXES) if given.is_dir() else [given])
    files = {path for path in files if path.suffix.lower() in _INPUT_SUFFIXES}
    groups: dict[tuple[Path, bool], list[str]] = {}
    for path in sorted(files, key=natural_order):
        if os.path.abspath(path) not in taken:
            is_unread = path.suffix.lower() in _UNREAD_SUFFIXES
            groups.setdefault((path.parent, is_unread), []).append(path.name)
    lines = []
    for (folder, is_unread), names in groups.items():
        more = f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
        fix = " (convert to JPEG, PNG or MP4)" if is_unread else ""
        lines.append(f"not used in {folder}: {', '.join(names[:_MAX_NAMED])}{more}{fix}")
    return lines


def with_unique_names(sources: Iterable[_SourceT]) -> list[_SourceT]:
    """With names that a file system can hold and tell apart: shortened, or with `-2` and so on."""
    sources = list(sources)
    # A video's frames get a folder of its name, which must not be a folder of photos too.
    folders = {_folded(x.as_posix()) for each in sources for x in PurePath(each.name).parents}
    named: dict[str, _SourceT] = {}
    for source in sources:
        short = _shortened(source.name)
        names = chain([short], (f"{short}-{number}" for number in count(2)))
        taken = folders if source.is_video else set()
        name = next(x for x in names if _folded(x) not in named and _folded(x) not in taken)
        named[_folded(name)] = replace(source, name=name)
    return list(named.values())


def _shortened(name: str) -> str:
    while len(os.fsencode(PurePath(name).name)) > _MAX_STEM_BYTES:
        name = name[:-1]
    return name


def _folded(name: str) -> str:
    """What is left of a name where neither case nor the encoding of accents counts."""
    return unicodedata.normalize("NFC", name).casefold()
