"""Stem and calyx labels in Labelme files and in the text files beside single crops."""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from orchardvision.data.annotations import Annotation, Axis, LabelledPhoto
from orchardvision.io.files import read_text, reading
from orchardvision.io.images import image_size

ENDS = ("stem", "calyx")
BOX_PER_AXIS = 1.3
"""The width of an apple that is seen from the side, in lengths of its axis."""


def labelme_axes(shapes: list[dict[str, Any]]) -> list[tuple[Any, Axis]]:
    """Each line, drawn from stem to calyx, and each pair of named points, with its group id."""
    found, groups = [], dict[Any, dict[str, Any]]()
    for shape in shapes:
        kind, name = shape.get("shape_type"), str(shape["label"]).strip().lower()
        if kind == "line" or (kind == "linestrip" and len(shape["points"]) == 2):
            found.append((shape.get("group_id"), Axis.between(*shape["points"])))
        elif kind == "point":
            if name not in ENDS:
                raise ValueError(f"a point is called {shape['label']!r}; name them stem and calyx")
            group = groups.setdefault(shape.get("group_id"), {})
            if name in group:
                raise ValueError("give each fruit's stem and calyx points a group id of their own")
            [group[name]] = shape["points"]
    for key, ends in groups.items():
        if len(ends) < 2:
            raise ValueError(f"group {key} has only a {next(iter(ends))}; mark a hidden end too")
        found.append((key, Axis.between(ends["stem"], ends["calyx"])))
    return found


def with_axes(
    fruit: list[tuple[Any, Annotation]], axes: list[tuple[Any, Axis]], size: tuple[int, int]
) -> list[Annotation]:
    """Gives each axis to the fruit of its group, or else to the one that it lies on.

    In a photo with no boxes or outlines at all, each axis gets a box that its length suggests.
    """
    if not fruit:
        usual = np.median([math.dist(axis.stem, axis.calyx) for _, axis in axes] or [0])
        return [_boxed(axis, usual, size) for _, axis in axes]
    costs = sorted(
        (cost, line, owner)
        for line, (group, axis) in enumerate(axes)
        for owner, (key, one) in enumerate(fruit)
        if (cost := -1 if group is not None and group == key else _misfit(axis, one)) < 1.5
    )
    given, waiting = [one for _, one in fruit], set(range(len(axes)))
    for _, line, owner in costs:
        if line in waiting and given[owner].axis is None:
            given[owner] = replace(given[owner], axis=axes[line][1])
            waiting.remove(line)
    if waiting:
        x, y = axes[min(waiting)][1].stem
        raise ValueError(f"the axis from ({x:.0f}, {y:.0f}) has no box or outline of its own")
    return given


def _misfit(axis: Axis, fruit: Annotation) -> float:
    """How far the axis's middle is from the box's, in half sides."""
    low, high = np.reshape(fruit.box, (2, 2))
    return float(np.hypot(*(np.add(axis.stem, axis.calyx) - low - high)) / max(*(high - low), 1))


def _boxed(axis: Axis, usual_length: float, size: tuple[int, int]) -> Annotation:
    middle = np.add(axis.stem, axis.calyx) / 2
    half = BOX_PER_AXIS * max(math.dist(axis.stem, axis.calyx), usual_length) / 2
    return replace(Annotation.boxed("apple", [middle - half, middle + half], size), axis=axis)


def read_crop(image: Path, labels: Path) -> LabelledPhoto:
    """A picture of one fruit, whose text file has the stem's x and y and the calyx's, in pixels."""
    size, text = image_size(image), read_text(labels)
    with reading(labels):
        numbers = [float(word) for word in re.findall(r"[^\s,;()\[\]]+", text)]
        if len(numbers) != 4:
            raise ValueError(f"has {len(numbers)} numbers, not the x and y of a stem and a calyx")
        if max(numbers) <= 1:
            raise ValueError("the numbers must be pixels, but look like shares of the size")
        axis = Axis.between(numbers[:2], numbers[2:])
    return LabelledPhoto.create(
        image, size, [Annotation("apple", (0, 0, size[1], size[0]), axis=axis)]
    )
