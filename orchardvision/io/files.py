"""Finding users' files, reading their text, and writing whole ones."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from orchardvision.io.errors import InputError
from orchardvision.io.names import is_earlier_result

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 500_000_000


def existing(path: PathLike) -> Path:
    """The path with `~` expanded, or FileNotFoundError."""
    resolved = Path(path).expanduser()
    if not resolved.exists():
        raise FileNotFoundError(f"{path}: no such file or folder")
    return resolved


def find_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The files below a folder with one of the suffixes, in any case, sorted.

    Hidden ones are left out, and so are the results that commands put in `runs/` by default.
    """
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [
            name
            for name in folders
            if not (name.startswith(".") or is_earlier_result(Path(parent, name)))
        ]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.suffix.lower() in suffixes)


def read_text(path: Path, encoding: str = "utf-8-sig") -> str:
    """A text file's content."""
    if (size := path.stat().st_size) > MAX_TEXT_BYTES:
        raise InputError(f"{path}: has {size / 1e6:.0f} MB; the limit for a text file is 500 MB")
    try:
        return path.read_text(encoding=encoding)
    except LookupError as error:
        raise InputError(f"{path}: {error}") from error
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path}: not {error.encoding} text; save it as UTF-8, or give an encoding such as gbk"
        ) from error


def read_json(path: Path, encoding: str = "utf-8-sig") -> Any:
    """A JSON file's content."""
    try:
        return json.loads(read_text(path, encoding).removeprefix("\ufeff"))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON ({error})") from error


def write_json(path: Path, content: Any, indent: int | None = 2) -> None:
    """Writes UTF-8 JSON, creating the folder."""
    text = json.dumps(content, indent=indent, ensure_ascii=False, allow_nan=False)
    with_folder(path).write_text(text + "\n", encoding="utf-8")


def with_folder(path: PathLike) -> Path:
    """The path, once the folder it lies in exists."""
    target = Path(path).expanduser()
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


@contextmanager
def new_folder(path: PathLike) -> Iterator[Path]:
    """A scratch folder whose content moves to `path`, new or empty, if the block succeeds."""
    target = Path(path).expanduser().absolute()
    if target.exists() and any(target.iterdir()):
        raise FileExistsError(f"{path}: is not empty; choose another folder")
    with tempfile.TemporaryDirectory(dir=with_folder(target).parent, prefix=".saving-") as scratch:
        yield Path(scratch)
        target.mkdir(exist_ok=True)
        for entry in list(Path(scratch).iterdir()):
            shutil.move(entry, target)


def natural_order(path: Path) -> list[str]:
    """A key that sorts `9.png` before `10.png`."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` in one step, once all of it is on the disk."""
    scratch = with_folder(path).with_name(f".{path.name}.saving")
    with scratch.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
    scratch.replace(path)
