"""From a preset's name and a user's changes to a network's sizes."""

from collections.abc import Mapping
from dataclasses import fields, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import timm

from orchardvision.io.errors import InputError

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Preset = TypeVar("Preset")
Config = TypeVar("Config", bound="DataclassInstance")


def choose_preset(presets: Mapping[str, Preset], name: str) -> Preset:
    """The preset of that name, or an error that lists them."""
    if name not in presets:
        raise InputError(f"unknown preset {name!r}; choose from {', '.join(presets)}")
    return presets[name]


def _kind(value: Any) -> str:
    """What JSON would call it."""
    if isinstance(value, list | tuple | np.ndarray):
        return "array"
    return "number" if isinstance(value, Real) else type(value).__name__


def customised(config: Config, architecture: Mapping[str, Any] | None) -> Config:
    """The config with those changes. Another timm encoder brings its own input statistics."""
    if not isinstance(architecture, Mapping | None):
        raise InputError(f"architecture is a dict of sizes, not {architecture!r}")
    changes = dict(architecture or {})
    names = [field.name for field in fields(config)]
    if unknown := sorted(changes.keys() - names):
        raise InputError(f"architecture has no {unknown[0]!r}; choose from {', '.join(names)}")
    for name, value in changes.items():
        usual = getattr(config, name)
        if usual is not None and _kind(value) != _kind(usual):
            raise InputError(f"the architecture's {name} is like {usual!r}, not {value!r}")
    if timm.is_model(changes.get("encoder", "")):
        try:
            trained: Any = timm.get_pretrained_cfg(changes["encoder"])
        except RuntimeError as error:  # a known model with an unknown tag
            raise InputError(error) from error
        changes = {"mean": trained.mean, "std": trained.std} | changes
    return replace(config, **changes)
