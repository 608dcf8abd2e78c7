"""What the Python functions take in place of the commands' paths."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from winnow.errors import WinnowError
from winnow.logs.read.episodes import Reader
from winnow.records import Episode

Source = str | os.PathLike[str] | Iterable[Any]


def paths_or_rows(source: Source) -> tuple[list[Path], Iterator[Any]]:
    """Its paths, or else its rows."""
    if isinstance(source, str | os.PathLike):
        return [Path(source)], iter(())
    if not isinstance(source, Iterable) or isinstance(source, Mapping):
        kind = type(source).__name__
        raise WinnowError(f"A {kind} holds no rows. Give a path, dictionaries or a data frame.")
    items = iter(
        source.to_dict("records")
        if hasattr(source, "iloc") and hasattr(source, "to_dict")
        else source
    )
    first = [item for _, item in zip([0], items, strict=False)]
    if first and isinstance(first[0], str | os.PathLike):
        return [Path(path) for path in chain(first, items)], iter(())
    return [], chain(first, items)


def episodes_of(reader: Reader, source: Source, name: str, in_order: bool) -> Iterator[Episode]:
    paths, rows = paths_or_rows(source)
    return reader.files(paths, in_order) if paths else reader.objects(rows, name)
