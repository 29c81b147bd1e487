"""Which photos train and which validate."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from orchardvision.io.files import natural_order
from orchardvision.io.names import source_photo

SEQUENCE_FOLDERS = 4
"""From this many folders of photos on, each counts as one sequence and stays together."""


class HasPath(Protocol):
    """Anything read from one photo."""

    @property
    def path(self) -> Path: ...


Item = TypeVar("Item", bound=HasPath)


def hold_out(items: Sequence[Item], share: float) -> tuple[list[Item], list[Item]]:
    """Training and validation items, the same on every run, with no source photo in both.

    Numbered names with no other clue may be frames of a video, so the held-out ones are
    neighbours rather than spread among the rest.
    """
    by_folder = len({item.path.parent for item in items}) >= SEQUENCE_FOLDERS
    groups: dict[str, list[Item]] = {}
    for item in sorted(items, key=lambda item: natural_order(item.path)):
        scene = re.sub("-(im)?perfect$", "", str(item.path.parent))  # Middlebury has both
        source = scene if by_folder else source_photo(item.path)
        groups.setdefault(source, []).append(item)
    ordered = list(groups.values())
    if len(ordered) == 1:
        ordered = [[item] for item in ordered[0]]
    wanted = share * len(items)
    held: list[Item] = []
    if share > 0 and len(ordered) > 1:
        most = max(2 * wanted, min(map(len, ordered)))
        ordered.sort(key=lambda group: len(group) <= most)
        held = ordered.pop()  # the last of those that are not far too large, else the smallest
    while held and len(ordered) > 1 and len(held) + len(ordered[-1]) / 2 <= wanted:
        held = ordered.pop() + held
    return [item for group in ordered for item in group], held
