"""What every metric shares: a plot, and staying itself inside a `MetricCollection`."""

from typing import Any

import torch
from torchmetrics import Metric


class OrchardMetric(Metric):
    """The base of the metrics.

    Args:
        *settings: Whatever changes the score.
    """

    full_state_update = False

    def __init__(self, *settings: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # A collection updates only one of any metrics whose states tie on the first batch, unless
        # the states' names differ.
        self.add_state(f"{type(self).__name__}{settings}", torch.tensor(0), dist_reduce_fx="sum")

    def plot(self, val: Any = None, ax: Any = None) -> Any:
        """Draws the score so far, or a list of earlier scores. Returns the figure and axes."""
        return self._plot(val, ax)
