"""Record the time that a job spends on loading, as opposed to its work."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

spans: list[tuple[float, float]] = []


@contextmanager
def loading() -> Iterator[None]:
    started = time.time()
    try:
        yield
    finally:
        spans.append((started, time.time()))
