"""The folder that `direction` writes."""

from pathlib import Path

import torch

from orchardvision.io.files import with_folder, write_json
from orchardvision.io.images import load_image
from orchardvision.io.tables import Table
from orchardvision.predictors import AxisPredictor, MaskPredictor
from orchardvision.reports.base import Photo, Report, copy_photo
from orchardvision.results.label_files import axes_to_labelme


class DirectionReport(Report[Photo]):
    """Arrows on the photos, Labelme files beside copies of them, and a row per fruit."""

    entries = ("labelme", "overlays", "directions.csv")
    columns = "image x0 y0 x1 y1 stem_x stem_y calyx_x calyx_y angle tilt score"

    def __init__(
        self, model: AxisPredictor, segmenter: MaskPredictor | None, out: Path, overwrite: bool
    ) -> None:
        super().__init__(out, overwrite)
        self.model, self.segmenter, self.images = model, segmenter, 0
        self.table, self.found = Table(out / "directions.csv", self.columns.split()), 0

    def add(self, name: str, frame: Photo) -> None:
        image = load_image(frame)
        axes = self.model.predict(
            image, self.segmenter.predict(image).boxes if self.segmenter else None
        )
        photo = copy_photo(frame, self.out / "labelme" / name)
        write_json(photo.with_suffix(".json"), axes_to_labelme(axes, photo.name))
        axes.plot().save(with_folder(self.out / "overlays" / f"{name}.jpg"), quality=90)
        parts = axes.boxes, axes.stem, axes.calyx, axes.angles, axes.tilts, axes.scores
        values = torch.column_stack(parts).double().round(decimals=2).tolist()
        self.table.add([name + photo.suffix, *row] for row in values)
        self.found += len(axes)
        self.images += 1

    def finish(self) -> str:
        return f"{self.found} fruit in {self.images} image(s)"
