"""Look at the first rows of a log, to learn whether it holds episodes and in which columns."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from winnow.errors import WinnowError
from winnow.logs.read import cells, columns
from winnow.logs.read.columns import Fields
from winnow.logs.read.discovery import LogFile
from winnow.logs.read.events import without_events
from winnow.logs.read.files import read_values
from winnow.logs.read.formats import PLAIN, Row, rows_of
from winnow.util.notes import Notes

ROWS_TO_GUESS_FROM = 200
_TEXT_TO_GUESS_FROM = 50 << 20  # characters
_OUTCOMES = {*columns.OUTCOMES.split(), *columns.REWARDS.split()} - {"accuracy"}
_OF_MANY = re.compile(
    r"(?<![a-z])(?:avg|average|mean|total|num|n|summary|rate|event|type)(?![a-z])"
)


@dataclass
class Opening:
    """A log that has been opened. `sample` has those of its first rows that are episodes."""

    first: list[Row]
    rest: Iterator[Row]
    sample: list[Row]
    roles: dict[str, str]
    chosen: Mapping[str, str]  # the roles that were not guessed

    @property
    def holds_episodes(self) -> bool:
        return bool(self.roles.keys() & {"text", "summary"})


def rows_in(found: LogFile, notes: Notes) -> Iterator[Row]:
    """Yield a file's rows. One found in a folder has none if it holds no objects at all."""
    values = without_events(read_values(found.path, columns.is_heading, notes))
    for number, (place, value) in enumerate(values):
        if not (number or found.named or isinstance(value, Mapping)):
            return
        yield from rows_of(value, place, found.path)


def first_rows(rows: Iterator[Row]) -> Iterator[Row]:
    size = 0
    for row in islice(rows, ROWS_TO_GUESS_FROM):
        yield row
        size += sum(len(cell) for cell in row.fields.values() if isinstance(cell, str))
        if size > _TEXT_TO_GUESS_FROM:
            return


def open_log(rows: Iterator[Row], chosen: Mapping[str, str], named: bool) -> Opening:
    first: list[Row] = []
    try:
        first.extend(first_rows(rows))
    except WinnowError:
        # A bad row in a side file is for the reader of metrics to report.
        roles = columns.guess([row.fields for row in first], {}, "")
        if named or not first or "text" in chosen or roles.keys() & {"text", "summary"}:
            raise
    if not first:
        return Opening([], rows, [], {}, chosen)
    fields = [row.fields for row in first]
    try:
        roles = columns.guess(fields, chosen, first[0].place)
    except WinnowError:
        if named or columns.guess(fields, {}, first[0].place).keys() & {"text", "summary"}:
            raise
        roles = {}
    sample = [row for row in first if not is_other_line(row, roles)]
    if sample and len(sample) < len(first):
        roles = columns.guess([row.fields for row in sample], chosen, sample[0].place)
    return Opening(first, rows, sample or first, roles, chosen)


def is_other_line(row: Row, roles: Mapping[str, str]) -> bool:
    """Say whether a line among episodes is something else, such as a summary or the settings.

    A row that names a task, or has nothing but an outcome, is an episode that lacks its text.
    """
    if "text" not in roles or row.fields.get(roles["text"]) is not None or row.format is not PLAIN:
        return False
    if any(_holds(row.fields, roles.get(role)) for role in ("text", "summary", "task", "prompt")):
        return False
    names = {cells.plain_name(str(name)) for name, cell in row.fields.items() if cell is not None}
    return bool(names) and (not names & _OUTCOMES or any(map(_OF_MANY.search, names)))


def _holds(fields: Fields, name: str | None) -> bool:
    value = None if name is None else columns.get(fields, name)
    return value is not None and value is not columns.MISSING
