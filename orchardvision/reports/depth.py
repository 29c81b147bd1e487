"""The folder that `depth` writes."""

from pathlib import Path

from orchardvision.io.captures import Capture
from orchardvision.io.files import with_folder
from orchardvision.predictors import DepthPredictor
from orchardvision.reports.base import Report, camera_beside


class DepthReport(Report[Capture]):
    """16-bit millimetre PNGs, float metres and colour pictures."""

    entries = ("depth", "meters", "pictures")

    def __init__(
        self, model: DepthPredictor, out: Path, overwrite: bool, camera: Path | None
    ) -> None:
        super().__init__(out, overwrite)
        self.model, self.camera = model, camera
        self.assumed: list[bool] = []

    def add(self, name: str, frame: Capture) -> None:
        depth = self.model.predict(frame.image, camera=self.camera or camera_beside(frame.path))
        depth.save(self.out / "depth" / f"{name}.png")
        depth.save(self.out / "meters" / f"{name}.npy")
        depth.plot().save(with_folder(self.out / "pictures" / f"{name}.jpg"), quality=90)
        self.assumed.append(depth.scale_assumed)

    def finish(self) -> str:
        summary = f"depth for {len(self.assumed)} image(s)"
        if any(self.assumed):
            summary += f", {sum(self.assumed)} at an assumed scale for want of a focal length"
        return summary
