"""The depth boundary errors of iBims-1 (Koch et al., 2018)."""

from typing import Any, Literal

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from skimage.feature import canny
from torch import Tensor

from orchardvision.io.arrays import to_numpy
from orchardvision.io.errors import InputError
from orchardvision.metrics.base import OrchardMetric
from orchardvision.metrics.pixels import Maps, each_image

LIMIT_PX = 10.0
_CANNY_THRESHOLDS = {"truncated": (0.15, 0.3), "untruncated": (0.1, 0.2)}


def _distances_to(edges: NDArray[np.bool_]) -> np.ndarray:
    return cv2.distanceTransform((~edges).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


class DepthBoundaryError(OrchardMetric):
    """How far predicted depth edges lie from true ones, in pixels.

    `compute` gives `accuracy` (predicted edges to true ones), `completeness` (which also counts
    missed edges) and the number of `images` that had a true edge and so were scored. Only steps of
    about 15% of an image's depth range are edges, so a leaf on an apple is not one.

    Args:
        variant: The benchmark published two scripts. The later, "truncated", caps distances at
            10 px and counts both ways for completeness. The earlier, "untruncated", finds fainter
            edges and has no cap; the DepthHRNet paper's figures fit only that one.
    """

    higher_is_better = False

    totals: Tensor
    images: Tensor

    def __init__(
        self, variant: Literal["truncated", "untruncated"] = "truncated", **kwargs: Any
    ) -> None:
        super().__init__(variant, **kwargs)
        if variant not in _CANNY_THRESHOLDS:
            raise InputError(f'variant must be "truncated" or "untruncated", not {variant!r}')
        self.variant = variant
        self.add_state("totals", torch.zeros(2), dist_reduce_fx="sum")
        self.add_state("images", torch.tensor(0), dist_reduce_fx="sum")

    def update(self, preds: Maps, target: Maps, edges: Maps | None = None) -> None:
        """Adds depth maps or results.

        Without labelled bool `edges`, the true edges are detected in `target`, and both maps are
        searched only where it is known.
        """
        for image in each_image(preds, target, target if edges is None else edges):
            prediction, truth, labelled = (to_numpy(each, float) for each in image)
            if edges is None:
                true_edges = self._detect(truth)
                prediction = np.where(np.isfinite(truth) & (truth > 0), prediction, np.nan)
            else:
                true_edges = labelled > 0
            if true_edges.any():
                self.totals += self.totals.new_tensor(
                    self._errors(self._detect(prediction), true_edges)
                )
                self.images += 1

    def _detect(self, depth: NDArray[np.float64]) -> NDArray[np.bool_]:
        known = np.isfinite(depth) & (depth > 0)
        values = depth[known]
        if len(values) == 0 or (span := np.ptp(values)) == 0:
            return np.zeros_like(known)
        normalised = np.where(known, depth - values.min(), 0) / span
        return np.asarray(canny(normalised, 2**0.5, *_CANNY_THRESHOLDS[self.variant], mask=known))

    def _errors(self, found: NDArray[np.bool_], true: NDArray[np.bool_]) -> tuple[float, float]:
        to_true = _distances_to(true)[found]
        near = to_true[to_true < LIMIT_PX]
        if len(near) == 0:
            return LIMIT_PX, LIMIT_PX
        to_found = _distances_to(found)[true]
        if self.variant == "untruncated":
            return near.mean(), to_found.mean()
        return near.mean(), np.concatenate([to_true, to_found]).clip(max=LIMIT_PX).mean()

    def compute(self) -> dict[str, Tensor]:
        """The mean errors so far; NaN if no image had a true edge."""
        accuracy, completeness = self.totals / self.images
        return {"accuracy": accuracy, "completeness": completeness, "images": self.images.float()}
