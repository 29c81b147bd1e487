"""What the reports share: a guarded folder, copies of photos, and finding the camera."""

import shutil
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from PIL import Image

from orchardvision.io.files import with_folder
from orchardvision.io.images import RGB

Frame = TypeVar("Frame")
Photo = Path | RGB

_CAMERA_FILES = ("camera.json", "calib.txt")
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


def camera_beside(path: Path) -> Path | None:
    """A camera file that lies with a photo or video, or with its folder."""
    files = (folder / name for folder in path.absolute().parents[:2] for name in _CAMERA_FILES)
    return next(filter(Path.is_file, files), None)
