"""From radiance to the 8-bit photo that a camera would save."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from orchardvision.io.images import RGB
from orchardvision.synthetic.surfaces import Floats


@dataclass(frozen=True)
class Sensor:
    """One shot's settings, which both views of a stereo pair share."""

    gains: Floats
    blur_px: float
    noise: float
    contrast: float
    sharpening: float
    jpeg_quality: int

    @classmethod
    def draw(cls, rng: np.random.Generator, metered: Floats) -> "Sensor":
        """Random settings, exposed for the (N, 3) radiance of the scene without its sky."""
        dim = rng.random() < 0.12
        level = rng.uniform(0.03, 0.08) if dim else rng.uniform(0.11, 0.34)
        return cls(
            gains=(level / metered.mean() * np.exp(rng.normal(0, (0.04, 0.01, 0.06)))).astype(
                np.float32
            ),
            blur_px=rng.uniform(0.4, 0.7) if rng.random() < 0.85 else rng.uniform(0.7, 1.4),
            noise=rng.uniform(0.003, 0.012) * (2 if dim else 1),
            contrast=rng.uniform(0, 0.5),
            sharpening=rng.uniform(0, 0.8),
            jpeg_quality=int(rng.integers(65, 98)),
        )

    def varied(self, rng: np.random.Generator) -> "Sensor":
        """The settings with a stronger colour cast, and at times bleached highlights."""
        overexposure = rng.uniform(1.5, 3.2) if rng.random() < 0.2 else 1
        gains = self.gains * overexposure * np.exp(rng.normal(0, (0.1, 0.03, 0.14)))
        return replace(self, gains=gains.astype(np.float32))

    def develop(self, radiance: Floats, rng: np.random.Generator) -> RGB:
        """The photo of (H, W, 3) radiance."""
        exposed = cv2.GaussianBlur((radiance * self.gains).clip(0, 2.5), (0, 0), self.blur_px)
        tones = (np.tanh(exposed) * 1.05).clip(0, 1) ** (1 / 2.2)
        tones += self.contrast * (tones * tones * (3 - 2 * tones) - tones)
        tones += self.noise * rng.standard_normal(tones.shape, np.float32)
        tones += self.sharpening * (tones - cv2.GaussianBlur(tones, (0, 0), 1.2))
        bgr = (tones[..., ::-1].clip(0, 1) * 255).round().astype(np.uint8)
        _, jpeg = cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality))
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB), np.uint8)
