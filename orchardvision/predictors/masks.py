"""Finding and outlining fruit."""

import torch
from torch import Tensor

from orchardvision.io.images import ImageLike, load_image
from orchardvision.nets.mask_rcnn import Detections
from orchardvision.predictors.base import Predictor
from orchardvision.results import Instances
from orchardvision.tiling import search_photo


class MaskPredictor(Predictor):
    """The graph takes tiles, the lowest score and box sizes, and gives each tile's `Detections`."""

    @property
    def classes(self) -> tuple[str, ...]:
        """The class names."""
        return tuple(self.config.arguments["classes"])

    @property
    def tiles_at_once(self) -> int:
        """More than one only costs memory on a CPU."""
        return 1

    def predict(self, image: ImageLike, *, min_score: float = 0.5, scale: float = 1.0) -> Instances:
        """Finds and outlines the fruit in a photo of any size.

        Args:
            image: A path, PIL image, RGB array or tensor.
            min_score: The lowest score to keep. Scores fall with doubt about either the fruit
                or its extent.
            scale: The largest scale to search at. Fruit should be about 24 px wide or more at
                that scale: use 2 for tinier fruit, or 0.5 for speed when all are large.
        """
        if not 0 <= min_score <= 1:
            raise ValueError(f"min_score must lie between 0 and 1, not {min_score}")
        pixels, run = load_image(image), self.runner()

        def detect(tiles: Tensor, sides: Tensor) -> list[Detections]:
            fields = run(tiles, torch.tensor(float(min_score)), sides)
            return [Detections(*fields[start : start + 4]) for start in range(0, len(fields), 4)]

        nms_iou = self.config.arguments["architecture"]["nms_iou"]
        found = search_photo(pixels, detect, scale, nms_iou, min_score, self.tiles_at_once)
        return Instances(*found, self.classes, pixels)
