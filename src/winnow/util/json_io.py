"""Read the values of a JSON or JSONL file, each with its place in the file."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from winnow.errors import WinnowError
from winnow.util.notes import Notes
from winnow.util.text_files import first_line, read_lines

MAX_DEPTH = 100
MAX_DOCUMENT = 200 << 20  # characters of a JSON file, which unlike JSONL is read whole
_DECODER = json.JSONDecoder(strict=False)  # a raw tab in a string is harmless
_VALUE_START = re.compile(r"[^\s,\ufeff\x00\x1a]")
_PART_OF_A_TOKEN = re.compile(r"[\w\\.+-]{0,12}\s*")

Values = Iterator[tuple[str, Any]]  # each with its place


class _CutShort(WinnowError):
    """The text ends inside a value, as in `"abc`, `tru` or `[1, `."""


def json_values(path: Path, one_a_line: bool, notes: Notes) -> Values:
    """Yield a file's values, or the items of its list. A last one cut short is a warning."""
    if one_a_line and not re.match(r"\[|\{$", first_line(path)):
        return _line_values(path, notes)
    return _document_values(path, notes)


def loads(source: str, place: str) -> Any:
    """Parse one whole value. An error names `place`."""
    try:
        return _within_depth(_DECODER.decode(source), source)
    except (ValueError, RecursionError) as error:
        raise _explained(error, place) from None


def _line_values(path: Path, notes: Notes) -> Values:
    cut: _CutShort | None = None
    for number, line in enumerate(read_lines(path, notes), 1):
        if not (source := line.strip(" \t\r\n,\ufeff\x00\x1a")):
            continue
        if cut:
            raise cut
        place = f"{path}, line {number}"
        try:
            yield place, loads(source, place)
        except _CutShort as error:
            if not source.startswith("{"):
                raise
            cut = error
    if cut:
        notes.warn_cut_short(place)


def _document_values(path: Path, notes: Notes) -> Values:
    """Decode the items one by one, and not with `json.load`, since their lines are their ids."""
    whole = io.StringIO(newline="\n")
    for part in read_lines(path, notes, MAX_DOCUMENT):
        whole.write(part)
        if whole.tell() > MAX_DOCUMENT:
            raise WinnowError(
                f"{path}: a JSON file may have up to {MAX_DOCUMENT >> 20} MB. Save the episodes "
                "one on each line of a .jsonl file, which may be of any size."
            )
    text = whole.getvalue()
    start, end, line, count, in_list = 0, 0, 1, 0, False
    while found := _VALUE_START.search(text, end):
        line += text.count("\n", start, found.start())
        start, end = found.span()
        if found[0] == ("]" if in_list else "["):
            in_list = not in_list
            continue
        place = f"{path}, line {line}" + (f", item {count + 1}" if in_list else "")
        try:
            value, end = _DECODER.raw_decode(text, start)
            yield place, _within_depth(value, text[start:end])
        except (ValueError, RecursionError) as error:
            problem = _explained(error, f"{path}, line {getattr(error, 'lineno', line)}")
            if not (count and isinstance(problem, _CutShort)):
                raise problem from None
            notes.warn_cut_short(place)
            return
        count += 1
    if in_list:
        notes.warn_cut_short(f"{path}, item {count + 1}")


def _within_depth(value: Any, source: str) -> Any:
    """Refuse deep nesting here, since the parser takes more of it than the code after it can."""
    level = [value] if source.count("[") + source.count("{") > MAX_DEPTH else []
    for _ in range(MAX_DEPTH + 1):
        if not (containers := [item for item in level if isinstance(item, dict | list)]):
            return value
        level = [v for item in containers for v in (item.values() if type(item) is dict else item)]
    raise RecursionError


def _explained(error: Exception, place: str) -> WinnowError:
    if isinstance(error, RecursionError):
        return WinnowError(f"{place}: JSON may nest up to {MAX_DEPTH} deep. Flatten this row.")
    if "integer string conversion" in str(error):
        return WinnowError(f"{place}: a number has too many digits for JSON. Put it in quotes.")
    kind, problem = WinnowError, str(error)
    if isinstance(error, json.JSONDecodeError):
        problem = f"{error.msg}, column {error.colno}"
        if "Unterminated" in error.msg or _PART_OF_A_TOKEN.fullmatch(error.doc, error.pos):
            kind = _CutShort
    return kind(f"{place}: not valid JSON ({problem}). Mend or delete that row.")
