"""The rows of a CSV file, as programs and spreadsheets write it."""

import csv
import gzip
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO

from winnow.errors import WinnowError
from winnow.util import text_files as text
from winnow.util.json_io import MAX_DOCUMENT, Values, json_values, loads
from winnow.util.notes import Notes

_DELIMITERS = ",;\t|"
_TITLE_LINES = 30
_FEW_VALUES = 4


def csv_rows(
    path: Path, is_heading: Callable[[str], bool], notes: Notes
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row with its place. The header is the early line with the most known headings."""
    csv.field_size_limit(text.MAX_LINE)
    with text.opened(path) as file:
        source = text.lines(file, path)
        opening = list(islice(source, _TITLE_LINES))
        if not opening:
            return
        skipped, delimiter = _find_header(opening, is_heading)
        ended, open_quote = True, False
        pending: list[str] = []  # the first lines of the row that is being read
        last_column: set[str] = set()

        def watched() -> Iterator[str]:
            nonlocal ended, open_quote
            for line in chain(opening[skipped:], source):
                ended = line.endswith(("\n", "\r"))
                if len(pending) < _TITLE_LINES:
                    pending.append(line)
                yield line
            open_quote = True  # if an error comes after this, the file ended within a cell

        reader = csv.reader(watched(), delimiter=delimiter, skipinitialspace=True, strict=True)
        start = width = 0
        try:
            header = _header(next(reader), f"{path}, line {skipped + 1}")
            width = max((n + 1 for n, name in enumerate(header) if name), default=0)
            start = reader.line_num
            pending.clear()
            for cells in reader:
                pending.clear()
                place, start = f"{path}, line {skipped + start + 1}", reader.line_num
                if not any(cell.strip() for cell in cells) or _stripped(cells) == header:
                    continue
                short = len(cells) < width
                if not ended and (short or text.is_cut(file) or _is_stump(cells[-1], last_column)):
                    notes.warn(f"{place} is cut short, and was left out.")
                    return
                if short or any(cell.strip() for cell in cells[len(header) :]):
                    raise WinnowError(
                        f"{place}: {len(cells)} cells under {width} headings. Mend or delete the "
                        f"row; a cell that holds {delimiter!r} needs quotes around it."
                    )
                if len(last_column) <= _FEW_VALUES:
                    last_column.add(cells[-1].strip())
                yield place, {name: cell for name, cell in zip(header, cells, strict=False) if name}
        except csv.Error as error:
            place = f"{path}, line {skipped + start + 1}"
            if open_quote and not ended and not _are_rows(pending[1:], delimiter, width):
                rest = (
                    f", with the {n} lines after it" if (n := reader.line_num - start - 1) else ""
                )
                notes.warn(f"{place} is cut short, and was left out{rest}.")
                return
            problem = "a quote opens here and never closes" if open_quote else error
            raise WinnowError(f"{place}: {problem}. Mend the row's quotes.") from None


def _is_stump(cell: str, earlier: set[str]) -> bool:
    """Whether a cell is only the start of one of its column's few values, as `Fal` is."""
    cell = cell.strip()
    if len(earlier) > _FEW_VALUES or cell in earlier or not (cell.isalpha() or not cell):
        return False
    return any(value.startswith(cell) for value in earlier)


def _are_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether a stray quote has swallowed rows, and not the lines of a text."""
    return sum(line.count(delimiter) >= max(1, width - 1) for line in lines) > len(lines) / 2


def _find_header(opening: list[str], is_heading: Callable[[str], bool]) -> tuple[int, str]:
    def headings(choice: tuple[int, str]) -> tuple[int, int]:
        cells = [cell.strip(' "\r\n') for cell in opening[choice[0]][:100_000].split(choice[1])]
        known = len({cell.lower() for cell in cells if is_heading(cell)})
        plain = all(len(cell) < 200 and not re.fullmatch(r"[-+\d.,]+", cell) for cell in cells)
        return (known if plain else 0), min(len(cells), 2)

    choices = ((number, delimiter) for number in range(len(opening)) for delimiter in _DELIMITERS)
    return max(choices, key=headings)


def _stripped(cells: list[str]) -> list[str]:
    return [cell.strip().lstrip("\ufeff") for cell in cells]


def _header(cells: list[str], place: str) -> list[str]:
    header = _stripped(cells)
    if twice := next((name for name in header if name and header.count(name) > 1), None):
        raise WinnowError(f"{place}: two columns are headed `{twice}`. Rename or delete one.")
    return header


# MERGED: The raw values in a file of any supported kind.

SUFFIXES = (".jsonl", ".ndjson", ".json", ".traj", ".eval", ".csv", ".tsv", ".parquet")
_BATCH = 256  # rows


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def values(path: Path, is_heading: Callable[[str], bool], notes: Notes) -> Values:
    """A file with no telling suffix is JSON if it opens like it, and otherwise CSV."""
    kind = suffix(path)
    if kind == ".parquet":
        return _parquet(path)
    if kind == ".eval":
        return _inspect_archive(path)
    if kind not in SUFFIXES:
        with text.opened(path) as file:
            kind = ".json" if file.read(200).lstrip().startswith(("{", "[")) else ".csv"
    if kind in (".csv", ".tsv"):
        return csv_rows(path, is_heading, notes)
    return json_values(path, kind in (".jsonl", ".ndjson"), notes)


def _parquet(path: Path) -> Values:
    import pyarrow
    from pyarrow import parquet

    try:
        with path.open("rb") as raw, tempfile.TemporaryFile() as unpacked:
            file: IO[bytes] = raw
            if raw.peek(2).startswith(b"\x1f\x8b"):
                shutil.copyfileobj(gzip.GzipFile(fileobj=raw), file := unpacked)
            table = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            rows = (row for batch in table.iter_batches(_BATCH) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield f"{path}, row {number}", row
    except (pyarrow.ArrowException, OSError, EOFError, zlib.error) as error:
        raise WinnowError(f"{path} is not a whole Parquet file ({error}). Copy it again.") from None


def _inspect_archive(path: Path) -> Values:
    """Each sample as a log of its own."""
    try:
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                place = f"{path}, {entry.filename}"
                if not (entry.filename.startswith("samples/") and entry.filename.endswith(".json")):
                    continue
                if entry.file_size > MAX_DOCUMENT:
                    raise WinnowError(f"{place} is over {MAX_DOCUMENT >> 20} MB. Leave it out.")
                sample = loads(archive.read(entry).decode(errors="replace"), place)
                yield place, {"eval": {}, "samples": [sample]}
    except (zipfile.BadZipFile, NotImplementedError, RuntimeError, zlib.error, EOFError) as error:
        raise WinnowError(
            f"{path} cannot be unpacked ({error}). Convert it: inspect log convert --to json."
        ) from None
