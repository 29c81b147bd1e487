"""What `predict` returns."""

from orchardvision.results.depth import DepthMap
from orchardvision.results.instances import Instances

__all__ = ["DepthMap", "Instances"]
