"""Reading and writing while the networks run. Each keeps its order, and holds one frame at most."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def read_ahead(items: Generator[T, None, None]) -> Iterator[Iterator[T]]:
    """The same items, of which a thread makes the next while the last is in use."""

    def handed_over() -> Iterator[T]:
        coming = reader.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = reader.submit(next, items, None)
            yield item

    with ThreadPoolExecutor(1) as reader:
        try:
            yield handed_over()
        finally:
            reader.submit(items.close).result()  # SQLite closes only in the thread that opened it


@contextmanager
def write_behind() -> Iterator[Callable[[Callable[[], None]], None]]:
    """What starts a job in a thread. Its error is raised by the next start, or at the end."""

    writer = ThreadPoolExecutor(1)
    running = writer.submit(lambda: None)

    def start(job: Callable[[], None]) -> None:
        nonlocal running
        running.result()
        running = writer.submit(job)

    with writer:
        try:
            yield start
        finally:
            running.result()
