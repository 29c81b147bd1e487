"""FruitLocator: from one frame to a pick list in metres."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torchvision.ops import box_iou

from orchardvision.geometry.camera import Camera, camera_for
from orchardvision.geometry.transforms import as_transform
from orchardvision.hub.sources import resolve
from orchardvision.io.exif import exif_focal
from orchardvision.io.files import PathLike, new_folder, read_json, reading, write_json
from orchardvision.io.images import RGB, ImageLike, load_image
from orchardvision.loading import open_model
from orchardvision.measuring import measure_fruit
from orchardvision.pointing import as_boxes
from orchardvision.predictors import AxisPredictor, DepthPredictor, MaskPredictor, StereoPredictor
from orchardvision.results import DepthMap, Fruits

if TYPE_CHECKING:
    from orchardvision.models.exporting import Photos

PARTS = {"segmenter": "segment", "pose": "direction", "stereo": "stereo", "monocular": "depth"}
"""The task of each of a locator's models."""
SIZE_SCALE_LIMITS = (0.5, 2.0)
_SETTINGS = "locator.json"

Depth = DepthMap | Tensor | np.ndarray | PathLike


class FruitLocator:
    """Says where each fruit is, how big, and which way it hangs.

    Each model is given as such, or as a bundled name, a weight folder, an exported folder or a Hub
    id. By default it is the bundled one. The two for depth are opened when first needed.

    Args:
        segmenter: An `AppleMaskRCNN`.
        pose: An `ApplePose`.
        stereo: A `StereoRDNet`, for frames with a right view.
        monocular: A `DepthHRNet` or `DepthSFFNet`, for frames with neither that nor depth.
        size_scale: The factor on every diameter, which `calibrate` finds.
        device: Where the models that are opened here run.
    """

    def __init__(
        self,
        *,
        segmenter: MaskPredictor | PathLike | None = None,
        pose: AxisPredictor | PathLike | None = None,
        stereo: StereoPredictor | PathLike | None = None,
        monocular: DepthPredictor | PathLike | None = None,
        size_scale: float = 1.0,
        device: str | torch.device = "cpu",
    ) -> None:
        self.size_scale, self.device = _checked_scale(size_scale), str(device)
        self.segmenter: MaskPredictor = open_model("segment", segmenter, device=self.device)
        self.pose: AxisPredictor = open_model("direction", pose, device=self.device)
        self._stereo, self._monocular = stereo, monocular

    @classmethod
    def from_pretrained(cls, folder: PathLike | None = None, **changes: Any) -> FruitLocator:
        """The bundled locator, or an exported one. `changes` are the constructor's."""
        if folder is None:
            return cls(**changes)
        path = resolve(Path(folder))
        if not (path / _SETTINGS).is_file():
            raise ValueError(f"{folder}: not an exported locator; give one model as segmenter=...")
        settings = read_json(path / _SETTINGS)
        with reading(path / _SETTINGS):
            stored: dict[str, Any] = {part: path / part for part in PARTS} | {
                "size_scale": settings["size_scale"]
            }
        return cls(**stored | changes)

    @cached_property
    def stereo(self) -> StereoPredictor:
        """The model for frames with a right view."""
        model: StereoPredictor = open_model("stereo", self._stereo, device=self.device)
        return model

    @cached_property
    def monocular(self) -> DepthPredictor:
        """The model for frames with neither depth nor a right view."""
        model: DepthPredictor = open_model("depth", self._monocular, device=self.device)
        return model

    def locate(
        self,
        image: ImageLike,
        *,
        camera: Camera | PathLike | None = None,
        depth: Depth | None = None,
        right: ImageLike | None = None,
        depth_scale: float | None = None,
        camera_to_robot: ArrayLike | PathLike | None = None,
        min_score: float = 0.5,
        scale: float = 1.0,
    ) -> Fruits:
        """The fruit in one frame, from its `depth`, its `right` view, or else the photo alone.

        Args:
            image: A path, PIL image, RGB array or tensor.
            camera: A `Camera` or its file. By default, the focal length in the photo's EXIF data.
            depth: (H, W) depth that is aligned to the photo: a file, array, tensor or `DepthMap`.
            right: The other view of a rectified pair. The camera then needs its baseline.
            depth_scale: Metres per unit of integer depth, in place of the camera's.
            camera_to_robot: A 4x4 matrix in metres, or a file of its rows, that takes points from
                the optical frame to the robot's.
            min_score: The lowest score to keep.
            scale: 2 finds tinier fruit, and 0.5 is faster.
        """
        if depth is not None and right is not None:
            raise ValueError("give depth or a right view, not both")
        pixels = load_image(image)
        transform = None if camera_to_robot is None else as_transform(camera_to_robot)
        lens = _camera_of(image, pixels, camera, depth)
        depths = self._depth_of(pixels, lens, depth, right, depth_scale)
        found = self.segmenter.predict(pixels, min_score=min_score, scale=scale)
        directions = self.pose.predict(pixels, found.boxes)
        return measure_fruit(found, directions, depths, lens, self.size_scale, transform)

    def _depth_of(
        self,
        image: RGB,
        camera: Camera,
        given: Depth | None,
        right: ImageLike | None,
        depth_scale: float | None,
    ) -> DepthMap:
        if given is not None:
            depth = DepthMap.of(given, depth_scale or camera.depth_scale)
        elif right is not None:
            camera.check_baseline()  # before the slow part
            disparity = self.stereo.match(image, right)
            if disparity.problem:
                raise ValueError(f"not a usable pair: {disparity.problem}")
            depth = disparity.to_depth(camera)
        else:
            depth = self.monocular.predict(image, camera=camera)
        if depth.scale_assumed:
            raise ValueError("this depth rests on a guessed focal length, so it gives no positions")
        if depth.meters.shape != image.shape[:2]:
            raise ValueError(
                f"the depth is {depth.meters.shape[1]}x{depth.meters.shape[0]} but the image and "
                f"its camera are {camera.width}x{camera.height}; align depth to colour first"
            )
        return replace(depth, camera=camera, image=image)

    def calibrate(
        self, image: ImageLike, boxes: ArrayLike, diameters_m: ArrayLike, **frame: Any
    ) -> float:
        """Sets and returns `size_scale`, from a ball or callipered fruit in plain view.

        Args:
            image: A frame that shows them.
            boxes: (N, 4) xyxy, roughly around each.
            diameters_m: (N,) their true diameters.
            **frame: The `camera`, and `depth` or `right`, as for `locate`.
        """
        known = torch.tensor(np.array(diameters_m, float)).reshape(-1)
        frame.setdefault("min_score", 0.1)  # a ball is a doubtful apple
        fruits = self.locate(image, **frame)
        wanted = as_boxes(boxes, fruits.instances.image)
        if not 0 < len(known) == len(wanted):
            raise ValueError(f"there are {len(wanted)} boxes and {len(known)} diameters")
        measured = []
        for box in wanted:
            overlaps = box_iou(box[None], fruits.boxes)[0]
            if not (overlaps > 0.3).any():
                raise ValueError(f"nothing round was found in the box {box.tolist()}")
            match = fruits[int((overlaps * fruits.scores * (overlaps > 0.3)).argmax())]
            if match.reasons[0]:
                raise ValueError(f"the box {box.tolist()} gives no size: {match.reasons[0]}")
            measured.append(float(match.diameters_m))
        self.size_scale = _checked_scale(self.size_scale * float(known.sum()) / sum(measured))
        return self.size_scale

    def export(self, folder: PathLike, *, int8: Photos | None = None) -> Path:
        """Exports all four models and `size_scale` into a new folder, for `export.load`."""
        models: Mapping[str, Any] = {part: getattr(self, part) for part in PARTS}
        if done := [part for part, model in models.items() if not hasattr(model, "export")]:
            raise ValueError(f"the {done[0]} is an export itself; give its weights")
        with new_folder(folder) as staged:
            for part, model in models.items():
                model.export(staged / part, int8=int8)
            write_json(staged / _SETTINGS, {"size_scale": self.size_scale})
        return Path(folder).expanduser()


def _camera_of(
    image: ImageLike, pixels: RGB, camera: Camera | PathLike | None, depth: Depth | None
) -> Camera:
    height, width = pixels.shape[:2]
    if camera := camera or (depth.camera if isinstance(depth, DepthMap) else None):
        return camera_for(camera, height, width)
    if focal := exif_focal(image):
        return Camera.centred(width, height, focal)
    raise ValueError("positions need a camera, and the photo's EXIF data give no focal length")


def _checked_scale(factor: float) -> float:
    if not SIZE_SCALE_LIMITS[0] <= factor <= SIZE_SCALE_LIMITS[1]:
        raise ValueError(
            f"a size scale of {factor:.3g} is not from 0.5 to 2; diameters are in metres, and the "
            "camera and its depth_scale must be the frame's own"
        )
    return factor
