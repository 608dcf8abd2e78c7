"""Check a name that the user chose against those that exist."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from winnow.errors import WinnowError


def require_known(path: Path, kind: str, asked: Iterable[Any], known: Sequence[Any]) -> None:
    """Refuse a seed, lineage or measure that `path` lacks, and list those that it has."""
    for name in asked:
        if name not in known:
            choices = ", ".join(map(str, known))
            raise WinnowError(f"{path} has no {kind} `{name}`. Choose from: {choices}.")
