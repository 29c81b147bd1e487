"""Disparity from a rectified pair."""

import warnings

from orchardvision.io.images import ImageLike, load_image
from orchardvision.matching import match_pair
from orchardvision.predictors.base import Predictor
from orchardvision.results import Disparity


class StereoPredictor(Predictor):
    """The graph takes two views and the disparities to try; see `matching.Matcher`."""

    def predict(
        self, left: ImageLike, right: ImageLike, *, max_disparity: int | None = None
    ) -> Disparity:
        """The disparity of every pixel in the left view of a rectified pair.

        Swapped or unrectified views give a warning and a result with no confidence.

        Args:
            left: A path, PIL image, RGB array or tensor.
            right: The other view, of the same size.
            max_disparity: The range to search, in pixels. By default a sixth of the width, at
                least 96, and more if the pair shows something nearer.
        """
        result = self.match(left, right, max_disparity)
        if result.problem:
            warnings.warn(f"not a usable pair: {result.problem}", stacklevel=2)
        return result

    def match(
        self, left: ImageLike, right: ImageLike, max_disparity: int | None = None
    ) -> Disparity:
        """The same, for a caller that reads the result's `problem` itself."""
        if max_disparity is None:
            max_disparity = self.config.arguments["max_disparity"]
        return match_pair(self.runner(), load_image(left), load_image(right), max_disparity)
