"""Estimate depth in metres from single photos.

Writes 16-bit millimetre PNGs, float metres with their error bounds, and colour pictures.
"""

from argparse import ArgumentParser, Namespace

import numpy as np

from orchardvision.cli._report import CaptureReport, add_camera, add_inputs, add_weights
from orchardvision.geometry.camera import camera_of
from orchardvision.io.depth import Provenance, write_depth
from orchardvision.io.frames import Capture
from orchardvision.io.images import load_image
from orchardvision.io.outputs import Results
from orchardvision.recordings.frame import Frame
from orchardvision.results import DepthMap


def add_arguments(parser: ArgumentParser) -> None:
    add_inputs(parser)
    add_weights(parser)
    add_camera(parser)


def run(args: Namespace) -> int:
    return DepthReport.run(args)


class DepthReport(CaptureReport[Frame]):
    entries = ("depth", "meters", "errors", "pictures")

    def __init__(self, args: Namespace, results: Results) -> None:
        super().__init__(args, results)
        self.model = self.open_model()
        self.assumed = 0

    def decode(self, name: str, capture: Capture) -> Frame:
        image = load_image(capture.image)
        camera = camera_of(capture.image, image.shape, self.camera_file(capture))
        return Frame(name, capture.time_s, image, camera)

    def predict(self, frame: Frame) -> DepthMap:
        return self.model.predict(frame.image, camera=frame.camera)

    def write(self, name: str, frame: Frame, depth: DepthMap) -> None:
        provenance = depth.provenance  # one for both files, as packing it is slow
        write_depth(self.out / "depth" / f"{name}.png", depth.meters, provenance)
        write_depth(self.out / "meters" / f"{name}.npy", depth.meters, provenance)
        bounds = Provenance(depth.source, quantity="error bounds")
        write_depth(self.out / "errors" / f"{name}.npy", np.asarray(depth.errors_m), bounds)
        self.save_picture("pictures", name, depth)
        if depth.scale_assumed:
            self.assumed += 1

    def finish(self) -> str:
        caveat = f", {self.assumed} at an assumed scale for want of a focal length"
        return f"depth for {self.done} image(s){caveat if self.assumed else ''}"
