"""Read the tables that figures are drawn from, also after a spreadsheet has saved them."""

import math
from pathlib import Path

import pandas as pd

from winnow.errors import WinnowError
from winnow.importers.cells import is_empty
from winnow.importers.delimited import csv_rows
from winnow.importers.notes import Notes
from winnow.records import read_record
from winnow.tables.store import About

_KEY = {"seed": int, "lineage": str, "generation": int}
_CURE = "Run the study again to rewrite it, or take it back from git."
MAX_BYTES = 200 << 20


class Tables:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / "tables" if (folder / "tables").is_dir() else folder
        if not (self._folder / "generations.csv").is_file():
            raise WinnowError(
                f"{folder} holds no generations.csv. Name a study's tables, such as "
                "results/reference/quick or results/quick/tables."
            )
        if (self._folder / "study.json").exists():
            read_record(self._folder / "study.json", About)  # refuses a newer format

    def read(self, name: str, columns: dict[str, type]) -> pd.DataFrame:
        """The key and the given columns. Only a `float` column may have empty cells."""
        path, wanted = self._folder / f"{name}.csv", _KEY | columns
        if path.stat().st_size > MAX_BYTES:
            raise WinnowError(f"{path} is over {MAX_BYTES >> 20} MB. Draw fewer seeds or lineages.")
        notes, rows = Notes(), []
        for place, cells in csv_rows(path, lambda cell: cell.lower() in wanted, notes):
            row = {heading.lower(): cell.strip() for heading, cell in cells.items()}
            if missing := [column for column in wanted if column not in row]:
                raise WinnowError(f"{path} has no column `{missing[0]}`. {_CURE}")
            rows.append([_value(row[c], kind, place, c) for c, kind in wanted.items()])
        if notes.warnings or not rows:
            raise WinnowError(
                f"{path} {'is cut short' if notes.warnings else 'has no rows'}. {_CURE}"
            )
        return pd.DataFrame(rows, columns=list(wanted))


def _value(cell: str, kind: type, place: str, column: str) -> object:
    if kind is str and not cell:
        raise WinnowError(f"{place}: `{column}` is empty. {_CURE}")
    if kind is str:
        return cell
    if kind is float and is_empty(cell):
        return math.nan
    try:
        # No measure that is drawn reaches 1,000, so its comma can only be a decimal one.
        number = float(cell.replace(",", ".") if kind is float else cell)
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or (kind is int and not number.is_integer()):
        raise WinnowError(f"{place}: `{column}` is {cell!r}, which is not a plain number. {_CURE}")
    return kind(number)
