"""The folder that `stereo` writes."""

import warnings
from pathlib import Path

from orchardvision.geometry.camera import Camera
from orchardvision.io.files import with_folder
from orchardvision.io.images import load_image
from orchardvision.models.stereo import StereoRDNet
from orchardvision.reports.base import Photo, Report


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
            warnings.filterwarnings("ignore", "not a usable pair")  # an error here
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
