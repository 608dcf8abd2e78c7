"""The values of a JSON or JSONL file, one at a time, however long the file is."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from winnow.errors import WinnowError
from winnow.util import text_files as text
from winnow.util.notes import Notes

MAX_DEPTH = 100
MAX_DOCUMENT = 200 << 20  # characters, for a file that is one JSON object
_CHUNK = 1 << 20
_DECODER = json.JSONDecoder(strict=False)  # a raw tab in a string is harmless
_GAP = re.compile(r"[\s,\ufeff\x00\x1a]*")

Values = Iterator[tuple[str, Any]]  # each with its place


def json_values(path: Path, one_a_line: bool, notes: Notes) -> Values:
    """The items of a list at the top are values of their own."""
    with text.opened(path) as file:
        start = file.read(200).lstrip()
    with text.opened(path) as file:
        by_line = one_a_line and not re.match(r"\[|\{\s*[\r\n]", start)
        yield from (_by_line if by_line else _streamed)(file, path, notes)
        if text.is_cut(file):
            notes.warn(f"{path} is cut short: its gzip has no end.")


def loads(source: str, place: str) -> Any:
    """One whole value."""
    try:
        return _checked(_DECODER.decode(source), source, place)
    except (ValueError, RecursionError) as error:
        raise _explained(error, place) from None


def _by_line(file: TextIO, path: Path, notes: Notes) -> Values:
    cut: WinnowError | None = None
    for number, line in enumerate(text.lines(file, path), 1):
        if not (source := line.strip(" \t\r\n,\ufeff\x00\x1a")):
            continue
        if cut:
            raise cut
        place = f"{path}, line {number}"
        try:
            yield place, _checked(_DECODER.decode(source), source, place)
        except (ValueError, RecursionError) as error:
            cut = _explained(error, place)
            if not (source.startswith("{") and _ends_early(error)):
                raise cut from None
    if cut:
        notes.warn(f"{place} is cut short, and was left out.")


def _streamed(file: TextIO, path: Path, notes: Notes) -> Values:
    buffer, at, line, listed, count, more = "", 0, 1, False, 0, True
    while True:
        gap = _GAP.match(buffer, at)
        assert gap is not None
        at, line = gap.end(), line + gap[0].count("\n")
        place = f"{path}, line {line}" + (f", item {count + 1}" if listed else "")
        if buffer[at : at + 1] == ("]" if listed else "["):
            listed, at = not listed, at + 1
            continue
        try:
            value, end = _DECODER.raw_decode(buffer, at)
        except (ValueError, RecursionError) as error:
            if not _ends_early(error) or (not more and not count and at < len(buffer)):
                line += buffer.count("\n", at, getattr(error, "pos", at))
                raise _explained(error, f"{path}, line {line}") from None
            if not more:
                if listed or at < len(buffer):
                    notes.warn(f"{place} is cut short, and was left out.")
                return
            room = _room(len(buffer) - at, listed, place)
            chunk = file.read(min(room, max(_CHUNK, 3 * (len(buffer) - at))))
            buffer, at, more = buffer[at:] + chunk, 0, bool(chunk)
            continue
        source, at, count = buffer[at:end], end, count + 1
        yield place, _checked(value, source, place)
        line += source.count("\n")


def _room(held: int, listed: bool, place: str) -> int:
    if listed and held > text.MAX_LINE:
        raise text.too_long(place)
    if held > MAX_DOCUMENT:
        raise WinnowError(
            f"{place}: one JSON object may have up to {MAX_DOCUMENT >> 20} MB. Save the episodes "
            "as JSONL or as a JSON list, which may be of any size."
        )
    return (text.MAX_LINE if listed else MAX_DOCUMENT) + 1 - held


def _ends_early(error: Exception) -> bool:
    """As in `"abc`, `tru` or `[1, `."""
    if not isinstance(error, json.JSONDecodeError):
        return False
    rest = error.doc[error.pos : error.pos + 100].rstrip()
    at_end = len(error.doc) - error.pos < 100 and re.fullmatch(r"[\w\\.+-]{0,12}", rest)
    return error.msg.startswith("Unterminated string") or bool(at_end)


def _checked(value: Any, source: str, place: str) -> Any:
    level = [value] if source.count("[") + source.count("{") > MAX_DEPTH else []
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return value
        level = [v for item in containers for v in (item.values() if type(item) is dict else item)]
    raise _explained(RecursionError(), place)


def _explained(error: Exception, place: str) -> WinnowError:
    if isinstance(error, RecursionError):
        return WinnowError(f"{place}: JSON may nest up to {MAX_DEPTH} deep. Flatten this row.")
    problem = (
        f"{error.msg}, column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
    )
    return WinnowError(f"{place}: not valid JSON ({problem}). Mend or delete that row.")
