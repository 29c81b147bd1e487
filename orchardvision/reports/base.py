"""What the reports share: a guarded folder, copies of photos, and tables."""

import csv
import shutil
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from PIL import Image

from orchardvision.io.files import with_folder
from orchardvision.io.images import RGB

Frame = TypeVar("Frame")
Photo = Path | RGB

_MEASURED = ("depth", "disparity")  # a data set has folders of these names too


class Report(Generic[Frame]):
    """Runs a model on frames, writing each one's results under `out` as they come."""

    entries: ClassVar[tuple[str, ...]]
    """The files and folders that it writes in `out`."""

    def __init__(self, out: Path, overwrite: bool) -> None:
        self.out = out
        self.paths = [out / entry for entry in self.entries]
        for path in self.paths:
            if path.name in _MEASURED and path.exists() and not (out / "pictures").exists():
                raise FileExistsError(f"{path}: looks like measurements; choose another --out")
            if path.exists() and not overwrite:
                raise FileExistsError(f"{path}: exists; choose another --out, or pass --overwrite")

    def add(self, name: str, frame: Frame) -> None:
        """Predicts one frame. `name` is a relative path without a suffix."""
        raise NotImplementedError

    def finish(self) -> str:
        """Writes what covers all frames, and returns a one-line summary."""
        raise NotImplementedError


def copy_photo(frame: Photo, stem: Path) -> Path:
    """Saves a photo as it is, or a video's frame as JPEG."""
    photo = with_folder(f"{stem}{frame.suffix if isinstance(frame, Path) else '.jpg'}")
    if isinstance(frame, Path):
        shutil.copyfile(frame, photo)
    else:
        Image.fromarray(frame).save(photo, quality=95)
    return photo


def write_table(path: Path, rows: list[list[Any]]) -> None:
    """Writes CSV in which text stays text."""
    # With the byte order mark, Excel too reads the names as UTF-8.
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows(map(_as_text, row) for row in rows)


def _as_text(cell: Any) -> Any:
    """A cell that a spreadsheet will not run as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
