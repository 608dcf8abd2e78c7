"""The rows of a CSV file, as programs and spreadsheets write it."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

from winnow.errors import WinnowError
from winnow.readers import text
from winnow.readers.notes import Notes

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
