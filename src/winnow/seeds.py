"""Randomness that depends on what is being drawn, never on the order of jobs."""

import hashlib
import json


def digest(*parts: object) -> str:
    """A short, stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def derive_seed(*parts: object) -> int:
    return int(digest(*parts), 16) >> 1
