"""The notebook picture that every result shows."""

import io
from abc import ABC, abstractmethod

from PIL import Image

NOTEBOOK_SIDE = 1280


class Plottable(ABC):
    """A result that can draw itself."""

    @abstractmethod
    def plot(self) -> Image.Image:
        """The result as a picture."""

    def _repr_png_(self) -> bytes:
        picture, file = self.plot(), io.BytesIO()
        picture.thumbnail((NOTEBOOK_SIDE, NOTEBOOK_SIDE))
        picture.save(file, "PNG")
        return file.getvalue()
