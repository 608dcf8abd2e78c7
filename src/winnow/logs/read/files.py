"""Read the raw values of a log file: JSON, JSONL, CSV, Parquet, Arrow or an Inspect archive."""

import csv
import re
import sys
import zlib
from collections.abc import Callable
from itertools import chain, islice
from pathlib import Path

from winnow.errors import WinnowError
from winnow.util.json_io import MAX_DOCUMENT, Values, json_values, loads
from winnow.util.notes import Notes
from winnow.util.text_files import MAX_LINE, first_line, read_lines

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

SUFFIXES = (".jsonl", ".ndjson", ".json", ".traj", ".eval", ".csv", ".tsv", ".parquet", ".arrow")
_DELIMITERS = ",;\t|"
_TITLE_LINES = 30
_KEPT = "\ud800"  # no UTF-8 text holds this, and spaces after it are not skipped


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_tensorboard(path: Path) -> bool:
    return ".tfevents." in path.name or path.suffix == ".tfevents"


def read_values(path: Path, is_heading: Callable[[str], bool], notes: Notes) -> Values:
    """Read a file by its suffix. With an unknown one it is JSONL if it opens so, or else CSV."""
    kind = suffix(path)
    if kind not in SUFFIXES:
        kind = ".jsonl" if first_line(path).startswith(("{", "[")) else ".csv"
    if kind in (".parquet", ".arrow"):
        from winnow.logs.read.parquet import table_rows  # pyarrow is slow to import

        return table_rows(path, is_arrow=kind == ".arrow")
    if kind == ".eval":
        return _inspect_archive(path, notes)
    if kind in (".csv", ".tsv"):
        return csv_rows(path, is_heading, notes)
    return json_values(path, kind in (".jsonl", ".ndjson"), notes)


def csv_rows(path: Path, is_heading: Callable[[str], bool], notes: Notes) -> Values:
    """Yield each row as a dictionary. A last line that is visibly cut short is a warning."""
    csv.field_size_limit(MAX_LINE)
    lines = read_lines(path, notes)
    if not (opening := list(islice(lines, _TITLE_LINES))):
        return
    skipped, delimiter = _find_header(opening, is_heading)
    latest = ""  # the line that was read last
    watched = (latest := line for line in chain(opening[skipped:], lines))
    # A cell's leading spaces are its own, unless the header too has a space after each delimiter.
    padded = all(cell.startswith(" ") for cell in opening[skipped].rstrip().split(delimiter)[1:])
    padded &= delimiter in opening[skipped]
    if padded and f"{delimiter}  " not in opening[skipped]:  # any further spaces are the cell's
        own_spaces = re.compile(f'(?:^|(?<={re.escape(delimiter)} )) ++(?=[^"\\s])')
        watched = (own_spaces.sub(lambda it: _KEPT + it[0], line) for line in watched)
    reader = csv.reader(watched, delimiter=delimiter, skipinitialspace=padded, strict=True)
    start = skipped + 1  # the line on which the next row starts
    try:
        rows = ([cell.replace(_KEPT, "") for cell in row] if padded else row for row in reader)
        header = _header(next(rows), f"{path}, line {start}")
        width = max((n + 1 for n, name in enumerate(header) if name), default=0)
        start = skipped + reader.line_num + 1
        for cells in rows:
            place, start = f"{path}, line {start}", skipped + reader.line_num + 1
            if not any(cell.strip() for cell in cells) or _stripped(cells) == header:
                continue
            if len(cells) < width and not latest.endswith(("\n", "\r")):
                notes.warn_cut_short(place)
            elif len(cells) < width or any(cell.strip() for cell in cells[len(header) :]):
                raise WinnowError(
                    f"{place}: {len(cells)} cells under {width} headings. Mend or delete the "
                    f"row; a cell that holds {delimiter!r} needs quotes around it."
                )
            else:
                yield place, {name: cell for name, cell in zip(header, cells, strict=False) if name}
    except csv.Error as error:
        place = f"{path}, line {start}"
        if str(error) != "unexpected end of data":
            raise WinnowError(f"{place}: {error}. Mend the row's quotes.") from None
        if start < skipped + reader.line_num or latest.endswith(("\n", "\r")):
            raise WinnowError(
                f"{place}: a quote opens here and never closes. Mend the row's quotes, or delete "
                "the row if the file was cut short."
            ) from None
        notes.warn_cut_short(place)


def _find_header(opening: list[str], is_heading: Callable[[str], bool]) -> tuple[int, str]:
    """Return the index and delimiter of the early line that has the most known headings."""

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


def _inspect_archive(path: Path, notes: Notes) -> Values:
    """Yield each sample of an Inspect archive as a log of its own. A name's last entry wins."""
    try:
        with zipfile.ZipFile(path) as archive:
            latest = {entry.filename: entry for entry in archive.infolist()}
            if len(latest) < len(archive.infolist()):
                notes.warn(f"{path} holds some entries more than once. The later were kept.")
            for entry in latest.values():
                place = f"{path}, {entry.filename}"
                if not (entry.filename.startswith("samples/") and entry.filename.endswith(".json")):
                    continue
                if entry.file_size > MAX_DOCUMENT:
                    raise WinnowError(f"{place} is over {MAX_DOCUMENT >> 20} MB. Leave it out.")
                sample = loads(archive.read(entry).decode(errors="replace"), place)
                yield place, {"eval": {}, "samples": [sample]}
    except (zipfile.BadZipFile, ZstdError, RuntimeError, zlib.error, EOFError) as error:
        raise WinnowError(
            f"{path} cannot be unpacked ({error}). Convert it: inspect log convert --to json."
        ) from None
