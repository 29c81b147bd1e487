"""FruitLocator: from one frame to a pick list in metres."""

from __future__ import annotations

import os
import warnings
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from orchardvision.geometry.alignment import check_alignment
from orchardvision.geometry.boxes import as_boxes
from orchardvision.geometry.camera import Camera, CameraLike, camera_of
from orchardvision.geometry.transforms import as_transform
from orchardvision.io.arrays import to_numbers
from orchardvision.io.depth import read_provenance
from orchardvision.io.errors import InputError, field_of, reading
from orchardvision.io.files import PathLike, new_folder, read_json, write_json
from orchardvision.io.hub import resolve
from orchardvision.io.images import ImageLike, Photos, load_image
from orchardvision.locate.bounds import (
    BALL_ERROR,
    UNCALIBRATED_ERROR,
    FitBounds,
    SizeScale,
    own_size_errors,
)
from orchardvision.locate.hanging import down_of, guessed_axes, quarter_turns
from orchardvision.locate.measuring import Fitted, measure_fruit
from orchardvision.locate.outside_finds import LEAST_SCORE, from_boxes, from_masks
from orchardvision.predictors.axes import AxisPredictor
from orchardvision.predictors.depth import DepthPredictor
from orchardvision.predictors.masks import MaskPredictor
from orchardvision.predictors.opening import (
    LOCATOR_PARTS,
    LOCATOR_SETTINGS,
    is_exported_locator,
    open_model,
)
from orchardvision.results import Axes, DepthMap, Fruits, Instances
from orchardvision.results.depth import DepthLike

if TYPE_CHECKING:  # the stereo checks' imports would slow every start
    from orchardvision.predictors.stereo import StereoPredictor

SIZE_SCALE_LIMITS = (0.5, 2.0)
SURELY_FRUIT = 0.5
SETTINGS = ("size_scale", "size_scale_error")
OPTIONAL_PARTS = ("stereo", "monocular")
FAST_STEREO = "rdnet-fast.rendered"


class FruitLocator:
    """Says where each fruit is, how big, and which way it hangs.

    Each model is given as such, or as a bundled name, a weight folder, an exported folder or a Hub
    id. By default it is the bundled one. The two for depth are opened when first needed.

    Args:
        segmenter: An `AppleMaskRCNN`.
        pose: An `ApplePose`.
        stereo: A `StereoRDNet`, for frames with a right view. By default, the fast one.
        monocular: A `DepthHRNet` or `DepthSFFNet`, for frames with neither that nor depth.
        size_scale: The factor on every diameter, which `calibrate` finds.
        size_scale_error: That factor's bound, as a share. By default, an uncalibrated camera's.
        device: Where the models that are opened here run.

    Example:
        ```python
        locator = FruitLocator.from_pretrained()
        fruits = locator.locate("tree.jpg", camera="camera.json", depth="depth.png")
        fruits.centers_m, fruits.diameters_m, fruits.axes
        ```
    """

    def __init__(
        self,
        *,
        segmenter: MaskPredictor | PathLike | None = None,
        pose: AxisPredictor | PathLike | None = None,
        stereo: StereoPredictor | PathLike | None = None,
        monocular: DepthPredictor | PathLike | None = None,
        size_scale: float = 1.0,
        size_scale_error: float = UNCALIBRATED_ERROR,
        device: Any = "cpu",
    ) -> None:
        self.size_scale = _checked_scale(size_scale)
        if not 0 <= size_scale_error < 1:
            raise InputError(f"size_scale_error is a share from 0 to 1, not {size_scale_error}")
        self.size_scale_error = size_scale_error
        self.device = str(device)
        self.segmenter: MaskPredictor = open_model("segment", segmenter, device=self.device)
        self.pose: AxisPredictor = open_model("direction", pose, device=self.device)
        self._stereo = FAST_STEREO if stereo is None else stereo
        self._monocular = monocular

    @classmethod
    def from_pretrained(cls, folder: PathLike | None = None, **changes: Any) -> FruitLocator:
        """The bundled locator, or an exported one. `changes` are the constructor's."""
        if folder is None:
            return cls(**changes)
        path = resolve(Path(folder))
        if not is_exported_locator(path):
            raise InputError(f"{folder}: not an exported locator; give one model as segmenter=...")
        settings = read_json(path / LOCATOR_SETTINGS)
        with reading(path / LOCATOR_SETTINGS):
            stored: dict[str, Any] = {
                name: field_of(settings, name, int | float) for name in SETTINGS if name in settings
            }
        stored.update(dict.fromkeys(LOCATOR_PARTS.values(), path))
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
        camera: CameraLike | None = None,
        depth: DepthLike | None = None,
        right: ImageLike | None = None,
        depth_scale: float | None = None,
        camera_to_robot: ArrayLike | PathLike | None = None,
        masks: ArrayLike | Instances | None = None,
        boxes: ArrayLike | None = None,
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
                the optical frame to the robot's. Fruit are taken to hang against the robot's z.
            masks: Measure these finds of another detector: (N, H, W), or an (H, W) map of ids.
            boxes: Or these, as (N, 4) xyxy. Each is outlined here.
            min_score: The lowest score to keep.
            scale: 2 finds tinier fruit, and 0.5 is faster.

        Returns:
            Every fruit that was found, surest first, or each given one in its order. What could
            not be measured is NaN.

        Raises:
            ValueError: The photo, its camera and its depth do not fit together.
        """
        if depth is not None and right is not None:
            raise InputError("give depth or a right view, not both")
        if masks is not None and boxes is not None:
            raise InputError("give masks or boxes, not both")
        pixels = load_image(image)
        transform = None if camera_to_robot is None else as_transform(camera_to_robot)
        lens = camera_of(image, pixels.shape, camera or _camera_in(depth))
        if lens is None:
            raise InputError(
                "positions need a camera, and the photo's EXIF data give no focal length"
            )
        if right is not None:
            lens.check_baseline()  # before the slow part
        if masks is not None:
            found = from_masks(masks, pixels, self.segmenter.classes[0])
        elif boxes is not None:
            own = self.segmenter.predict(pixels, min_score=LEAST_SCORE, scale=scale)
            found = from_boxes(as_boxes(boxes, pixels), own)
        else:
            found = self.segmenter.predict(pixels, min_score=min_score, scale=scale)
        depths = self._depth_of(found, lens, depth, right, depth_scale)
        fitted = Fitted(
            SizeScale(self.size_scale, self.size_scale_error),
            FitBounds(*self.segmenter.fit_bounds or ()),
            self.pose.axis_bounds,
            self.pose.classes,
        )
        find_axes = partial(self._axes_of, found, down_of(transform))
        return measure_fruit(found, find_axes, depths, lens, fitted, transform)

    def _axes_of(self, found: Instances, down: np.ndarray, is_located: np.ndarray) -> Axes:
        """Only a fruit with a position is worth the network's time. The others hang down."""
        axes = guessed_axes(found.boxes, found.image, down)
        seen = self.pose.predict(found.image, found.boxes[is_located], turns=quarter_turns(down))
        for name in ("stem", "calyx", "scores", "tilts"):
            getattr(axes, name)[is_located] = getattr(seen, name)
        return axes

    def _depth_of(
        self,
        found: Instances,
        camera: Camera,
        given: DepthLike | None,
        right: ImageLike | None,
        depth_scale: float | None,
    ) -> DepthMap:
        image = found.image
        if given is not None:
            depth = DepthMap.of(given, depth_scale or camera.depth_scale)
        elif right is not None:
            from orchardvision.locate.fruit_stereo import depth_at_fruit  # slow to import

            depth = depth_at_fruit(self.stereo, found, load_image(right), camera)
        else:
            depth = self.monocular.predict(image, camera=camera)
        if depth.scale_assumed:
            raise InputError("this depth rests on a guessed focal length, so it gives no positions")
        if depth.meters.shape != image.shape[:2]:
            raise InputError(
                f"the depth is {depth.meters.shape[1]}x{depth.meters.shape[0]} but the image and "
                f"its camera are {camera.width}x{camera.height}; align depth to colour first"
            )
        if depth.source == "sensor":
            check_alignment(image, depth.meters)
        if camera.baseline is None and depth.camera:  # saved stereo depth needs it for its bounds
            camera = replace(camera, baseline=depth.camera.baseline)
        return replace(depth, camera=camera, image=image)

    def calibrate(
        self, image: ImageLike, boxes: ArrayLike, diameters_m: ArrayLike, **frame: Any
    ) -> float:
        """Sets `size_scale` and `size_scale_error` from a ball or callipered fruit in plain view.

        Args:
            image: A frame that shows them.
            boxes: (N, 4) xyxy, roughly around each.
            diameters_m: (N,) their true diameters.
            **frame: The `camera`, and `depth` or `right`, as for `locate`.

        Returns:
            The factor on every diameter, to pass as `size_scale=` next time.
        """
        known = to_numbers(diameters_m, "each diameter").ravel()
        fruits = self.locate(image, boxes=boxes, **frame)
        if not 0 < len(known) == len(fruits):
            raise InputError(f"there are {len(fruits)} boxes and {len(known)} diameters")
        wanted = as_boxes(boxes, fruits.instances.image)
        is_sized = np.isfinite(fruits.diameters_m)
        for box, area, reason in zip(wanted, fruits.instances.areas, fruits.reasons, strict=True):
            if reason:
                cause = reason if area else "nothing round was found in it"
                problem = f"the box {box.tolist()} gives no size: {cause}"
                if not is_sized.any():
                    raise InputError(problem)
                warnings.warn(f"{problem}, so it is left out", stacklevel=2)
        known, fruits = known[is_sized], fruits[is_sized]
        factor, error = SizeScale.fit(known, fruits.diameters_m, own_size_errors(fruits))
        # A red ball passes for a fruit, but a user hangs up only one or two.
        may_be_balls = np.sum(fruits.scores >= SURELY_FRUIT) < max(3, len(fruits) / 2)
        self.size_scale = _checked_scale(self.size_scale * factor)
        self.size_scale_error = float(np.hypot(error, BALL_ERROR)) if may_be_balls else error
        return self.size_scale

    def export(
        self, folder: PathLike, *, int8: Photos | None = None, without: Collection[str] = ()
    ) -> Path:
        """Exports the models and the calibration, for `export.load`.

        Args:
            folder: A new or empty folder.
            int8: Quantise, with the ranges that these photos give: a folder, video or list.
            without: "stereo", "monocular" or both, which a robot with a depth camera never uses.

        Returns:
            The folder.
        """
        if not set(without) <= set(OPTIONAL_PARTS):
            raise InputError(f"without is a list of stereo, monocular or both, not {without!r}")
        models = {
            part: getattr(self, part) for part in LOCATOR_PARTS.values() if part not in without
        }
        if done := [part for part, model in models.items() if not hasattr(model, "export")]:
            raise InputError(f"the {done[0]} is an export itself; give its weights")
        with new_folder(folder) as staged:
            for part, model in models.items():
                model.export(staged / part, int8=int8)
            write_json(staged / LOCATOR_SETTINGS, {name: getattr(self, name) for name in SETTINGS})
        return Path(folder).expanduser()


def _camera_in(depth: DepthLike | None) -> Camera | None:
    """The camera that an estimate was made with, also once it is saved."""
    if isinstance(depth, str | os.PathLike) and (saved := read_provenance(depth)):
        return Camera(**saved.camera) if saved.camera else None
    return depth.camera if isinstance(depth, DepthMap) else None


def _checked_scale(factor: float) -> float:
    if not SIZE_SCALE_LIMITS[0] <= factor <= SIZE_SCALE_LIMITS[1]:
        raise InputError(
            f"a size scale of {factor:.3g} is not from 0.5 to 2; diameters are in metres, and the "
            "camera and its depth_scale must be the frame's own"
        )
    return factor
