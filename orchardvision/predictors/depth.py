"""Depth from one photo, and a sensor's depth enlarged along a photo's edges."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from orchardvision.geometry.camera import Camera, assumed_focal, camera_for
from orchardvision.geometry.focal import to_working_focal
from orchardvision.io.exif import exif_focal
from orchardvision.io.files import PathLike
from orchardvision.io.images import RGB, ImageLike, load_image, to_tensor
from orchardvision.nets.sffnet.upsampler import FACTOR, known_at
from orchardvision.predictors.base import Predictor
from orchardvision.results import DepthMap

MAX_COARSE_PIXELS = 960 * 540


class DepthPredictor(Predictor):
    """The graph takes images at the focal length `focal_px`, and gives metres.

    A near apple through a wide lens looks like a far one through a long lens. So the network sees
    every photo resized to that one focal length, at which apparent size does fix distance.
    """

    def predict(self, image: ImageLike, *, camera: Camera | PathLike | None = None) -> DepthMap:
        """Metric depth for every pixel of a photo of any size.

        Args:
            image: A path, PIL image, RGB array or tensor.
            camera: A `Camera` or its file. Without one the focal length comes from the EXIF data,
                or else is guessed, and the result's `scale_assumed` is True.
        """
        pixels = load_image(image)
        height, width = pixels.shape[:2]
        if camera is not None:
            camera = camera_for(camera, height, width)
        elif focal := exif_focal(image):
            camera = Camera.centred(width, height, focal)
        depth = self._predict(pixels, camera.focal if camera else None)
        return replace(depth, camera=camera, image=pixels)

    def _predict(self, image: RGB, focal: float | None) -> DepthMap:
        size, settings = (image.shape[0], image.shape[1]), self.config.arguments
        # Weights that learned from a guessed focal length are right only under the same guess.
        known = focal if settings["calibrated"] else None
        working, factor = to_working_focal(
            image, known or assumed_focal(*size), settings["focal_px"]
        )
        [depth] = self.runner()(to_tensor(working)[None])
        meters = F.interpolate(depth * factor, size, mode="bilinear")[0, 0]
        return DepthMap(meters, scale_assumed=known is None, source="monocular")


class GuidedDepthPredictor(DepthPredictor):
    """A second graph, "upsampler", takes images and quarter-size depth, and gives depth."""

    def upsample(
        self,
        image: ImageLike,
        depth: DepthMap | Tensor | np.ndarray | PathLike,
        *,
        depth_scale: float | None = None,
    ) -> DepthMap:
        """Enlarges a sensor's depth to the photo's size, with its edges where the photo has them.

        Args:
            image: A path, PIL image, RGB array or tensor.
            depth: (h, w) metres or a depth file, of at most 960x540, aligned to the whole photo.
                SFFNet enlarges it four times; any other factor is reached by resampling that.
                Holes (NaN or 0) come back as NaN.
            depth_scale: Metres per unit, which integer depth needs.
        """
        if not self.config.arguments["refine"]:
            raise ValueError("this model was built with refine=False, so it has no SFFNet")
        given = DepthMap.of(depth, depth_scale)
        photo, coarse = to_tensor(load_image(image))[None], given.meters[None, None]
        size = photo.shape[-2:]
        _check_coarse(*given.meters.shape, *size)
        fine_size = [FACTOR * side for side in given.meters.shape]
        guide = F.interpolate(photo, fine_size, mode="bilinear", antialias=True)
        [fine] = self.runner("upsampler")(guide, coarse)
        if len(measured := coarse[coarse.isfinite()]):
            fine = fine.clamp(measured.min(), measured.max())
        # The nearest value, so that resampling blends neither across an edge nor with a hole.
        fine = fine.where(known_at(coarse, fine.shape[-2:]), torch.nan)
        meters = F.interpolate(fine, size, mode="nearest-exact")[0, 0]
        return DepthMap(meters, given.scale_assumed, source=given.source)


def _check_coarse(rows: int, columns: int, height: int, width: int) -> None:
    sizes = f"the depth is {columns}x{rows} and the photo {width}x{height}"
    if rows > height or columns > width:
        raise ValueError(f"{sizes}; the depth must be the smaller")
    if abs(columns * height - rows * width) > max(height, width) + 0.01 * rows * width:
        raise ValueError(f"{sizes}, another shape; align depth to colour when recording")
    if rows * columns > MAX_COARSE_PIXELS:
        raise ValueError(f"{sizes}; the limit for depth is the pixels of 960x540")
