"""The folder that `segment` writes."""

from pathlib import Path

from orchardvision.io.files import with_folder, write_json
from orchardvision.io.tables import Table
from orchardvision.predictors import MaskPredictor
from orchardvision.reports.base import Photo, Report, copy_photo
from orchardvision.results.label_files import CocoLabels, to_labelme


class SegmentReport(Report[Photo]):
    """Overlays, Labelme files beside copies of the photos, one COCO file and the counts."""

    entries = ("labelme", "overlays", "coco.json", "counts.csv")

    def __init__(
        self, model: MaskPredictor, out: Path, overwrite: bool, min_score: float, scale: float
    ) -> None:
        super().__init__(out, overwrite)
        self.model, self.min_score, self.scale = model, min_score, scale
        self.coco = CocoLabels(model.classes)
        self.counts = Table(out / "counts.csv", ["image", "count", *model.classes])

    def add(self, name: str, frame: Photo) -> None:
        fruit = self.model.predict(frame, min_score=self.min_score, scale=self.scale)
        photo = copy_photo(frame, self.out / "labelme" / name)
        file_name = name + photo.suffix
        write_json(photo.with_suffix(".json"), to_labelme(fruit, photo.name))
        fruit.plot().save(with_folder(self.out / "overlays" / f"{name}.jpg"), quality=90)
        self.coco.add(fruit, f"labelme/{file_name}")
        self.counts.add([[file_name, len(fruit), *fruit.counts.values()]])

    def finish(self) -> str:
        content = self.coco.content
        if content["images"]:
            write_json(self.out / "coco.json", content, indent=None)
        return f"{len(content['annotations'])} fruit in {len(content['images'])} image(s)"
