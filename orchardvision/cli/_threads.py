"""Reading and writing while the networks run. Each keeps its order, and holds one frame at most."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

CLOSING_S = 3
"""After Ctrl-C, a reader that is still indexing a long bag gets this long, and is then left."""

T = TypeVar("T")


class _Worker:
    """One thread that does jobs in order. Unlike an executor's, it lets the process end."""

    def __init__(self) -> None:
        self.jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        Thread(target=self._work, daemon=True).start()

    def submit(self, job: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self.jobs.put((job, future))
        return future

    def dismiss(self) -> None:
        self.jobs.put(None)

    def _work(self) -> None:
        for job, future in iter(self.jobs.get, None):
            try:
                future.set_result(job())
            except BaseException as error:
                future.set_exception(error)


@contextmanager
def read_ahead(items: Generator[T, None, None]) -> Iterator[Iterator[T]]:
    """The same items, of which a thread makes the next while the last is in use."""
    reader = _Worker()
    read = partial(next, items, None)

    def handed_over() -> Iterator[T]:
        coming = reader.submit(read)
        while (item := coming.result()) is not None:
            coming = reader.submit(read)
            yield item

    try:
        yield handed_over()
    finally:
        closed = reader.submit(items.close)  # SQLite closes only in the thread that opened it
        reader.dismiss()
        wait([closed], CLOSING_S)


@contextmanager
def write_behind() -> Iterator[Callable[[Callable[[], None]], None]]:
    """What starts a job in a thread. Its error is raised by the next start, or at the end."""
    writer = _Worker()
    running = writer.submit(lambda: None)

    def start(job: Callable[[], None]) -> None:
        nonlocal running
        running.result()
        running = writer.submit(job)

    try:
        yield start
    finally:
        writer.dismiss()
        running.result()
