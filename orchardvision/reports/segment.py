"""The folder that `segment` writes."""

from pathlib import Path

from orchardvision.io.files import with_folder, write_json
from orchardvision.models.mask_rcnn import AppleMaskRCNN
from orchardvision.reports.base import Photo, Report, copy_photo, write_table
from orchardvision.results.label_files import CocoLabels, to_labelme


class SegmentReport(Report[Photo]):
    """Overlays, Labelme files beside copies of the photos, one COCO file and the counts."""

    entries = ("labelme", "overlays", "coco.json", "counts.csv")

    def __init__(
        self, model: AppleMaskRCNN, out: Path, overwrite: bool, min_score: float, scale: float
    ) -> None:
        super().__init__(out, overwrite)
        self.model, self.min_score, self.scale = model, min_score, scale
        self.coco = CocoLabels(model.classes)
        self.counts: dict[str, list[int]] = {}

    def add(self, name: str, frame: Photo) -> None:
        fruit = self.model.predict(frame, min_score=self.min_score, scale=self.scale)
        photo = copy_photo(frame, self.out / "labelme" / name)
        file_name = name + photo.suffix
        write_json(photo.with_suffix(".json"), to_labelme(fruit, photo.name))
        fruit.plot().save(with_folder(self.out / "overlays" / f"{name}.jpg"), quality=90)
        self.coco.add(fruit, f"labelme/{file_name}")
        self.counts[file_name] = list(fruit.counts.values())

    def finish(self) -> str:
        if self.counts:
            write_json(self.out / "coco.json", self.coco.content, indent=None)
            rows = ([name, sum(counts), *counts] for name, counts in self.counts.items())
            write_table(self.out / "counts.csv", [["image", "count", *self.model.classes], *rows])
        return f"{sum(map(sum, self.counts.values()))} fruit in {len(self.counts)} image(s)"
