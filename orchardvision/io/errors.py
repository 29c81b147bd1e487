"""Telling a user's mistake from ours."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class InputError(ValueError):
    """A file or an argument is wrong, and the message says how. Commands print it as one line."""


@contextmanager
def reading(path: str | os.PathLike[str], *malformed: type[Exception]) -> Iterator[None]:
    """Puts a file's name before any `InputError` of the block.

    Args:
        path: The file.
        *malformed: What a library's parser in the block raises for bad content. Every other error
            is ours, and keeps its traceback.
    """
    mistakes: tuple[type[Exception], ...] = (InputError, *malformed)
    try:
        yield
    except mistakes as error:
        raise InputError(f"{path}: {error}") from error


def field_of(content: Any, name: str, kind: Any) -> Any:
    """A field of parsed JSON, which must be of that type. If that allows None, it may be absent."""
    if not isinstance(content, dict) or (name not in content and not isinstance(None, kind)):
        raise InputError(f"the field {name!r} is missing")
    if not isinstance(content.get(name), kind):
        raise InputError(f"the field {name!r} cannot be {content[name]!r:.40}")
    return content.get(name)
