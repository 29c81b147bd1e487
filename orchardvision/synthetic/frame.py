"""One labelled frame from one seed."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.segmentation import find_boundaries

from orchardvision.geometry.camera import Camera, as_camera
from orchardvision.io.files import PathLike
from orchardvision.io.images import RGB, load_image
from orchardvision.synthetic.labels import AppleLabels, label_apples
from orchardvision.synthetic.light import Light
from orchardvision.synthetic.orchard import build_orchard
from orchardvision.synthetic.sensor import Sensor
from orchardvision.synthetic.style import Style, linear
from orchardvision.synthetic.surfaces import Floats
from orchardvision.synthetic.textures import drawn_textures, textures_from
from orchardvision.synthetic.tracer import SKY_DEPTH_M, Samples, Tracer
from orchardvision.synthetic.view import View

DEFAULT_CAMERA = Camera.centred(640, 480, focal=520)
MAX_PIXELS = 3840 * 2160
DISTANCE_LIMITS_M = (0.3, 10.0)


@dataclass(frozen=True, eq=False, repr=False)
class Frame:
    """A rendered photo and its exact labels, which hold for the ray through each pixel's centre.

    Attributes:
        image: (H, W, 3), the left view of a pair.
        depth: (H, W) metres. The sky is at 60.
        ids: (H, W) 0, or 1 + the index in `apples`.
        right: The rectified right view, if the camera has a baseline.
    """

    camera: Camera
    image: RGB
    depth: Floats
    ids: NDArray[np.int32]
    apples: AppleLabels
    right: RGB | None

    @property
    def disparity(self) -> Floats:
        """(H, W) pixels: what is at column x of `image` is at x - disparity of `right`."""
        if self.camera.baseline is None:
            raise ValueError("this frame was rendered without a baseline")
        return self.camera.fx * self.camera.baseline / self.depth

    @property
    def edges(self) -> NDArray[np.bool_]:
        """(H, W) whether a pixel has a neighbour with another id."""
        return np.asarray(find_boundaries(self.ids))


def render(
    seed: int,
    camera: Camera | PathLike = DEFAULT_CAMERA,
    *,
    distance: float | None = None,
    baseline: float | None = None,
    photos: Sequence[PathLike] = (),
) -> Frame:
    """Renders the orchard, light and view that a seed stands for.

    Args:
        seed: Any whole number from 0. It gives the same trees whatever the other arguments.
        camera: The image size and intrinsics, or their file.
        distance: Metres from the camera to the face of the canopy. By default, 0.6 to 3.
        baseline: Also render a right view from this many metres away.
        photos: One of these files takes the place of the sky and lends the ground its pattern.
    """
    camera = as_camera(camera) or DEFAULT_CAMERA
    _check(seed, camera, distance, baseline, photos)
    lens = () if baseline else camera.distortion  # a pair is rectified
    camera = replace(camera, baseline=baseline, doffs=0, distortion=lens)
    scene, pose, weather, shot = np.random.default_rng(seed).spawn(4)
    style = Style.draw(scene)
    view = View.draw(pose, style, camera, distance)
    mesh, apples = build_orchard(seed, style, view)
    photo = load_image(photos[int(scene.integers(len(photos)))]) if photos else None
    tracer = Tracer(
        mesh, Light.draw(weather), drawn_textures() if photo is None else textures_from(photo)
    )

    left = shoot(tracer, view)
    sensor = Sensor.draw(shot, left.radiance[~left.is_sky | left.is_sky.all()])

    def develop(samples: Samples, shift_px: float) -> RGB:
        radiance = samples.radiance.reshape(camera.height, camera.width, 3)
        if photo is not None:
            backdrop = linear(_backdrop(photo, camera, shift_px) / 255) / sensor.gains
            sky = samples.is_sky.reshape(camera.height, camera.width, 1)
            radiance = np.where(sky, backdrop.astype(np.float32), radiance)
        return sensor.develop(radiance, shot)

    image, right = develop(left, 0), None
    if baseline is not None:
        right = develop(
            shoot(tracer, view.shifted_right(baseline)), camera.fx * baseline / SKY_DEPTH_M
        )
    size = camera.height, camera.width
    ids, labels = label_apples(left.apples.reshape(size), apples, mesh, view)
    return Frame(camera, image, left.depth.reshape(size), ids, labels, right)


def _check(
    seed: int,
    camera: Camera,
    distance: float | None,
    baseline: float | None,
    photos: Sequence[PathLike],
) -> None:
    if isinstance(photos, str | os.PathLike):
        raise ValueError(f"photos must be a list of files, not the one path {photos}")
    if seed < 0:
        raise ValueError(f"a seed is at least 0, not {seed}")
    if camera.width * camera.height > MAX_PIXELS:
        raise ValueError(
            f"{camera.width}x{camera.height} has more pixels than the limit, 3840x2160"
        )
    if distance is not None and not DISTANCE_LIMITS_M[0] <= distance <= DISTANCE_LIMITS_M[1]:
        raise ValueError(f"distance must be from 0.3 to 10 metres, not {distance}")
    if baseline is not None and not 0 < baseline <= 0.3:
        raise ValueError(f"baseline must be above 0 and at most 0.3 metres, not {baseline}")


def shoot(tracer: Tracer, view: View) -> Samples:
    """One ray through the centre of each pixel, row by row."""
    rows, columns = np.indices((view.camera.height, view.camera.width), np.float32).reshape(2, -1)
    return tracer.trace(view.position, view.rays(columns, rows))


def _backdrop(photo: RGB, camera: Camera, shift_px: float) -> RGB:
    """The photo over the whole frame, moved left by the sky's disparity."""
    size = camera.width, camera.height
    fitted = cv2.resize(photo, size, interpolation=cv2.INTER_AREA)
    shift = np.array([[1, 0, -shift_px], [0, 1, 0]], float)
    return np.asarray(cv2.warpAffine(fitted, shift, size, borderMode=cv2.BORDER_REFLECT), np.uint8)
