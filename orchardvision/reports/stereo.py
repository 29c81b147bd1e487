"""The folder that `stereo` writes."""

from pathlib import Path

from orchardvision.geometry.camera import Camera, camera_for
from orchardvision.io.captures import Capture
from orchardvision.io.files import with_folder
from orchardvision.io.images import load_image
from orchardvision.predictors import StereoPredictor
from orchardvision.reports.base import Report, camera_beside


class StereoReport(Report[Capture]):
    """Disparity as PFM and as KITTI's PNG, colour pictures, and with a camera depth and clouds."""

    entries = ("disparity", "kitti", "pictures", "depth", "clouds")

    def __init__(
        self,
        model: StereoPredictor,
        out: Path,
        overwrite: bool,
        camera: Path | None,
        max_disparity: int | None,
        clouds: bool,
    ) -> None:
        super().__init__(out, overwrite)
        self.model, self.camera, self.max_disparity = model, camera, max_disparity
        self.clouds, self.count, self.with_depth = clouds, 0, 0

    def add(self, name: str, frame: Capture) -> None:
        assert frame.right is not None
        left = load_image(frame.image)
        camera = self._camera_of(frame.path, *left.shape[:2])
        disparity = self.model.match(left, frame.right, self.max_disparity)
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

    def _camera_of(self, left: Path, height: int, width: int) -> Camera | None:
        """The camera that was named, else one with a baseline that lies with the views."""
        path = self.camera or camera_beside(left)
        if path and (camera := camera_for(path, height, width)).baseline:
            return camera
        if self.camera or self.clouds:
            raise ValueError("depth from stereo needs a --camera with a baseline, in metres")
        return None

    def finish(self) -> str:
        if self.with_depth:
            return f"disparity for {self.count} pair(s), and depth for {self.with_depth}"
        return f"disparity for {self.count} pair(s), but no depth for want of a --camera"
