"""Many small pictures of single apples from one orchard, for learning which way they hang."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from orchardvision.geometry.camera import Camera
from orchardvision.geometry.vectors import across, unit
from orchardvision.io.images import RGB
from orchardvision.synthetic.apples import Apples
from orchardvision.synthetic.forms import Forms
from orchardvision.synthetic.frame import Frame, shoot
from orchardvision.synthetic.labels import label_apples
from orchardvision.synthetic.light import Light
from orchardvision.synthetic.orchard import build_orchard
from orchardvision.synthetic.sensor import Sensor
from orchardvision.synthetic.style import Style, linear
from orchardvision.synthetic.surfaces import UP, Floats
from orchardvision.synthetic.textures import drawn_textures
from orchardvision.synthetic.tracer import Tracer
from orchardvision.synthetic.view import View

APPLE_SIZES_PX = (30, 85)
FIELD = 2.2
"""The width of a picture, in apples."""
MIN_VISIBLE_SHARE = 0.4
_SURVEY = Camera.centred(1500, 1700, focal=1300)  # decides what is meshed, and how finely
_FARTHEST_M = 2.2


def render_closeups(
    seed: int, count: int, backdrops: Sequence[RGB] = ()
) -> Iterator[tuple[Frame, int]]:
    """Up to `count` frames, each with the index in its `apples` of the one in the middle.

    Most seeds give apples of many varieties. Half turn them at random, so that neither the light
    nor the leaves around can tell the axis. Some have a piece of a backdrop behind the fruit.
    """
    rng = np.random.default_rng([seed, 7])
    style = Style.draw(rng)
    survey = View.draw(rng, style, _SURVEY, rng.uniform(0.8, 1.2))
    mesh, apples = build_orchard(seed, style, survey, lambda apples: _varied(rng, apples))
    tracer = Tracer(mesh, Light.draw(rng), drawn_textures(), survey.position)
    distances = np.linalg.norm(apples.centres - survey.position, axis=1)
    near = np.flatnonzero(survey.sees(apples.centres, 0) & (distances < _FARTHEST_M))
    for index in rng.permutation(np.tile(near, 5)):
        apple = apples[index]
        view = _aimed(rng, survey.position + rng.normal(0, 0.22, 3), apple)
        side = view.camera.width
        probes = side * (0.5 + rng.uniform(-0.35, 0.35, (2, 16)) / FIELD)
        hit = tracer.trace(view.position, view.rays(*probes)).apples == index + 1
        if hit.mean() < MIN_VISIBLE_SHARE:  # most are hidden, and this finds out cheaply
            continue
        samples = shoot(tracer, view)
        numbers = samples.apples.reshape(side, side)
        depth = samples.depth.reshape(side, side)
        ids, labels = label_apples(numbers, apples, mesh, view)
        middle = int(ids[numbers == index + 1].max(initial=0)) - 1
        if middle < 0 or labels.visible_shares[middle] < MIN_VISIBLE_SHARE:
            continue
        sensor = Sensor.draw(rng, samples.radiance[~samples.is_sky])
        radiance = samples.radiance.reshape(side, side, 3)
        if backdrops and rng.random() < 0.4:
            behind = depth > labels.centres[middle, 2] + rng.uniform(0.03, 0.15)
            radiance[behind] = (_piece(rng, backdrops, side) / sensor.gains)[behind]
        image = sensor.develop(radiance, rng)
        yield Frame(view.camera, image, depth, ids, labels, None, view.camera_to_world), middle
        if (count := count - 1) == 0:
            return


def _varied(rng: np.random.Generator, apples: Apples) -> Apples:
    if rng.random() < 0.7:
        heights = apples.diameters * rng.uniform(0.78, 1.1, len(apples))
        apples = replace(apples, heights=heights, forms=Forms.draw(rng, len(apples)))
    if rng.random() < 0.5:
        axes = unit(rng.normal(size=(len(apples), 3)))
        stalks = np.linalg.norm(apples.spurs - apples.centres, axis=1, keepdims=True)
        apples = replace(apples, axes=axes, spurs=apples.centres - stalks * axes)
    return apples


def _aimed(rng: np.random.Generator, position: Floats, apple: Apples) -> View:
    size = rng.uniform(*APPLE_SIZES_PX)
    side = round(FIELD * size)
    line = apple.centres - position
    forward = unit(line)
    camera = Camera.centred(side, side, float(size * np.linalg.norm(line) / apple.diameters))
    down = across(forward, -UP)
    return View(camera, position, np.stack([np.cross(down, forward), down, forward]))


def _piece(rng: np.random.Generator, photos: Sequence[RGB], side: int) -> Floats:
    photo = photos[int(rng.integers(len(photos)))]
    cut = min(round(side * rng.uniform(0.8, 1.8)), *photo.shape[:2])
    top, left = rng.integers(np.subtract(photo.shape[:2], cut) + 1)
    return linear(cv2.resize(photo[top : top + cut, left : left + cut], (side, side)) / 255)
