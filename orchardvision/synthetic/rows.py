"""Dataclasses whose fields are arrays, or such dataclasses, with one row per thing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from typing_extensions import Self


class Rows:
    """Gives such a dataclass `len`, indexing and joining."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, index: Any) -> Self:
        return type(self)(**{name: values[index] for name, values in vars(self).items()})

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The rows of all parts."""
        fields = {name: [vars(part)[name] for part in parts] for name in vars(parts[0])}
        return cls(
            **{
                name: each[0].join(each) if isinstance(each[0], Rows) else np.concatenate(each)
                for name, each in fields.items()
            }
        )
