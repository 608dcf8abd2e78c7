"""Write a study's tables as CSV, and read them back, also after a spreadsheet has saved them."""

import csv
import math
import re
from collections.abc import Sequence
from functools import cache
from io import StringIO
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from winnow.errors import NOT_UTF8, WinnowError
from winnow.records import Record, read_record
from winnow.util.files import replacing

KEY = {"seed": int, "lineage": str, "generation": int}
_SEARCH_KEY = {"seed": int, "archive": str}
MAX_BYTES = 200 << 20
_MAX_TITLE_LINES = 30
_CURE = "Run the study again to rewrite it, or take it back from git."
_EMPTY = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "<na>"}
_LARGE = ("rows", "episodes", "successes", "bytes", "bytes_mean")  # columns that may pass 1,000


class StudyInfo(Record):
    """study.json, which says what made the tables beside it. Its `format` is theirs too."""

    settings: dict[str, Any]
    model_revision: str
    embedder_revision: str
    packages: dict[str, str]

    @property
    def start_note(self) -> str:
        """The sentence that declares a warm start, wherever the study's results are shown."""
        notes, merged = [], self.settings.get("warm_start", {})
        if steps := merged.get("steps", 0):
            shared = "" if merged.get("seed") is None else ", which all seeds share"
            notes.append(f"The base model had a supervised warm start of {steps} steps{shared}.")
        if steps := self.settings.get("rl", {}).get("warm_start", 0):
            notes.append(f"Generation 1 had a supervised warm start of {steps} steps.")
        if examples := self.settings.get("rl", {}).get("rewrite_examples", 0):
            notes.append(f"It included {examples} examples of a rewrite.")
        for name, own in self.settings.get("lineages", {}).items():
            for section, key in (("warm_start", "steps"), ("rl", "warm_start")):
                steps = own.get(section, {}).get(key)
                if steps is not None and steps != self.settings[section][key]:
                    start = f"a supervised warm start of {steps} steps" if steps else "none"
                    notes.append(f"The lineage {name} had {start}.")
            if (count := own.get("rl", {}).get("rewrite_examples", examples)) != examples:
                notes.append(f"The warm start of {name} had {count} examples of rewrites.")
        return " ".join(notes)


def write_table(path: Path, rows: Sequence[dict[str, Any]], heading: Sequence[str] = ()) -> None:
    """Write rows under the first one's keys, or only `heading` if there are none."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(rows[0] if rows else heading)
        writer.writerows([_cell(value) for value in row.values()] for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return round(value, 5) + 0.0  # adding zero turns -0.0 into 0.0
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"  # so that a spreadsheet does not run it as a formula
    return value


class Tables:
    """A study's folder of tables."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "tables" if (folder / "tables").is_dir() else folder
        self._cells = cache(read_cells)
        if not any(self.path(name).is_file() for name in ("generations", "niches")):
            raise WinnowError(
                f"{folder} holds no generations.csv. Name a study's tables, such as "
                "results/reference/retention or results/quick/tables."
            )
        info = self._folder / "study.json"  # reading it refuses a newer format
        about = read_record(info, StudyInfo) if info.exists() else None
        self.settings = about.settings if about else {}
        self.start_note = about.start_note if about else ""

    def path(self, name: str) -> Path:
        return self._folder / f"{name}.csv"

    def columns(self, name: str) -> list[str]:
        return list(self._rows(name))

    def numeric_columns(self, name: str) -> list[str]:
        return [column for column, cells in self._rows(name).items() if _holds_numbers(cells)]

    def has_rows(self, name: str) -> bool:
        return self.path(name).is_file() and not self._cells(self.path(name)).empty

    def read(self, name: str, columns: dict[str, type]) -> pd.DataFrame:
        """Read the key and the given columns. Only a `float` column may have empty cells."""
        path, key = self.path(name), _SEARCH_KEY if name == "search" else KEY
        cells, table = self._rows(name), pd.DataFrame()
        for column, kind in (key | columns).items():
            if column not in cells:
                raise WinnowError(f"{path} has no column `{column}`. {_CURE}")
            texts = cells[column].str.strip().items()
            table[column] = [_value(text, kind, f"{path}, line {n}", column) for n, text in texts]
        return table

    def _rows(self, name: str) -> pd.DataFrame:
        if (cells := self._cells(self.path(name))).empty:
            raise WinnowError(f"{self.path(name)} has no rows. {_CURE}")
        return cells


def read_cells(path: Path) -> pd.DataFrame:
    """Read a table as text, indexed by line number, without its title or any empty rows."""
    if not path.is_file():
        raise WinnowError(f"{path} is missing. {_CURE}")
    if path.stat().st_size > MAX_BYTES:
        raise WinnowError(f"{path} is over {MAX_BYTES >> 20} MB. Keep fewer seeds or lineages.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        if not text.strip():
            return pd.DataFrame()
        skipped, separator = _find_header(text)
        cells = pd.read_csv(
            StringIO("\n" * skipped + text.split("\n", skipped)[-1]),  # a title may hold any quotes
            sep=separator,
            skiprows=skipped,
            header=None,
            dtype=str,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            engine="python",  # which alone tells a missing cell (NaN) from an empty one
        )
    except UnicodeDecodeError:
        raise WinnowError(f"{path}: {NOT_UTF8}") from None
    except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise WinnowError(f"{path}: {error}. Mend the row's quotes, or delete it.") from None
    heights = 1 + cells.fillna("").sum(axis=1).str.count("\n")  # a quoted cell may span lines
    cells.index = skipped + 1 + heights.cumsum() - heights
    return _under_header(cells, path)


def _find_header(text: str) -> tuple[int, str]:
    """Find the early line that names most of the key. Give its index and its separator."""
    lines = text.lower().split("\n", _MAX_TITLE_LINES)[:_MAX_TITLE_LINES]

    def score(choice: tuple[int, str]) -> tuple[int, bool]:
        cells = [cell.strip(' "') for cell in lines[choice[0]].split(choice[1])]
        return len(KEY.keys() & cells), len(cells) > 1

    return max(product(range(len(lines)), ",;\t|"), key=score)


def _under_header(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Name the columns by the first row, and check that each later row fills them."""
    header = cells.iloc[0].str.strip().str.lower()
    named = header[header != ""]
    if len(twice := named[named.duplicated()]):
        raise WinnowError(f"{path}: two columns are headed `{twice.iloc[0]}`. Delete one.")
    is_blank = cells.fillna("").sum(axis=1).str.strip() == ""
    is_header = (cells == cells.iloc[0]).all(axis=1)  # it repeats where tables were joined
    rows = cells.loc[~is_blank & ~is_header, named.index].set_axis(list(named), axis=1)
    if len(short := rows[rows.isna().any(axis=1)]):
        raise WinnowError(
            f"{path}, line {short.index[0]}: {short.iloc[0].count()} cells under {len(named)} "
            f"headings, so the row is cut short. {_CURE}"
        )
    return rows


def _holds_numbers(cells: pd.Series) -> bool:
    """One number is enough, so that a bad cell among numbers is reported with its line."""
    filled = {cell.strip().lower() for cell in cells} - _EMPTY
    return not filled or any(re.fullmatch(r"[-+\d\s.,e]+", cell) for cell in filled)


def _value(cell: str, kind: type, place: str, column: str) -> object:
    if kind is str and not cell:
        raise WinnowError(f"{place}: `{column}` is empty. {_CURE}")
    if kind is str:
        return cell
    if kind is float and cell.lower() in _EMPTY:
        return math.nan
    try:
        # A comma is a decimal comma. Where it could also separate thousands, the cell is refused.
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell) and column.endswith(_LARGE):
            raise ValueError(cell)
        number = float(cell.replace(",", ".") if kind is float else cell)
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or (kind is int and not number.is_integer()):
        raise WinnowError(f"{place}: `{column}` is {cell!r}, which is not a plain number. {_CURE}")
    return kind(number)
