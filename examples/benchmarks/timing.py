"""What the speed benchmarks share: a stopwatch, and Markdown tables."""

import statistics
import time
from collections.abc import Callable
from typing import Any


def seconds(call: Callable[[], Any]) -> float:
    time.sleep(0.05)  # until the last call's threads stop spinning
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def median_seconds(call: Callable[[], Any], rounds: int) -> float:
    """After one call that is not counted."""
    call()
    return statistics.median(seconds(call) for _ in range(rounds))


def in_ms(duration: float) -> str:
    return f"{1000 * duration:,.{0 if duration >= 0.01 else 1}f} ms"


def print_head(*names: str) -> None:
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)
