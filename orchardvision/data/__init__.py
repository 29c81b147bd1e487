"""DataModules, and the readers behind them."""

from orchardvision.data.depth import DepthData
from orchardvision.data.instances import InstanceData

__all__ = ["DepthData", "InstanceData"]
