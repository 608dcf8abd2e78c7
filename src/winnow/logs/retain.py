"""`winnow.retain`, which the command of that name calls too."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from warnings import warn

from winnow.config.settings import EmbedderSettings, RehearsalSettings
from winnow.errors import WinnowError
from winnow.logs.history import Logs, Spool, json_line
from winnow.logs.read.columns import NAMES, is_heading
from winnow.logs.read.discovery import discover
from winnow.logs.read.episodes import Reader
from winnow.logs.read.files import values
from winnow.logs.read.formats import is_training_set
from winnow.logs.read.given import Source, episodes_of, paths_or_rows
from winnow.logs.read.verbatim import Verbatim
from winnow.logs.retention_rule import Named, RuleSource, named_rule
from winnow.records import TrainingRow
from winnow.retention.history import History
from winnow.retention.select import Retained, select
from winnow.util.files import replacing
from winnow.util.notes import Notes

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
    """The successes that a retention rule keeps, as chat rows that TRL trains on.

    `episodes` and `rehearsal` are each a path, several paths, rows as dictionaries, or a data
    frame. `rule` is a name such as "window:3", a YAML file, a dictionary of its keys, or a function
    of a `History`. With `out`, the rows are written there as JSONL too. The rest are the command's
    options. What needs care is a `UserWarning`, and bad input raises `winnow.WinnowError`.
    """
    request = Request(episodes, rehearsal, success, score, columns or {}, in_order, seed, embedder)
    with curate(request, rule, Path(out) if out else None) as curated:
        for line in curated.notes.warnings:
            warn(line, stacklevel=2)
        return list(curated.rows)


class Request(NamedTuple):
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


@contextmanager
def curate(request: Request, given: RuleSource, out: Path | None) -> Iterator[Curated]:
    named, notes = named_rule(given), Notes()
    if unknown := request.columns.keys() - NAMES.keys():
        raise WinnowError(
            f"`columns` has no role `{min(unknown)}`. Choose from: {', '.join(NAMES)}."
        )
    paths, rows = paths_or_rows(request.episodes)
    request = request._replace(episodes=paths or (list(rows) if named.guard else rows))
    general, more = paths_or_rows(() if request.rehearsal is None else request.rehearsal)
    request = request._replace(rehearsal=None if request.rehearsal is None else general or more)
    if out:
        _check_out(out, paths)
        _check_out(out, general)
    with tempfile.TemporaryFile() as file:
        spool = Spool(file)
        scored = bool(named.rule.top_share or named.rule.best_per_prompt or request.score)
        scored = scored or named.is_own or named.guard is not None or bool(named.rule.reseed)
        score = request.score if scored else "none"
        reader = Reader(notes, request.columns, request.success, verbatim=True, score=score)
        logs = Logs(
            episodes_of(reader, request.episodes, "episodes", request.in_order), named, spool, notes
        )
        history = logs.history(request.seed)
        if named.needs_basins:
            history = _analysed(history, logs, request, guarded=named.guard is not None)
        pool = _rehearsal(request.rehearsal, named, spool, notes)
        rule = named.rule
        if pool and rule.rehearsal is None:
            rule = rule.model_copy(update={"rehearsal": RehearsalSettings().share})
        kept, account = select(rule, history, pool, named.guard, own=named.own)

        scores = {row.reward for export in history.exports for row in export.rows}
        for line in [*_cautions(named, logs.has_failures, len(scores) > 1), *account.notes]:
            notes.warn(f"{line[0].upper()}{line[1:]}.")
        if out:
            with replacing(out) as draft, draft.open("w", encoding="utf-8") as written:
                written.writelines(json_line(spool.written(row)) for row in kept)
        taken = Counter(row.generation for row in kept)
        counts = {e.generation: (len(e.rows), taken[e.generation]) for e in history.exports}
        yield Curated(map(spool.written, kept), account, counts, notes)


def _check_out(out: Path, paths: list[Path]) -> None:
    if out.is_dir() or out.suffix.lower() not in (".jsonl", ".json", ".ndjson"):
        raise WinnowError(f"{out} is no name for a JSONL file. Name one such as rows.jsonl.")
    logs = (
        [found for found in discover(paths) if found.path.resolve() == out.resolve()]
        if paths
        else []
    )
    for found in logs:
        _, first = next(values(found.path, is_heading, Notes()), ("", None))
        if found.named or not is_training_set(first):
            raise WinnowError(f"{out} is one of the inputs, and would be lost. Name another file.")


def _analysed(history: History, logs: Logs, request: Request, guarded: bool) -> History:
    # These take seconds to import, which a plain rule need not wait for.
    from winnow.logs.diagnose import diagnose
    from winnow.logs.history import with_strategies, with_verdicts

    history = with_strategies(history, logs.tried, logs.summaries, request.embedder)
    if not guarded:
        return history
    found = diagnose(
        request.episodes,
        success=request.success,
        columns=request.columns,
        in_order=request.in_order,
        embedder=request.embedder,
    )
    return with_verdicts(history, found)


def _rehearsal(
    source: Source | None, named: Named, spool: Spool, notes: Notes
) -> list[TrainingRow]:
    if source is None:
        if named.rule.rehearsal:
            raise WinnowError("The rule asks for rehearsal rows. Name their file with --rehearsal.")
        return []
    own_notes = Notes()
    reader = Reader(own_notes, {"generation": "none"}, "all", verbatim=True, score="none")
    pool = [
        row.model_copy(update={"reason": "rehearsal", "generation": None})
        for episode in episodes_of(reader, source, "rehearsal", False)
        if isinstance(episode, Verbatim) and episode.split != "evaluation"
        for row in spool.add(episode, with_messages=False)
    ]
    notes.warnings |= own_notes.warnings
    if not pool:
        raise WinnowError("--rehearsal holds no reply. Give it rows of chat `messages`.")
    return pool


def _cautions(named: Named, failures: bool, graded: bool) -> Iterator[str]:
    if named.rule.generations.startswith("top:") and not failures:
        yield "the logs record no failure, so all generations tie, and the last were taken"
    if (named.rule.top_share or named.rule.best_per_prompt) and not graded:
        yield "all successes have the same score, so ties decided. Name a column with --score"
    if named.rule.steps:
        yield "`steps` has no effect here: give it to your trainer as max_steps"
