"""What `speed_races.py` times and scores for each model."""

from pathlib import Path
from typing import Any

import torch
from direction_scores import rendered_fruit

import orchardvision
from orchardvision import Camera, FruitLocator
from orchardvision.data import InstanceData, StereoData
from orchardvision.data.base import to_tensor
from orchardvision.data.formats.stereo_pairs import LoadedPair
from orchardvision.io.depth import read_depth
from orchardvision.io.images import load_image
from orchardvision.locate.locator import FAST_STEREO
from orchardvision.metrics import AbsRel, AngleError, BadPixels, MaskMAP

VARIANTS = (
    "PyTorch fp32",
    "PyTorch bf16",
    "ONNX fp32",
    "ONNX int8",
    "OpenVINO fp32",
    "OpenVINO bf16",
)
SCORED_FRAMES = 6
TILE_WITH_20_APPLES = "DSC_1043_17kv1r17k_12.jpg"


class Task:
    """By default, `predict` on a real 640x640 photo."""

    title: str
    family: str
    weights: str | None = None
    peers: tuple[str, ...] = ()
    variants: tuple[str, ...] = VARIANTS

    def __init__(self, data: Path, rendered: Path) -> None:
        self.data, self.rendered = data, rendered
        self.photo = load_image(data / "apple-bbch/images/train" / TILE_WITH_20_APPLES)
        frames = sorted((rendered / "rgb").iterdir())
        self.frames, self.calibration = frames[:SCORED_FRAMES], frames[SCORED_FRAMES:]
        self.camera = Camera.from_file(rendered / "camera.json")

    def open(self, precision: str = "fp32") -> Any:
        return getattr(orchardvision, self.family).from_pretrained(
            self.weights, precision=precision
        )

    def run(self, model: Any) -> Any:
        return model.predict(self.photo)

    def score(self, model: Any) -> str:
        return ""


class Segment(Task):
    """Scored on Fuji-SfM."""

    title, family = "AppleMaskRCNN, 640x640", "AppleMaskRCNN"
    peers = (
        *("yolo26n-seg ONNX", "yolo26n-seg", "yolo26n-seg OpenVINO bf16"),
        *("yolo26s-seg", "torchvision R50"),
    )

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
    peers: tuple[str, ...] = ("yolo26n-depth ONNX", "yolo26n-depth")

    def score(self, model: Any) -> str:
        metric = AbsRel()
        for path in self.frames:
            truth = torch.tensor(read_depth(self.rendered / "depth" / path.name, 0.001))
            metric.update(model.predict(path, camera=self.camera).meters, truth, truth < 20)
        return f"AbsRel {metric.compute():.4f}, rendered"


class Depth(SFFNet):
    """At the network's own focal length, so that `predict` and `forward` do the same work."""

    title, family = "DepthHRNet, 640x640", "DepthHRNet"
    peers = ("plain forward",)

    def run(self, model: Any) -> Any:
        camera = Camera.centred(640, 640, model.config.arguments["focal_px"])
        return model.predict(self.photo, camera=camera)

    def network_inputs(self) -> tuple[Any, ...]:
        return (to_tensor(self.photo)[None],)


class Stereo(Task):
    """The fast weights. SGBM is OpenCV's 3-way matcher alone, without filling its holes."""

    title, family, weights = "StereoRDNet, an ETH3D pair", "StereoRDNet", FAST_STEREO
    peers = ("SGBM", "slim, PyTorch")
    variants = VARIANTS[:-1]

    def __init__(self, data: Path, rendered: Path) -> None:
        super().__init__(data, rendered)
        self.photo, self.right, *_ = self.pairs()[0]

    def pairs(self) -> list[LoadedPair]:
        data = StereoData(self.data / "eth3d")
        data.setup()
        return [pair.load() for pair in data.test]

    def run(self, model: Any) -> Any:
        return model.predict(self.photo, self.right, max_disparity=128)

    def score(self, model: Any) -> str:
        metric = BadPixels(1)
        for left, right, truth, _ in self.pairs():
            metric.update(model.predict(left, right), truth)
        return f"bad-1 {metric.compute():.1%}, real"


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
    """A real frame with its sensor's depth."""

    title = "FruitLocator, a Kinect frame of 1920x1080"
    peers = ("yolo26n-seg ONNX", "yolo26n-seg")
    variants = ("PyTorch fp32", "ONNX fp32", "OpenVINO bf16")

    def __init__(self, data: Path, rendered: Path) -> None:
        super().__init__(data, rendered)
        self.read(data / "kinect-orchard")

    def read(self, folder: Path) -> None:
        self.path = min((folder / "rgb").iterdir())
        self.photo = load_image(self.path)
        self.depth = read_depth(folder / "depth" / f"{self.path.stem}.png", 0.001)
        self.camera = Camera.from_file(folder / "camera.json")

    def open(self, precision: str = "fp32") -> Any:
        return FruitLocator.from_pretrained()

    def run(self, model: Any) -> Any:
        return model.locate(self.photo, camera=self.camera, depth=self.depth)

    def score(self, model: Any) -> str:
        fruits = self.run(model)
        return f"{fruits.located.sum()} of {len(fruits)} apples located"


class LocateStereo(Locate):
    """A rendered pair, beside the same frame with its depth."""

    title = "FruitLocator, a stereo pair of 1280x720"
    peers = ("sensor depth, ONNX", "sensor depth, PyTorch")
    variants = ("PyTorch fp32", "ONNX fp32")

    def __init__(self, data: Path, rendered: Path) -> None:
        super().__init__(data, rendered)
        self.read(rendered)
        self.right = load_image(rendered / "right" / self.path.name)

    def run(self, model: Any) -> Any:
        return model.locate(self.photo, camera=self.camera, right=self.right)


TASKS = {
    kind.__name__.lower(): kind
    for kind in (Segment, SFFNet, Depth, Stereo, Direction, Locate, LocateStereo)
}
