"""Disparity from a rectified pair."""

import warnings
from dataclasses import replace
from typing import Any, overload

from orchardvision.geometry.pairs import check_pair
from orchardvision.io.images import RGB, ImageLike, ImageList, load_image
from orchardvision.predictors.base import Predictor, check_pairing
from orchardvision.predictors.matching import (
    MAX_FLAT_VOLUME,
    MAX_VOLUME,
    check_range,
    default_range,
    match_views,
)
from orchardvision.results import Disparity


class StereoPredictor(Predictor):
    """The network takes two views and the disparities to try; see `match_views`."""

    @overload
    def predict(
        self, left: ImageLike, right: ImageLike, *, max_disparity: int | None = ...
    ) -> Disparity: ...

    @overload
    def predict(
        self, left: ImageList, right: ImageList, *, max_disparity: int | None = ...
    ) -> list[Disparity]: ...

    def predict(
        self, left: Any, right: Any, *, max_disparity: int | None = None
    ) -> Disparity | list[Disparity]:
        """Finds the disparity of every pixel in the left view of a rectified pair.

        Args:
            left: A path, PIL image, RGB array or tensor; or a list of them.
            right: The other view, of the same size; or a list of them.
            max_disparity: The range to search, in pixels. By default a sixth of the width, at
                least 96, and more if the pair shows something nearer.

        Returns:
            The `Disparity`; for lists, a list of them. Swapped or unrectified views give a warning
            and a result with no confidence.
        """
        if isinstance(left, list | tuple):
            check_pairing(left, right, "right views")
            pairs = zip(left, right, strict=True)
            return [self.predict(*views, max_disparity=max_disparity) for views in pairs]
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
        check_range(max_disparity)
        left, right = load_image(left), load_image(right)
        check = check_pair(left, right)
        reach = max_disparity or default_range(left.shape[1], check)
        if check.nearest > reach:
            warnings.warn("the pair shows things too near for max_disparity", stacklevel=3)
        result = self.match_unchecked(left, right, reach)
        if check.problem:
            return replace(result, confidence=0 * result.confidence, problem=check.problem)
        return result

    def match_unchecked(self, left: RGB, right: RGB, reach: float, scale: float = 1) -> Disparity:
        """Matches views that are known to be a pair, over `reach` pixels and at that `scale`."""
        volume = MAX_FLAT_VOLUME if self.config.arguments["architecture"]["flat"] else MAX_VOLUME
        return match_views(self.infer, left, right, reach, volume, scale)
