"""Opening any source of weights as something that predicts."""

from typing import Any

import torch

import orchardvision
from orchardvision.hub.folder import read_config
from orchardvision.hub.sources import resolve
from orchardvision.io.files import PathLike
from orchardvision.predictors.base import Predictor
from orchardvision.runtime.exported import is_exported, open_exported
from orchardvision.tasks import TASKS


def open_model(
    task: str,
    source: Predictor | PathLike | None = None,
    *,
    revision: str | None = None,
    device: str = "cpu",
) -> Any:
    """A task's model, from a bundled name, a weight folder, an exported folder or a Hub id.

    A model that is given as such is only checked, and stays where it is.
    """
    families = TASKS[task]
    folder = None if source is None or isinstance(source, Predictor) else resolve(source, revision)
    family = source.config.model if isinstance(source, Predictor) else families[0]
    family = read_config(folder).model if folder else family
    if family not in families:
        name = source if folder else "the model"
        raise ValueError(f"{name}: these are {family} weights, not {families[0]} weights")
    if isinstance(source, Predictor):
        return source
    if folder and is_exported(folder):
        return open_exported(folder, device)
    return getattr(orchardvision, family).from_pretrained(folder, device=_checked(device))


def _checked(device: str) -> torch.device:
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"the device {device}: {error}") from error
