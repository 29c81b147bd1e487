from contextlib import suppress
from threading import Event

import pytest

from orchardvision.cli._threads import read_ahead, write_behind


def test_the_next_frame_is_read_while_one_is_in_use_and_no_more(monkeypatch):
    monkeypatch.setattr("orchardvision.cli._threads.CLOSING_S", 60)
    made, second_is_made = [], Event()

    def frames():
        try:
            for number in range(1, 10):
                made.append(number)
                if number == 2:
                    second_is_made.set()
                yield number
        finally:
            made.append("closed")

    with read_ahead(frames()) as ahead:
        assert next(ahead) == 1
        assert second_is_made.wait(60)
    assert made == [1, 2, "closed"]


def test_an_interrupt_does_not_wait_for_a_long_read(monkeypatch):
    monkeypatch.setattr("orchardvision.cli._threads.CLOSING_S", 0)
    may_end, ended = Event(), Event()

    def frames():
        yield 1
        may_end.wait(60)
        ended.set()

    with suppress(KeyboardInterrupt), read_ahead(frames()) as ahead:
        next(ahead)
        raise KeyboardInterrupt
    assert not ended.is_set()
    may_end.set()


def test_a_write_runs_beside_the_caller_and_its_error_is_not_lost():
    caller_went_on = Event()

    def write():
        raise OSError(f"the caller went on: {caller_went_on.wait(60)}")

    def run():
        with write_behind() as start:
            start(write)
            caller_went_on.set()

    with pytest.raises(OSError, match="went on: True"):
        run()
