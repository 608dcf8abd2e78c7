"""The tables' files."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from winnow.files import replacing
from winnow.records import Record


class About(Record):
    """study.json: what made the tables beside it. Its `format` is theirs too."""

    settings: dict[str, Any]
    model_revision: str
    embedder_revision: str
    packages: dict[str, str]


def write_table(path: Path, rows: Sequence[dict[str, Any]], heading: Sequence[str] = ()) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(rows[0] if rows else heading)
        writer.writerows([_cell(value) for value in row.values()] for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return round(value, 5) + 0.0  # and no negative zero
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"  # or a spreadsheet would run it
    return value
