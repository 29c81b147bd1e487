"""Finding which way fruit hang."""

from numpy.typing import ArrayLike
from torch import Tensor

from orchardvision.io.images import ImageLike, load_image
from orchardvision.pointing import as_boxes, find_axes
from orchardvision.predictors.base import Predictor
from orchardvision.results import Axes


class AxisPredictor(Predictor):
    """The graph takes crops, and gives heatmaps, fields and the sines of the tilts."""

    def predict(self, image: ImageLike, boxes: ArrayLike | Tensor | None = None) -> Axes:
        """The axis of the fruit in each box.

        Args:
            image: A path, PIL image, RGB array or tensor.
            boxes: (N, 4) xyxy in upright pixels. Without any, the image is the crop of one fruit.
        """
        pixels, size = load_image(image), self.config.arguments["architecture"]["size"]
        return find_axes(self.runner(), size, pixels, as_boxes(boxes, pixels))
