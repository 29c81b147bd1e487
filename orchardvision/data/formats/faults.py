"""What a reader does with a bad file: stop there, or list it and go on."""

from collections.abc import Iterator
from contextlib import contextmanager

from orchardvision.io.errors import InputError


class Faults:
    """Raises the first fault or, given a list, appends each one. A message starts with its file."""

    def __init__(self, listed: list[str] | None = None) -> None:
        self.listed = listed

    def add(self, message: str) -> None:
        """Reports one."""
        with self.caught():
            raise InputError(message)

    @contextmanager
    def caught(self) -> Iterator[None]:
        """Reports what goes wrong in the block."""
        try:
            yield
        except (InputError, OSError) as error:
            if self.listed is None:
                raise
            self.listed.append(str(error))


STOP = Faults()
