"""Apply a retention rule to logs: `winnow.retain`, and what the command shares with it."""

import json
import os
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from warnings import warn

from winnow.config.settings import EmbedderSettings, RehearsalSettings, Retention
from winnow.errors import WinnowError
from winnow.logs.history import Spool, json_line, read_history
from winnow.logs.read.columns import NAMES, check_roles, is_heading
from winnow.logs.read.discovery import discover
from winnow.logs.read.episodes import Reader, Source, paths_or_rows
from winnow.logs.read.files import read_values
from winnow.logs.read.folders import skipped_line
from winnow.logs.read.formats import is_training_set
from winnow.logs.read.verbatim import Verbatim
from winnow.logs.retention_rule import RuleSource, load_rule
from winnow.records import TrainingRow
from winnow.retention.history import History
from winnow.retention.select import Retained, select
from winnow.retention.text import screened
from winnow.util.files import replacing
from winnow.util.notes import Notes
from winnow.util.outputs import require_replaceable

Row = dict[str, Any]


def retain(
    episodes: Source,
    rule: RuleSource,
    *,
    out: str | os.PathLike[str] | None = None,
    success: str | None = None,
    score: str | None = None,
    rehearsal: Source | None = None,
    columns: Mapping[str, str] | None = None,
    in_order: bool = False,
    seed: int = 0,
    embedder: str = EmbedderSettings().name,
) -> list[Row]:
    """Return the successes that a retention rule keeps, as chat rows that TRL trains on.

    `episodes` and `rehearsal` are each a path, several paths, rows as dictionaries, or a data
    frame. `rule` is a name such as "window:3", a YAML file, a dictionary of its keys, or a function
    of a `History`. With `out`, the rows are written there as JSONL too. The rest are the command's
    options. What needs care is a `UserWarning`, and bad input raises `winnow.WinnowError`.
    """
    columns = columns or {}
    request = RetainRequest(episodes, rehearsal, success, score, columns, in_order, seed, embedder)
    with curate(request, rule, Path(out) if out else None) as curated:
        for line in curated.notes.warnings:
            warn(line, stacklevel=2)
        return list(curated.rows)


class RetainRequest(NamedTuple):
    episodes: Source
    rehearsal: Source | None
    success: str | None
    score: str | None
    columns: Mapping[str, str]
    in_order: bool
    seed: int
    embedder: str


class Curated(NamedTuple):
    rows: Iterator[Row]
    account: Retained
    by_generation: dict[int, tuple[int, int]]  # the rows that it had, and that were kept
    notes: Notes
    repeats: int  # the rows whose text an earlier row has
    degenerate: int


@contextmanager
def curate(request: RetainRequest, given: RuleSource, out: Path | None) -> Iterator[Curated]:
    """Apply a rule, and write `out`. The rows can be read for as long as the context is open."""
    rule, notes = load_rule(given), Notes()
    settings = rule.settings
    check_roles(request.columns, NAMES)
    episodes = _apart_from(out, request.episodes)
    rehearsal = None if request.rehearsal is None else _apart_from(out, request.rehearsal)
    if settings.rehearsal and rehearsal is None:
        raise WinnowError("The rule asks for rehearsal rows. Name their file with --rehearsal.")
    if out:
        require_replaceable(out, "retain", _holds_only_retained_rows)
    ranks = (
        settings.top_share
        or settings.best_per_prompt
        or settings.reseed
        or settings.distinct
        or rule.is_own
    )
    score = request.score if request.score or ranks else "none"
    reader = Reader(notes, request.columns, request.success, verbatim=True, score=score)
    with tempfile.TemporaryFile() as file:
        spool = Spool(file)
        logged = reader.read(episodes, "episodes", request.in_order)
        history = read_history(logged, rule, spool, notes, request.seed, request.embedder)
        if skipped := [file.path.name for file in reader.side_files]:
            notes.say(skipped_line(skipped, "no episodes"))
        pool = [] if rehearsal is None else _rehearsal_rows(rehearsal, spool, notes)
        if pool and settings.rehearsal is None:
            settings = settings.model_copy(update={"rehearsal": RehearsalSettings().share})
        kept, account = select(settings, history, pool, rule.guard, own=rule.own)

        for line in [*_cautions(settings, history), *account.notes]:
            notes.warn(f"{line[0].upper()}{line[1:]}.")
        if out:
            with replacing(out) as draft, draft.open("w", encoding="utf-8") as written:
                written.writelines(json_line(spool.whole_row(row)) for row in kept)
        taken = Counter(row.generation for row in kept)
        counts = {e.generation: (len(e.rows), taken[e.generation]) for e in history.exports}
        texts = [screened(row) for row in kept if row.reason != "rehearsal"]
        repeats, degenerate = len(texts) - len(set(texts)), sum(looped for _, looped in texts)
        yield Curated(map(spool.whole_row, kept), account, counts, notes, repeats, degenerate)


def _apart_from(out: Path | None, source: Source) -> Source:
    """Return the source, once it is sure that `out` is a JSONL file and none of its logs."""
    if out and (out.is_dir() or out.suffix.lower() not in (".jsonl", ".json", ".ndjson")):
        raise WinnowError(f"{out} is no name for a JSONL file. Name one such as rows.jsonl.")
    paths, rows = paths_or_rows(source)
    if out and paths:
        for found in (
            found for found in discover(paths, Notes()) if found.path.resolve() == out.resolve()
        ):
            _, first = next(read_values(found.path, is_heading, Notes()), ("", None))
            if found.named or not is_training_set(first):
                raise WinnowError(
                    f"{out} is one of the inputs, and would be lost. Name another file."
                )
    return paths or rows


def _holds_only_retained_rows(path: Path) -> bool:
    with path.open("rb") as file:
        return all(is_training_set(json.loads(line)) for line in file if line.strip())


def _rehearsal_rows(source: Source, spool: Spool, notes: Notes) -> list[TrainingRow]:
    own_notes = Notes()
    reader = Reader(own_notes, {"generation": "none"}, "all", verbatim=True, score="none")
    pool = [
        row.model_copy(update={"reason": "rehearsal", "generation": None})
        for episode in reader.read(source, "rehearsal")
        if isinstance(episode, Verbatim) and episode.split != "evaluation"
        for row in spool.add(episode, with_messages=False)
    ]
    notes.warnings |= own_notes.warnings
    if not pool:
        raise WinnowError("--rehearsal holds no reply. Give it rows of chat `messages`.")
    return pool


def _cautions(settings: Retention, history: History) -> Iterator[str]:
    if settings.generations.startswith("top:") and all(
        e.success_rate == 1 for e in history.exports
    ):
        yield "the logs record no failure, so all generations tie, and the last were taken"
    scores = {row.reward for export in history.exports for row in export.rows}
    if (settings.top_share or settings.best_per_prompt) and len(scores) < 2:
        yield "all successes have the same score, so ties decided. Name a column with --score"
    if settings.steps:
        yield "`steps` has no effect here: give it to your trainer as max_steps"
