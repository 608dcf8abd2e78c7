"""Read the tables that figures are drawn from, also after a spreadsheet has saved them."""

import codecs
import csv
import io
import math
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from winnow.errors import WinnowError
from winnow.records import read_record
from winnow.tables.store import About

_KEY = {"seed": int, "lineage": str, "generation": int}
_EMPTY = {"", "na", "n/a", "nan", "null", "none"}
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
        lines = _lines(path)
        header = next((cells for _, cells in lines if "generation" in map(str.lower, cells)), [])
        header = [cell.lower() for cell in header]
        if missing := [column for column in wanted if column not in header]:
            raise WinnowError(f"{path} has no column `{missing[0]}`. {_CURE}")
        rows = []
        for number, cells in lines:
            if len(cells) < len(header) or any(cells[len(header) :]):
                problem = f"{len(cells)} cells under {len(header)} headings"
                raise WinnowError(f"{path}, line {number}: {problem}. {_CURE}")
            place = f"{path}, line {number}"
            rows.append(
                [_value(cells[header.index(c)], kind, place, c) for c, kind in wanted.items()]
            )
        if not rows:
            raise WinnowError(f"{path} has no rows. {_CURE}")
        return pd.DataFrame(rows, columns=list(wanted))


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    if path.stat().st_size > MAX_BYTES:
        raise WinnowError(f"{path} is over {MAX_BYTES >> 20} MB. Draw fewer seeds or lineages.")
    data = path.read_bytes()
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if wide else "utf-8-sig", errors="replace")
    header = next((line for line in text.splitlines() if "generation" in line.lower()), "")
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=max(",;\t|", key=header.count),
        skipinitialspace=True,
    )
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield reader.line_num, stripped
    except csv.Error as error:
        raise WinnowError(f"{path}, line {reader.line_num}: {error}. {_CURE}") from None


def _value(cell: str, kind: type, place: str, column: str) -> object:
    if kind is str and not cell:
        raise WinnowError(f"{place}: `{column}` is empty. {_CURE}")
    if kind is str:
        return cell
    if kind is float and cell.lower() in _EMPTY:
        return math.nan
    try:
        # No measure that is drawn reaches 1,000, so its comma can only be a decimal one.
        number = float(cell.replace(",", ".") if kind is float else cell)
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or (kind is int and not number.is_integer()):
        raise WinnowError(f"{place}: `{column}` is {cell!r}, which is not a plain number. {_CURE}")
    return kind(number)
