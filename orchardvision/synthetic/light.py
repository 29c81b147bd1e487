"""Sun, sky and lamp."""

from dataclasses import dataclass, replace

import numpy as np

from orchardvision.geometry.vectors import dot, unit
from orchardvision.synthetic.surfaces import Floats

SKY_SAMPLES = 7


@dataclass(frozen=True)
class Light:
    """A sun, and a sky that lights the scene from a few directions. Colours are linear RGB.

    At night a lamp takes the sun's place, `lamp_offset` metres from the camera.
    """

    sun_direction: Floats
    sun_colour: Floats
    sky_directions: Floats
    sky_colour: Floats
    cloud: float
    lamp_offset: Floats | None = None

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Light":
        """Front, side or back light at any hour, or an overcast sky."""
        heading = rng.uniform(0, 2 * np.pi)
        elevation = rng.uniform(0.15, 1.2)
        overcast = rng.random() < 0.3
        warmth = 0.3 * (1.2 - elevation) ** 2
        strength = 0 if overcast else rng.uniform(1, 4.5)
        cloud = 1.0 if overcast else rng.uniform(0, 1)
        index = np.arange(SKY_SAMPLES)
        return cls(
            _direction(np.array(heading), np.array(elevation)),
            strength * np.array([1.05, 1 - 0.3 * warmth, 0.9 - warmth], np.float32),
            _direction(rng.uniform(0, 7) + 2.4 * index, np.arcsin((index + 0.5) / SKY_SAMPLES)),
            cloud + (1 - cloud) * np.array([0.78, 0.95, 1.3], np.float32),
            cloud,
        )

    def at_night(self, rng: np.random.Generator) -> "Light":
        """A lamp beside the camera, under a nearly black sky."""
        return replace(
            self,
            sun_colour=np.exp(rng.normal(0, 0.1, 3)).astype(np.float32),
            sky_colour=np.full(3, rng.uniform(0, 0.01), np.float32),
            cloud=1.0,
            lamp_offset=rng.normal(0, (0.15, 0.05, 0.15)) - (0, 0.15, 0),
        )

    def sky(self, rays: Floats) -> Floats:
        """The (N, 3) radiance seen along rays that hit nothing."""
        rays = unit(rays)
        haze = (
            np.exp(-4 * rays[:, 2].clip(0, 1)) / 2 + dot(rays, self.sun_direction).clip(0, 1) ** 8
        )
        white = (haze + self.cloud**2).clip(0, 1)[:, None]
        return (1 - white) * (0.16, 0.36, 0.85) + white * 1.25 * self.sky_colour


def _direction(heading: Floats, elevation: Floats) -> Floats:
    level = np.cos(elevation)
    parts = level * np.sin(heading), level * np.cos(heading), np.sin(elevation)
    return np.stack(parts, axis=-1).astype(np.float32)
