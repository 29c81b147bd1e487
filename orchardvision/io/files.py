"""Finding users' files, and naming the one that went wrong."""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PathLike = str | os.PathLike[str]

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")


def existing(path: PathLike) -> Path:
    """The path with `~` expanded, or FileNotFoundError."""
    resolved = Path(path).expanduser()
    if not resolved.exists():
        raise FileNotFoundError(f"{path}: no such file or folder")
    return resolved


def find_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The files below a folder with one of the suffixes, in any case, sorted. Not hidden ones."""
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.suffix.lower() in suffixes)


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Reports malformed content met inside the block as a ValueError that names the file."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{path}: the field {error} is missing") from error
    except (ValueError, TypeError, IndexError, AttributeError, EOFError) as error:
        raise ValueError(f"{path}: {error}") from error


def read_text(path: Path, encoding: str = "utf-8-sig") -> str:
    """A text file's content."""
    try:
        return path.read_text(encoding=encoding)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: not {error.encoding} text; save it as UTF-8") from error


def read_json(path: Path, encoding: str = "utf-8-sig") -> Any:
    """A JSON file's content."""
    try:
        return json.loads(read_text(path, encoding))
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}: not valid JSON ({error})") from error


def write_json(path: Path, content: Any, indent: int | None = 2) -> None:
    """Writes UTF-8 JSON, creating the folder."""
    text = json.dumps(content, indent=indent, ensure_ascii=False, allow_nan=False)
    with_folder(path).write_text(text + "\n", encoding="utf-8")


def with_folder(path: PathLike) -> Path:
    """The path, once the folder it lies in exists."""
    target = Path(path).expanduser()
    target.parent.mkdir(parents=True, exist_ok=True)
    return target
