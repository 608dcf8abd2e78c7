"""Spend less time in Python's cycle collector while many records are built."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEW_OBJECTS = 200_000  # between two collections. Python 3.11 waits for 700


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """Episodes hold no cycles, so the collector would only scan them again and again."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_NEW_OBJECTS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
