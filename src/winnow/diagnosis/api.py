"""`winnow.diagnose`, which the command of that name calls too."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from numbers import Integral
from pathlib import Path
from typing import Any

from winnow.config import DiversitySettings, EmbedderSettings
from winnow.diagnosis.examples import examples
from winnow.diagnosis.gather import gather
from winnow.diagnosis.section import section
from winnow.diversity.cache import VectorCache, cache_folder
from winnow.diversity.embedding import Embedder
from winnow.errors import WinnowError
from winnow.files import content_hash
from winnow.hub import model_folder
from winnow.importers.columns import NAMES
from winnow.importers.episodes import Reader
from winnow.importers.notes import Notes
from winnow.importers.signals import read_signals
from winnow.records import Episode, write_record
from winnow.report.page import write_report
from winnow.verdict.analysis import Analysis
from winnow.verdict.result import Diagnosis
from winnow.verdict.run import Loop

Source = str | os.PathLike[str] | Iterable[Any]
_SIGNAL_COLUMNS = {"signal_entropy": "entropy", "benchmark": "held_out"}


def diagnose(
    episodes: Source,
    *,
    out: str | os.PathLike[str] | None = None,
    evaluation: Source | None = None,
    signals: Source | None = None,
    success: str | None = None,
    task_types: int | None = None,
    columns: Mapping[str, str] | None = None,
    in_order: bool = False,
    pool: int | None = None,
    k: int | None = None,
    loop: Loop | None = None,
    embedder: str = EmbedderSettings().name,
) -> Diagnosis:
    """Say whether a training run is pruning its strategies or collapsing.

    `episodes`, `evaluation` and `signals` are each a path, several paths, rows as dictionaries, or
    a data frame. With `out`, diagnosis.json and report.html are written to that folder. `columns`
    names the column of `generation`, `task`, `task_type`, `prompt`, `text` or `summary`, and in
    `signals` that of `signal_entropy` or `benchmark`. The rest are the command's options.
    Bad input raises `winnow.WinnowError`.
    """
    columns = columns or {}
    _check(columns, loop, task_types=task_types, pool=pool, k=k)
    if out is not None:
        _make_folder(Path(out))
    notes = Notes()
    chosen = {_SIGNAL_COLUMNS[role]: name for role, name in columns.items() if role not in NAMES}
    series = read_signals(_signal_sources(signals), chosen, notes)
    reader = Reader(notes, {role: columns[role] for role in columns if role in NAMES}, success)
    evaluated = (
        episode.model_copy(update={"split": "evaluation", "id": f"{episode.id} (evaluation)"})
        for episode in (
            () if evaluation is None else _read(reader, evaluation, "evaluation", False)
        )
    )
    logs = gather(
        chain(_read(reader, episodes, "episodes", in_order), evaluated), series, pool, notes
    )
    loop = loop or (next(iter(reader.loops)) if len(reader.loops) == 1 else None)
    run = replace(logs.run, task_types=task_types, k=k, loop=loop)

    model = _cached_embedder(embedder)
    steps = model.embed(logs.summaries.values())
    notes.say(
        f"{len(set(logs.summaries.values())):,} distinct strategies, in {len(steps):,} distinct "
        f"steps. {model.embedded:,} texts were embedded, and any others were in the cache."
    )
    analysis = Analysis(run, steps, DiversitySettings())
    result = analysis.diagnosis
    result.read, result.embedder = list(notes.read), embedder
    result.warnings[:0] = notes.warnings
    of_basins = (name for basin in result.basins for name in basin.examples)
    result.examples = examples(of_basins, logs.episodes, logs.summaries)
    if out is not None:
        shown = section("", result, analysis.judged_points(), logs.episodes, logs.summaries)
        write_record(Path(out, "diagnosis.json"), result)
        write_report(Path(out, "report.html"), "diagnosis", [shown])
    return result


def _check(columns: Mapping[str, str], loop: str | None, **counts: int | None) -> None:
    roles = [*NAMES, *_SIGNAL_COLUMNS]
    if unknown := columns.keys() - set(roles):
        raise WinnowError(
            f"`columns` has no role `{min(unknown)}`. Choose from: {', '.join(roles)}."
        )
    if loop not in (None, "rejection", "rl"):
        raise WinnowError(f"`loop` is {loop!r}. Choose `rejection` or `rl`.")
    for name, count in counts.items():
        if count is not None and not (isinstance(count, Integral) and int(count) >= 1):
            raise WinnowError(f"`{name}` is {count!r}. Give a whole number of 1 or more.")


def _make_folder(out: Path) -> None:
    """Now, and not after minutes of work."""
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WinnowError(
            f"{out} cannot be made a folder ({error.strerror}). Name another."
        ) from None


def _items(source: Source) -> tuple[list[Path], Iterator[Any]]:
    """Its paths, or else its rows."""
    if isinstance(source, str | os.PathLike):
        return [Path(source)], iter(())
    if not isinstance(source, Iterable) or isinstance(source, Mapping):
        kind = type(source).__name__
        raise WinnowError(f"A {kind} holds no rows. Give a path, dictionaries or a data frame.")
    items = iter(source.to_dict("records") if hasattr(source, "to_dict") else source)
    first = [item for _, item in zip([0], items, strict=False)]
    if first and isinstance(first[0], str | os.PathLike):
        return [Path(path) for path in chain(first, items)], iter(())
    return [], chain(first, items)


def _read(reader: Reader, source: Source, name: str, in_order: bool) -> Iterator[Episode]:
    paths, rows = _items(source)
    return reader.files(paths, in_order) if paths else reader.objects(rows, name)


def _signal_sources(signals: Source | None) -> list[Any]:
    paths, rows = _items(() if signals is None else signals)
    return paths or [table for table in [list(rows)] if table]


def _cached_embedder(name: str) -> Embedder:
    """The cache is keyed by the commit, or by a folder's content."""
    settings = EmbedderSettings(name=name)
    folder = model_folder(settings.name, settings.revision, "--embedder")
    identity = content_hash(folder) if Path(name).is_dir() else f"{name}@{folder.name}"
    return Embedder(settings, VectorCache(cache_folder(), identity))
