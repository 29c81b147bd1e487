"""What `speed.py` times and scores for each model."""

from pathlib import Path
from typing import Any

import torch
from direction_scores import rendered_fruit

import orchardvision
from orchardvision import Camera, FruitLocator
from orchardvision.data import InstanceData, StereoData
from orchardvision.data.base import to_tensor
from orchardvision.io.depth import read_depth
from orchardvision.io.images import load_image
from orchardvision.metrics import EPE, AbsRel, AngleError, MaskMAP

VARIANTS = ("PyTorch fp32", "PyTorch bf16", "ONNX fp32", "ONNX int8")
SCORED_FRAMES = 10
TILE_WITH_20_APPLES = "DSC_1043_17kv1r17k_12.jpg"
FRAME_WITH_30_APPLES = "1000034.png"


class Task:
    """By default, `predict` on a real 640x640 photo."""

    title: str
    family: str
    variants: tuple[str, ...] = VARIANTS

    def __init__(self, data: Path, rendered: Path) -> None:
        self.data, self.rendered = data, rendered
        self.photo = load_image(data / "apple-bbch/images/train" / TILE_WITH_20_APPLES)
        frames = sorted((rendered / "rgb").iterdir())
        self.frames, self.calibration = frames[:SCORED_FRAMES], frames[-8:]
        self.camera = Camera.from_file(rendered / "camera.json")

    def open(self, precision: str = "fp32") -> Any:
        return getattr(orchardvision, self.family).from_pretrained(precision=precision)

    def run(self, model: Any) -> Any:
        return model.predict(self.photo)

    def score(self, model: Any) -> str:
        return ""


class Segment(Task):
    """Scored on Fuji-SfM."""

    title, family = "AppleMaskRCNN, 640x640", "AppleMaskRCNN"
    variants = VARIANTS[:-1]  # on these photos, its int8 export is refused as too inexact

    def __init__(self, data: Path, rendered: Path) -> None:
        super().__init__(data, rendered)
        self.calibration = data / "apple-bbch/images/train"

    def score(self, model: Any) -> str:
        data, metric = InstanceData(self.data / "fuji-sfm/val.json"), MaskMAP()
        data.setup()
        for images, truths in data.test_dataloader():
            metric.update(model.predict(list(images), min_score=0.05), truths)
        return f"mask AP {metric.compute()['mask_ap']:.3f}, real; {len(self.run(model))} apples"


class SFFNet(Task):
    """Without a camera, so the photo is resized as for a common lens. Scored on rendered frames."""

    title, family = "DepthSFFNet, 640x640", "DepthSFFNet"

    def score(self, model: Any) -> str:
        metric = AbsRel()
        for path in self.frames:
            truth = torch.tensor(read_depth(self.rendered / "depth" / path.name, 0.001))
            metric.update(model.predict(path, camera=self.camera).meters, truth, truth < 20)
        return f"AbsRel {metric.compute():.4f}, rendered"


class Depth(SFFNet):
    """At the network's own focal length, so that `predict` and `forward` do the same work."""

    title, family = "DepthHRNet, 640x640", "DepthHRNet"

    def run(self, model: Any) -> Any:
        camera = Camera.centred(640, 640, model.config.arguments["focal_px"])
        return model.predict(self.photo, camera=camera)

    def network_inputs(self) -> tuple[Any, ...]:
        return (to_tensor(self.photo)[None],)


class Stereo(Task):
    """Scored on Middlebury."""

    title, family = "StereoRDNet, 640x360, 96 px", "StereoRDNet"

    def __init__(self, data: Path, rendered: Path) -> None:
        super().__init__(data, rendered)
        views = self.frames[0], rendered / "right" / self.frames[0].name
        self.photo, self.right = (load_image(view)[::2, ::2].copy() for view in views)

    def run(self, model: Any) -> Any:
        return model.predict(self.photo, self.right, max_disparity=96)

    def network_inputs(self) -> tuple[Any, ...]:
        return to_tensor(self.photo)[None], to_tensor(self.right)[None], 96

    def score(self, model: Any) -> str:
        data, metric = StereoData(self.data / "middlebury-2006"), EPE()
        data.setup()
        for left, right, truth, _ in (pair.load() for pair in data.test):
            metric.update(model.predict(left, right).pixels, torch.tensor(truth))
        return f"EPE {metric.compute():.3f} px, real"


class Direction(Task):
    """Scored on rendered apples."""

    title, family = "ApplePose, 20 apples", "ApplePose"

    def run(self, model: Any) -> Any:
        return model.predict(self.photo, [[25 * x, 300, 25 * x + 70, 370] for x in range(20)])

    def score(self, model: Any) -> str:
        metric = AngleError()
        for path, rows in rendered_fruit(self.rendered, 0.5, 2).items():
            if path not in self.calibration:
                boxes, points = torch.tensor(rows).split(4, dim=1)
                truth = {"boxes": boxes, "keypoints": points.view(-1, 2, 2)}
                metric.update([model.predict(path, boxes)], [truth])
        return "median {angle_median:.1f}°, mean {angle_mean:.1f}°, rendered".format_map(
            metric.compute()
        )


class Locate(Task):
    """With sensor depth."""

    title = "FruitLocator, 1280x720"
    variants = ("PyTorch fp32", "ONNX fp32")

    def __init__(self, data: Path, rendered: Path) -> None:
        super().__init__(data, rendered)
        self.photo = load_image(rendered / "rgb" / FRAME_WITH_30_APPLES)
        self.depth = read_depth(rendered / "depth" / FRAME_WITH_30_APPLES, 0.001)

    def open(self, precision: str = "fp32") -> Any:
        return FruitLocator.from_pretrained()

    def run(self, model: Any) -> Any:
        return model.locate(self.photo, camera=self.camera, depth=self.depth)

    def score(self, model: Any) -> str:
        return f"{len(self.run(model))} apples"


TASKS = {
    kind.__name__.lower(): kind for kind in (Segment, SFFNet, Depth, Stereo, Direction, Locate)
}
