"""Where each apple is, how big, and which way it hangs: vision models for orchard robots."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from orchardvision.geometry.camera import Camera
    from orchardvision.hub.sources import SAMPLE
    from orchardvision.locate import FruitLocator
    from orchardvision.models.depth_hrnet import DepthHRNet
    from orchardvision.models.depth_sffnet import DepthSFFNet
    from orchardvision.models.mask_rcnn import AppleMaskRCNN
    from orchardvision.models.pose import ApplePose
    from orchardvision.models.stereo import StereoRDNet
    from orchardvision.results import Axes, DepthMap, Disparity, Fruits, Instances

__version__ = "0.1.0"
__all__ = [
    "SAMPLE",
    "AppleMaskRCNN",
    "ApplePose",
    "Axes",
    "Camera",
    "DepthHRNet",
    "DepthMap",
    "DepthSFFNet",
    "Disparity",
    "FruitLocator",
    "Fruits",
    "Instances",
    "StereoRDNet",
]

# Loaded on first use: importing torch and Lightning takes seconds.
_HOMES = {
    "SAMPLE": "hub.sources",
    "AppleMaskRCNN": "models.mask_rcnn",
    "ApplePose": "models.pose",
    "Axes": "results",
    "Camera": "geometry.camera",
    "DepthHRNet": "models.depth_hrnet",
    "DepthMap": "results",
    "DepthSFFNet": "models.depth_sffnet",
    "Disparity": "results",
    "FruitLocator": "locate",
    "Fruits": "results",
    "Instances": "results",
    "StereoRDNet": "models.stereo",
}


def __getattr__(name: str) -> Any:
    if name in ("augment", "data", "export", "losses", "metrics"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
