"""Telling which depth model a set of weights belongs to."""

from orchardvision.hub.folder import read_config
from orchardvision.hub.sources import resolve
from orchardvision.io.files import PathLike
from orchardvision.models.depth import DepthModel
from orchardvision.models.depth_hrnet import DepthHRNet
from orchardvision.models.depth_sffnet import DepthSFFNet


def depth_family(source: PathLike | None, revision: str | None = None) -> type[DepthModel]:
    """The class whose `from_pretrained` opens a source. Without one, DepthHRNet."""
    if source is not None and read_config(resolve(source, revision)).model == "DepthSFFNet":
        return DepthSFFNet
    return DepthHRNet
