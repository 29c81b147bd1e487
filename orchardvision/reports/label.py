"""The folder that `label` writes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchardvision.data.annotations import LabelledPhoto
from orchardvision.data.discovery import read_labelled_photos
from orchardvision.io.files import IMAGE_SUFFIXES, PathLike, existing, with_folder, write_json
from orchardvision.io.frames import unique_names
from orchardvision.label import BoxOutliner
from orchardvision.reports.base import Report, copy_photo
from orchardvision.results.label_files import CocoLabels, to_labelme


@dataclass(frozen=True)
class LabelledSource:
    """A labelled photo, and the relative path, without a suffix, that its outputs get."""

    photo: LabelledPhoto
    name: str
    is_video = False

    @property
    def path(self) -> Path:
        return self.photo.path

    def frames(self, every: int = 1) -> Iterator[tuple[str, LabelledPhoto]]:
        """The one frame."""
        yield self.name, self.photo


def find_labelled(inputs: Sequence[PathLike], encoding: str) -> list[LabelledSource]:
    """The photos of some data sets, named so that each split keeps a folder of its own."""
    found = [
        (photo, Path(split, photo.path.stem).as_posix())
        for root in map(existing, inputs)
        for split, photos in read_labelled_photos(root, ["apple"], encoding).items()
        for photo in photos
    ]
    names = unique_names(name for _, name in found)
    return [LabelledSource(photo, name) for (photo, _), name in zip(found, names, strict=True)]


class LabelReport(Report[LabelledPhoto]):
    """Labelme files beside copies of the photos, overlays, and the exact masks as COCO."""

    entries = ("labelme", "overlays", "coco.json")

    def __init__(
        self, outliner: BoxOutliner, classes: list[str], out: Path, overwrite: bool
    ) -> None:
        super().__init__(out, overwrite)
        self.outliner, self.classes, self.coco = outliner, classes, CocoLabels(classes)
        self.outlined = 0

    def add(self, name: str, frame: LabelledPhoto) -> None:
        fruit = self.outliner.outline(frame, self.classes)
        is_file = frame.path.suffix.lower() in IMAGE_SUFFIXES  # else embedded in its labels
        photo = copy_photo(frame.path if is_file else fruit.image, self.out / "labelme" / name)
        write_json(photo.with_suffix(".json"), to_labelme(fruit, photo.name))
        fruit.plot().save(with_folder(self.out / "overlays" / f"{name}.jpg"), quality=90)
        self.coco.add(fruit, f"labelme/{name}{photo.suffix}")
        self.outlined += int(fruit.scores.isfinite().sum())

    def finish(self) -> str:
        if images := len(self.coco.content["images"]):
            write_json(self.out / "coco.json", self.coco.content, indent=None)
        return f"{self.outlined} boxes in {images} image(s) now have model-labelled outlines"
