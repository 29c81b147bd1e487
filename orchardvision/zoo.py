"""The one table of models. It names classes as strings, so that reading it imports nothing."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class Entry:
    """One model. Each class is given as "module:Class", below `orchardvision`.

    Attributes:
        task: What `fit`, `evaluate` and `export` call it.
        model: Its LightningModule.
        data: The DataModule that trains it.
        predictor: The class that holds its `predict`, which an export shares.
        also_does: Another task whose commands take its weights.
    """

    task: str
    model: str
    data: str
    predictor: str
    also_does: str | None = None

    @property
    def name(self) -> str:
        """The model's class name, which its `config.json` stores."""
        return self.model.partition(":")[2]


# fmt: off
_ENTRIES = (
    Entry("segment", "models.mask_rcnn:AppleMaskRCNN", "data:InstanceData",
          "predictors.masks:MaskPredictor"),
    Entry("depth", "models.depth_hrnet:DepthHRNet", "data:DepthData",
          "predictors.depth:DepthPredictor"),
    Entry("sffnet", "models.depth_sffnet:DepthSFFNet", "data:DepthData",
          "predictors.upsampling:GuidedDepthPredictor", also_does="depth"),
    Entry("stereo", "models.stereo:StereoRDNet", "data:StereoData",
          "predictors.stereo:StereoPredictor"),
    Entry("direction", "models.pose:ApplePose", "data:KeypointData",
          "predictors.axes:AxisPredictor"),
)
# fmt: on
MODELS = {entry.name: entry for entry in _ENTRIES}
TASKS = {entry.task: entry for entry in _ENTRIES}


def imported(name: str) -> Any:
    """What a "module:name" below `orchardvision` stands for."""
    return resolve_name(f"orchardvision.{name}")
