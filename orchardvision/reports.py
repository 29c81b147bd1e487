"""The folders of results that the prediction commands write."""

import csv
import shutil
import warnings
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import torch
from PIL import Image

from orchardvision.geometry.camera import Camera
from orchardvision.io.files import with_folder, write_json
from orchardvision.io.images import RGB, load_image
from orchardvision.models.depth import DepthModel
from orchardvision.models.mask_rcnn import AppleMaskRCNN
from orchardvision.models.pose import ApplePose
from orchardvision.models.stereo import StereoRDNet
from orchardvision.results.label_files import CocoLabels, axes_to_labelme, to_labelme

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
        photo = _copied(frame, self.out / "labelme" / name)
        file_name = name + photo.suffix
        write_json(photo.with_suffix(".json"), to_labelme(fruit, photo.name))
        fruit.plot().save(with_folder(self.out / "overlays" / f"{name}.jpg"), quality=90)
        self.coco.add(fruit, f"labelme/{file_name}")
        self.counts[file_name] = list(fruit.counts.values())

    def finish(self) -> str:
        if self.counts:
            write_json(self.out / "coco.json", self.coco.content, indent=None)
            rows = ([name, sum(counts), *counts] for name, counts in self.counts.items())
            _write_table(self.out / "counts.csv", [["image", "count", *self.model.classes], *rows])
        return f"{sum(map(sum, self.counts.values()))} fruit in {len(self.counts)} image(s)"


class DepthReport(Report[Photo]):
    """16-bit millimetre PNGs, float metres and colour pictures."""

    entries = ("depth", "meters", "pictures")

    def __init__(
        self, model: DepthModel, out: Path, overwrite: bool, camera: Camera | None
    ) -> None:
        super().__init__(out, overwrite)
        self.model, self.camera = model, camera
        self.assumed: list[bool] = []

    def add(self, name: str, frame: Photo) -> None:
        depth = self.model.predict(frame, camera=self.camera)
        depth.save(self.out / "depth" / f"{name}.png")
        depth.save(self.out / "meters" / f"{name}.npy")
        depth.plot().save(with_folder(self.out / "pictures" / f"{name}.jpg"), quality=90)
        self.assumed.append(depth.scale_assumed)

    def finish(self) -> str:
        summary = f"depth for {len(self.assumed)} image(s)"
        if any(self.assumed):
            summary += f", {sum(self.assumed)} at an assumed scale for want of a focal length"
        return summary


class StereoReport(Report[tuple[Photo, Photo]]):
    """Disparity as PFM and as KITTI's PNG, colour pictures, and with a camera depth and clouds."""

    entries = ("disparity", "kitti", "pictures", "depth", "clouds")

    def __init__(
        self,
        model: StereoRDNet,
        out: Path,
        overwrite: bool,
        camera: Path | None,
        max_disparity: int | None,
        clouds: bool,
    ) -> None:
        super().__init__(out, overwrite)
        self.model, self.camera, self.max_disparity = model, camera, max_disparity
        self.clouds, self.count, self.with_depth = clouds, 0, 0

    def add(self, name: str, frame: tuple[Photo, Photo]) -> None:
        left = load_image(frame[0])
        camera = self._camera_of(frame[0], *left.shape[:2])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # a problem is an error here
            disparity = self.model.predict(left, frame[1], max_disparity=self.max_disparity)
        if disparity.problem:
            raise ValueError(disparity.problem)
        if camera is not None:
            depth = disparity.to_depth(camera)
            self.with_depth += 1
            depth.save(self.out / "depth" / f"{name}.png")
            if self.clouds:
                depth.save(self.out / "clouds" / f"{name}.ply")
        disparity.save(self.out / "disparity" / f"{name}.pfm")
        disparity.save(self.out / "kitti" / f"{name}.png")
        disparity.plot().save(with_folder(self.out / "pictures" / f"{name}.jpg"), quality=90)
        self.count += 1

    def _camera_of(self, left: Photo, height: int, width: int) -> Camera | None:
        """The camera that was named, else one that lies with the left view or with its folder."""
        folders = left.absolute().parents[:2] if isinstance(left, Path) else ()
        beside = [folder / name for folder in folders for name in ("camera.json", "calib.txt")]
        for path in [self.camera] if self.camera else filter(Path.is_file, beside):
            if (camera := Camera.from_file(path, width=width, height=height)).baseline:
                return camera
        if self.camera or self.clouds:
            raise ValueError("depth from stereo needs a --camera with a baseline, in metres")
        return None

    def finish(self) -> str:
        if self.with_depth:
            return f"disparity for {self.count} pair(s), and depth for {self.with_depth}"
        return f"disparity for {self.count} pair(s), but no depth for want of a --camera"


class DirectionReport(Report[Photo]):
    """Arrows on the photos, Labelme files beside copies of them, and a row per fruit."""

    entries = ("labelme", "overlays", "directions.csv")
    columns = "image x0 y0 x1 y1 stem_x stem_y calyx_x calyx_y angle tilt score"

    def __init__(
        self, model: ApplePose, segmenter: AppleMaskRCNN | None, out: Path, overwrite: bool
    ) -> None:
        super().__init__(out, overwrite)
        self.model, self.segmenter, self.images = model, segmenter, 0
        self.rows: list[list[Any]] = []

    def add(self, name: str, frame: Photo) -> None:
        image = load_image(frame)
        axes = self.model.predict(
            image, self.segmenter.predict(image).boxes if self.segmenter else None
        )
        photo = _copied(frame, self.out / "labelme" / name)
        write_json(photo.with_suffix(".json"), axes_to_labelme(axes, photo.name))
        axes.plot().save(with_folder(self.out / "overlays" / f"{name}.jpg"), quality=90)
        parts = axes.boxes, axes.stem, axes.calyx, axes.angles, axes.tilts, axes.scores
        values = torch.column_stack(parts).double().round(decimals=2).tolist()
        self.rows += [[name + photo.suffix, *row] for row in values]
        self.images += 1

    def finish(self) -> str:
        if self.images:
            _write_table(self.out / "directions.csv", [self.columns.split(), *self.rows])
        return f"{len(self.rows)} fruit in {self.images} image(s)"


def _copied(frame: Photo, stem: Path) -> Path:
    """Saves a photo as it is, or a video's frame as JPEG."""
    photo = with_folder(f"{stem}{frame.suffix if isinstance(frame, Path) else '.jpg'}")
    if isinstance(frame, Path):
        shutil.copyfile(frame, photo)
    else:
        Image.fromarray(frame).save(photo, quality=95)
    return photo


def _write_table(path: Path, rows: list[list[Any]]) -> None:
    # With the byte order mark, Excel too reads the names as UTF-8.
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows(map(_as_text, row) for row in rows)


def _as_text(cell: Any) -> Any:
    """A cell that a spreadsheet will not run as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
