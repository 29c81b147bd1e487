"""What every result shares: NumPy arrays, a notebook picture, and rows to index."""

import io
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

import numpy as np
from PIL import Image

from orchardvision.io.arrays import is_tensor, to_numpy

NOTEBOOK_SIDE = 1280
Self = TypeVar("Self")


class Result(ABC):
    """The base of the frozen dataclasses that `predict` returns. Given tensors become arrays."""

    def __post_init__(self) -> None:
        vars(self).update({k: to_numpy(v) for k, v in vars(self).items() if is_tensor(v)})

    @abstractmethod
    def plot(self) -> Image.Image:
        """The result as a picture."""

    def to(self: Self, device: Any) -> Self:
        """Itself, as arrays stay on the CPU. `Trainer.predict` calls this on what it gathers."""
        return self

    def _repr_png_(self) -> bytes:
        picture = self.plot()
        picture.thumbnail((NOTEBOOK_SIDE, NOTEBOOK_SIDE))
        file = io.BytesIO()
        picture.save(file, "PNG")
        return file.getvalue()


class FruitRows(Result):
    """A result with a row per fruit in each field, apart from those `of_the_frame`."""

    of_the_frame: ClassVar[tuple[str, ...]]

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self: Self, index: Any) -> Self:
        """The fruit that a number, slice, list or bool mask picks, as a result of this kind."""
        whole: Any = self
        if is_tensor(index) or isinstance(index, np.ndarray):
            index = index.tolist()  # an empty array holds floats, which could not index
        rows = np.arange(len(whole))[index].reshape(-1)
        chosen = {
            name: tuple(values[row] for row in rows) if isinstance(values, tuple) else values[rows]
            for name, values in vars(whole).items()
            if name not in whole.of_the_frame
        }
        return replace(whole, **chosen)
