"""Match stereo pairs, for disparity and depth.

Writes disparity as PFM and as KITTI's PNG, and colour pictures. Given the left camera with its
baseline, it also writes depth. Raw pairs need --rectify, which also writes the rectified left
views.
"""

from argparse import ArgumentParser, Namespace

from PIL import Image

from orchardvision.cli._recordings import add_rectify
from orchardvision.cli._report import CaptureReport, add_camera, add_inputs, add_weights
from orchardvision.geometry.camera import camera_for
from orchardvision.io.captures import find_pair_sources
from orchardvision.io.errors import InputError
from orchardvision.io.files import existing, write_picture
from orchardvision.io.frames import Capture, Source, find_sources
from orchardvision.io.images import load_image
from orchardvision.io.outputs import Results
from orchardvision.io.pairs import find_pairs
from orchardvision.recordings.frame import Frame
from orchardvision.recordings.options import Options
from orchardvision.recordings.rectifying import rectifier_for
from orchardvision.results import Disparity


def add_arguments(parser: ArgumentParser) -> None:
    add_inputs(
        parser, "LEFT RIGHT as photos, folders or videos; or one folder with left/ and right/"
    )
    add_weights(parser)
    add_camera(parser)
    add_rectify(parser)
    parser.add_argument("--max-disparity", type=int, metavar="PX", help="the range to search")
    parser.add_argument("--ply", action="store_true", help="also write coloured point clouds")


def run(args: Namespace) -> int:
    return StereoReport.run(args)


class StereoReport(CaptureReport[Frame]):
    entries = ("disparity", "kitti", "pictures", "depth", "clouds", "rectified")

    def __init__(self, args: Namespace, results: Results) -> None:
        super().__init__(args, results)
        self.options = Options(args.camera, rectifier=rectifier_for(args.rectify, args.baseline))
        self.model = self.open_model()
        self.with_depth = 0

    def sources(self) -> list[Source]:
        inputs = self.args.inputs
        if self.options.rectifier and not _has_right_views(inputs):
            return find_sources(inputs)  # each holds both views, side by side
        return find_pair_sources(inputs)

    def decode(self, name: str, capture: Capture) -> Frame:
        left = load_image(capture.image)
        right = None if capture.right is None else load_image(capture.right)
        file = None if self.options.rectifier else self.camera_file(capture)
        camera = camera_for(file, *left.shape[:2]) if file else None
        return self.options.rectified(Frame(name, capture.time_s, left, camera, right=right))

    def predict(self, pair: Frame) -> Disparity:
        if not _has_baseline(pair) and (self.args.camera or self.args.ply):
            raise InputError("depth from stereo needs a --camera with a baseline, in metres")
        disparity = self.model.match(pair.image, pair.right, self.args.max_disparity)
        if disparity.problem:
            raise InputError(disparity.problem)
        return disparity

    def write(self, name: str, pair: Frame, disparity: Disparity) -> None:
        if pair.camera and _has_baseline(pair):
            depth = disparity.to_depth(pair.camera)
            depth.save(self.out / "depth" / f"{name}.png")
            if self.args.ply:
                depth.save(self.out / "clouds" / f"{name}.ply")
            self.with_depth += 1
        disparity.save(self.out / "disparity" / f"{name}.pfm")
        disparity.save(self.out / "kitti" / f"{name}.png")
        self.save_picture("pictures", name, disparity)
        if self.options.rectifier:
            write_picture(self.out / "rectified" / f"{name}.png", Image.fromarray(pair.image))

    def finish(self) -> str:
        if self.with_depth:
            return f"disparity for {self.done} pair(s), and depth for {self.with_depth}"
        return f"disparity for {self.done} pair(s), but no depth for want of a --camera"


def _has_baseline(pair: Frame) -> bool:
    return pair.camera is not None and pair.camera.baseline is not None


def _has_right_views(inputs: list[str]) -> bool:
    if len(inputs) == 2:
        return True
    return any(pair.right for pair in find_pairs(existing(inputs[0]), labels=False))
