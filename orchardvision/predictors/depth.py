"""Depth from one photo."""

from typing import Any, overload

import cv2

from orchardvision.geometry.camera import CameraLike, assumed_focal, camera_of
from orchardvision.geometry.resizing import to_working_focal
from orchardvision.io.images import ImageLike, ImageList, load_image, to_network
from orchardvision.predictors.base import Predictor
from orchardvision.results import DepthMap


class DepthPredictor(Predictor):
    """The network takes images at the focal length `focal_px`, and gives metres.

    A near apple through a wide lens looks like a far one through a long lens. So the network sees
    every photo resized to that one focal length, at which apparent size does fix distance.
    """

    @overload
    def predict(self, image: ImageLike, *, camera: CameraLike | None = ...) -> DepthMap: ...

    @overload
    def predict(self, image: ImageList, *, camera: CameraLike | None = ...) -> list[DepthMap]: ...

    def predict(self, image: Any, *, camera: CameraLike | None = None) -> DepthMap | list[DepthMap]:
        """Estimates metric depth for every pixel of a photo of any size.

        Args:
            image: A path, PIL image, RGB array or tensor; or a list of them.
            camera: A `Camera` or its file. Without one the focal length comes from the EXIF data,
                or else is guessed, and the result's `scale_assumed` is True.

        Returns:
            A `DepthMap` of the photo's size; for a list, a list of them.
        """
        if isinstance(image, list | tuple):
            return [self.predict(each, camera=camera) for each in image]
        pixels = load_image(image)
        height, width = pixels.shape[:2]
        settings = self.config.arguments
        lens = camera_of(image, pixels.shape, camera)
        # Weights that learned from a guessed focal length are right only under the same guess.
        known = lens.focal if lens and settings["calibrated"] else None
        focal = known or assumed_focal(height, width)
        working, factor = to_working_focal(pixels, focal, settings["focal_px"])
        [depth] = self.infer(to_network(working)[None])
        meters = cv2.resize(depth[0, 0] * factor, (width, height), interpolation=cv2.INTER_LINEAR)
        return DepthMap(meters, known is None, lens, pixels, source="monocular")
