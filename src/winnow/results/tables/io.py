"""The tables' files."""

import csv
import math
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from winnow.errors import WinnowError
from winnow.logs.read.cells import is_empty
from winnow.logs.read.files import csv_rows
from winnow.records import Record, read_record
from winnow.util.files import replacing
from winnow.util.notes import Notes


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


# MERGED: Read a study's tables, also after a spreadsheet has saved them.

KEY = {"seed": int, "lineage": str, "generation": int}
_CURE = "Run the study again to rewrite it, or take it back from git."
_LARGE = ("rows", "episodes", "successes", "bytes", "bytes_mean")
MAX_BYTES = 200 << 20


class Tables:
    def __init__(self, folder: Path, lineages: Sequence[str] = ()) -> None:
        """With `lineages`, every table has just those, in that order."""
        self._lineages = list(dict.fromkeys(lineages))
        self._folder = folder / "tables" if (folder / "tables").is_dir() else folder
        if not any((self._folder / f"{name}.csv").is_file() for name in ("generations", "niches")):
            raise WinnowError(
                f"{folder} holds no generations.csv. Name a study's tables, such as "
                "results/reference/quick or results/quick/tables."
            )
        if (self._folder / "study.json").exists():
            read_record(self._folder / "study.json", About)  # refuses a newer format

    def columns(self, name: str) -> list[str]:
        return next((list(row) for _, row in self._rows(name, KEY, Notes())), [])

    def numeric_columns(self, name: str) -> list[str]:
        rows = [row for _, row in self._rows(name, KEY, Notes())]
        return [c for c in (rows[0] if rows else ()) if all(_is_number(row[c]) for row in rows)]

    def has_rows(self, name: str) -> bool:
        path = self._folder / f"{name}.csv"
        return path.is_file() and path.stat().st_size > len("\r\n")

    def read(self, name: str, columns: dict[str, type], key: dict[str, type] = KEY) -> pd.DataFrame:
        """The key and the given columns. Only a `float` column may have empty cells."""
        path, wanted = self._folder / f"{name}.csv", key | columns
        notes, rows = Notes(), []
        for place, row in self._rows(name, wanted, notes):
            if missing := [column for column in wanted if column not in row]:
                raise WinnowError(f"{path} has no column `{missing[0]}`. {_CURE}")
            rows.append([_value(row[c], kind, place, c) for c, kind in wanted.items()])
        if notes.warnings or not rows:
            raise WinnowError(
                f"{path} {'is cut short' if notes.warnings else 'has no rows'}. {_CURE}"
            )
        table = pd.DataFrame(rows, columns=list(wanted))
        return self._chosen(table, path) if self._lineages and "lineage" in key else table

    def _chosen(self, table: pd.DataFrame, path: Path) -> pd.DataFrame:
        known = list(table.lineage.unique())
        if absent := [name for name in self._lineages if name not in known]:
            raise WinnowError(
                f"{path} has no lineage `{absent[0]}`. Choose from: {', '.join(known)}."
            )
        return pd.concat([table[table.lineage == name] for name in self._lineages])

    def _rows(
        self, name: str, wanted: Collection[str], notes: Notes
    ) -> Iterator[tuple[str, dict[str, str]]]:
        path = self._folder / f"{name}.csv"
        if not path.is_file():
            raise WinnowError(f"{path} is missing. {_CURE}")
        if path.stat().st_size > MAX_BYTES:
            raise WinnowError(f"{path} is over {MAX_BYTES >> 20} MB. Keep fewer seeds or lineages.")
        for place, cells in csv_rows(path, lambda cell: cell.lower() in wanted, notes):
            yield place, {heading.lower(): cell.strip() for heading, cell in cells.items()}


def _is_number(cell: str) -> bool:
    return is_empty(cell) or bool(re.fullmatch(r"[-+\d.,eE]+", cell))


def _value(cell: str, kind: type, place: str, column: str) -> object:
    if kind is str and not cell:
        raise WinnowError(f"{place}: `{column}` is empty. {_CURE}")
    if kind is str:
        return cell
    if kind is float and is_empty(cell):
        return math.nan
    try:
        # A comma is a decimal one. Where it may part thousands, the cell is refused.
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell) and column.endswith(_LARGE):
            raise ValueError(cell)
        number = float(cell.replace(",", ".") if kind is float else cell)
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or (kind is int and not number.is_integer()):
        raise WinnowError(f"{place}: `{column}` is {cell!r}, which is not a plain number. {_CURE}")
    return kind(number)
