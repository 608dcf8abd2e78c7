"""Keep an export's text and tokens on disk, while a rule chooses among rows without them."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from winnow.records import Record, TrainingRow, iter_records
from winnow.retention.text import Screened, screened


class RowHead(Record):
    """A training row without what makes it large."""

    weight: float = 1.0
    source: str
    generation: int | None = None
    group: str | None = None
    task_type: str | None = None
    reward: float | None = None
    reason: str = "verified"


class _Light(TrainingRow):
    place: tuple[Path, int]


class _LightScreened(_Light, Screened):
    """A light row for a rule that tells repeats or degenerate text."""


def light_rows(export: Path, screen: bool = False) -> list[TrainingRow]:
    """Read an export's rows with no messages or tokens, each with its place in the file."""
    heads = zip(iter_records(export, RowHead), _offsets(export), strict=True)
    rows = [_Light(messages=[], place=(export, offset), **vars(head)) for head, offset in heads]
    if not screen:
        return list(rows)
    texts = zip(rows, map(screened, iter_records(export, TrainingRow)), strict=True)
    return [
        _LightScreened(**vars(row), fingerprint=fingerprint, degenerate=degenerate)
        for row, (fingerprint, degenerate) in texts
    ]


def whole_rows(rows: Iterable[TrainingRow]) -> Iterator[TrainingRow]:
    """Read light rows back in full, with the weight and reason that the rule gave them."""
    with ExitStack() as files:
        opened = cache(lambda path: files.enter_context(path.open("rb")))
        for row in rows:
            if isinstance(row, _Light):
                (file := opened(row.place[0])).seek(row.place[1])
                stored = TrainingRow.model_validate_json(file.readline())
                yield stored.model_copy(update={"weight": row.weight, "reason": row.reason})
            else:
                yield row


def _offsets(export: Path) -> Iterator[int]:
    offset = 0
    with export.open("rb") as lines:
        for line in lines:
            if line.strip():
                yield offset
            offset += len(line)
