"""Pick lists of exact spheres with exact masks, without any network."""

import numpy as np

from orchardvision import Axes, Camera, DepthMap, Instances
from orchardvision.geometry.masks import MaskCrop
from orchardvision.locate.measuring import Fitted, measure_fruit

CAMERA = Camera.centred(640, 480, 400)
BLACK = np.zeros((480, 640, 3), np.uint8)
AXIS_BOUNDS = [(0.1, 120), (0.9, 10)]


def measure(
    meters,
    masks,
    camera=CAMERA,
    source="sensor",
    axis=(0, 20),
    tilt=0.0,
    image=BLACK,
    axis_score=1.0,
    camera_to_robot=None,
    **fitted,
):
    crops = tuple(map(MaskCrop.from_array, masks))
    boxes, ones = np.reshape([c.box for c in crops], (-1, 4)).astype(float), np.ones(len(crops))
    found = Instances(boxes, ones, np.zeros(len(crops), int), crops, ("apple",), image)
    middles, half = (boxes[:, :2] + boxes[:, 2:]) / 2, np.array(axis) / 2
    axes = Axes(middles - half, middles + half, axis_score * ones, tilt * ones, boxes, image)
    settings = Fitted(axis_bounds=AXIS_BOUNDS, **fitted)
    depth = DepthMap(meters, source=source)
    return measure_fruit(found, lambda _: axes, depth, camera, settings, camera_to_robot)
