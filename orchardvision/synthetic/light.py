"""Sun and sky."""

from dataclasses import dataclass

import numpy as np

from orchardvision.synthetic.surfaces import Floats, dot, unit

SKY_SAMPLES = 7


@dataclass(frozen=True)
class Light:
    """A sun, and a sky that lights the scene from a few directions. Colours are linear RGB."""

    sun_direction: Floats
    sun_colour: Floats
    sky_directions: Floats
    sky_colour: Floats
    cloud: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Light":
        """Front, side or back light at any hour, or an overcast sky."""
        heading, elevation = rng.uniform(0, 2 * np.pi), rng.uniform(0.15, 1.2)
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
