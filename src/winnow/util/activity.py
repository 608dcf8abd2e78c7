"""How far the work of this process has got, for a progress display to read from another thread."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
# As a log call's `extra`, it has `winnow run` print the message, as it does every warning.
PRINTED = {"printed": True}
_parts: dict[object, str] = {}  # from the outermost loop to the innermost


def current() -> str:
    """Such as `round 2, 64 of 256 attempts, token 12 of 64`."""
    return ", ".join(filter(None, _parts.copy().values()))


@contextmanager
def part(text: str = "") -> Iterator[Callable[[str], None]]:
    """Add a part to the description, and yield a function that rewrites it."""
    _parts[key := object()] = text
    try:
        yield lambda text: _parts.update({key: text})
    finally:
        del _parts[key]


def counted(items: Sequence[T], name: str) -> Iterator[T]:
    """Yield the items, and describe the one in hand, as in `step 3 of 8`. One alone is left out."""
    with part() as say:
        for number, item in enumerate(items, 1):
            say(f"{name} {number} of {len(items)}" if len(items) > 1 else "")
            yield item
