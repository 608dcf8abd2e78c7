"""Randomness that depends on what is being drawn, never on the order of jobs."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from random import Random
from typing import TypeVar

T = TypeVar("T")


def digest(*parts: object) -> str:
    """A short, stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def derive_seed(*parts: object) -> int:
    return int(digest(*parts), 16) >> 1


def shuffled_cycle(items: Sequence[T], *parts: object) -> Iterator[T]:
    """Every item once, again and again, in a new order each time."""
    rng = Random(derive_seed(*parts))
    while items:
        yield from rng.sample(items, len(items))
