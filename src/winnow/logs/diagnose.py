"""Diagnose a run from its logs: `winnow.diagnose`, which the command of that name calls."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path

from winnow.config.settings import (
    URL_PATTERN,
    DiversitySettings,
    EmbedderSettings,
    SummariserSettings,
)
from winnow.diagnosis.diversity.embedding import cached_embedder
from winnow.diagnosis.replies.illustrate import illustrate
from winnow.diagnosis.report.comparison import compare
from winnow.diagnosis.report.page import write_report
from winnow.diagnosis.report.section import Section, episode_excerpts, section
from winnow.diagnosis.verdict.analysis import Analysis
from winnow.diagnosis.verdict.run import Loop
from winnow.errors import WinnowError
from winnow.logs.downsample import Samples
from winnow.logs.gather import gather
from winnow.logs.read.columns import NAMES
from winnow.logs.read.episodes import Source, paths_or_rows
from winnow.logs.read.run import read_run
from winnow.records import write_record
from winnow.records.diagnosis import Diagnosis, StepValue
from winnow.util.garbage import collecting_rarely
from winnow.util.notes import Notes
from winnow.util.outputs import require_replaceable
from winnow.util.text import clean

_MOST_POINTS = 500  # of a logged metric, in the record


@dataclass(frozen=True)
class _Options:
    """The options that apply to each run."""

    success: str | None
    task_types: int | None
    columns: Mapping[str, str]
    in_order: bool
    pool: int | None
    k: int | None
    loop: Loop | None
    embedder: str
    summariser: SummariserSettings


@collecting_rarely()
def diagnose(
    episodes: Source,
    *,
    out: str | os.PathLike[str] | None = None,
    against: Source | None = None,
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
    summariser_url: str | None = None,
    summariser_model: str | None = None,
) -> Diagnosis:
    """Say whether a training run is pruning its strategies or collapsing.

    `episodes`, `evaluation` and `signals` are each a path, several paths, rows as dictionaries, or
    a data frame. With `out`, diagnosis.json and report.html are written to that folder. `columns`
    names the column of `generation`, `task`, `task_type`, `prompt`, `text` or `summary`, and in
    `signals` that of `signal_entropy` or `benchmark`. The rest are the command's options.
    `against` is a second run to set beside this one. It takes the same options, but for
    `evaluation` and `signals`. Bad input raises `winnow.WinnowError`.
    """
    _check_options(loop, task_types=task_types, pool=pool, k=k)
    summariser = _summariser(summariser_url, summariser_model)
    if out is not None:
        _make_folder(Path(out))
        require_replaceable(Path(out, "diagnosis.json"), "diagnose", _is_diagnosis)
        require_replaceable(Path(out, "report.html"), "diagnose", _is_report)
    others = [] if against is None else [_existing(against)]
    options = _Options(
        success, task_types, columns or {}, in_order, pool, k, loop, embedder, summariser
    )
    runs = 0 if out is None else 1 + len(others)
    result, shown = _diagnose_run(episodes, evaluation, signals, options, runs)
    title = f"diagnosis of {result.name}" if result.name else "diagnosis"
    for source in others:
        if signals is not None:  # these columns are in the first run's files of signals
            own = {role: name for role, name in options.columns.items() if role in NAMES}
            options = replace(options, columns=own)
        other, also_shown = _diagnose_run(source, None, None, options, runs)
        result.name, other.name = _names_apart([result, other], [episodes, source])
        result.against = compare(result, other)
        shown, title = shown + also_shown, f"diagnosis of {result.name} against {other.name}"
    if out is not None:
        write_record(Path(out, "diagnosis.json"), result)
        write_report(Path(out, "report.html"), title, shown)
    return result


def _diagnose_run(
    episodes: Source,
    evaluation: Source | None,
    signals: Source | None,
    options: _Options,
    runs: int,
) -> tuple[Diagnosis, list[Section]]:
    """Diagnose one run, and build its section of a page of so many `runs`, if there is a page."""
    notes = Notes()
    samples = Samples()
    logged = read_run(
        episodes,
        samples.add,
        notes,
        evaluation=evaluation,
        signals=signals,
        success=options.success,
        columns=options.columns,
        in_order=options.in_order,
    )
    logs = gather(samples, logged.metrics, options.pool, notes, options.summariser)
    if options.summariser.model:
        notes.say(f"The summaries are model-written, by {options.summariser.model}.")
    loop = options.loop or logged.loop or logs.run.loop
    run = replace(logs.run, task_types=options.task_types, k=options.k, loop=loop)

    model = cached_embedder(options.embedder)
    steps = model.embed(logs.summaries.values())
    notes.say(
        f"{len(set(logs.summaries.values())):,} distinct strategies, in {len(steps):,} distinct "
        f"steps. {model.embedded:,} texts were embedded, and any others were in the cache."
    )
    analysis = Analysis(run, steps, DiversitySettings())
    result = analysis.diagnosis
    result.read, result.embedder = list(notes.read), options.embedder
    result.warnings[:0] = notes.warnings
    result.name = logged.name
    result.logged = {
        name: [
            StepValue(first_step=step, step=step, value=v) for step, v in _thinned(metric.values)
        ]
        for name, metric in logged.metrics.items()
    }
    judged = run.evaluations if run.judge_evaluations else run.generations
    illustrate(result, judged, logs.episodes)
    result.examples = episode_excerpts(result.example_ids, logs.episodes, logs.summaries)
    if not runs:
        return result, []
    return result, [section(result, analysis.judged_points(), judged, logs.episodes, runs)]


def _existing(against: Source) -> Source:
    """Check the second run's paths before the first run is read, which may take minutes."""
    paths, rows = paths_or_rows(against)
    for path in paths:
        if not path.exists():
            raise WinnowError(f"{path} does not exist. Give --against another run's logs.")
    return paths or rows


def _names_apart(runs: Sequence[Diagnosis], sources: Sequence[Source]) -> list[str]:
    """Name two runs by their own names, or else by their paths, or else by their order."""
    own = [run.name for run in runs]
    paths = [
        clean(" ".join(map(str, paths_or_rows(source)[0]))) if name else ""
        for name, source in zip(own, sources, strict=True)
    ]
    distinct = (names for names in (own, paths) if all(names) and names[0] != names[1])
    return next(distinct, ["the first run", "the second run"])


def _thinned(values: Mapping[int, float]) -> list[tuple[int, float]]:
    """Keep evenly spaced steps of a long series, its first and last included."""
    points = list(values.items())
    return [*points[: -1 : 1 + len(points) // _MOST_POINTS], *points[-1:]]


def _check_options(loop: str | None, **counts: int | None) -> None:
    if loop not in (None, "rejection", "rl"):
        raise WinnowError(f"`loop` is {loop!r}. Choose `rejection` or `rl`.")
    for name, count in counts.items():
        if count is not None and not (isinstance(count, Integral) and int(count) >= 1):
            raise WinnowError(f"`{name}` is {count!r}. Give a whole number of 1 or more.")


def _summariser(url: str | None, model: str | None) -> SummariserSettings:
    if bool(url) != bool(model):
        raise WinnowError("--summariser-url and --summariser-model go together. Give both.")
    if url and not re.fullmatch(URL_PATTERN, url):
        raise WinnowError(
            "--summariser-url must be like http://gpu1:8000/v1, with no key in it. "
            f"A key goes in ${SummariserSettings().key_variable}."
        )
    return SummariserSettings(url=url or None, model=model)


def _is_diagnosis(path: Path) -> bool:
    """Say whether a file is a diagnosis of logs. A study's does not say how logs were read."""
    stored = json.loads(path.read_bytes())
    return isinstance(stored, dict) and all(map(stored.get, ("verdict", "generations", "read")))


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<title>winnow: diagnosis" in file.read(1 << 10)


def _make_folder(out: Path) -> None:
    """Make the output folder first, so as to fail before minutes of work."""
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WinnowError(
            f"{out} cannot be made a folder ({error.strerror}). Name another."
        ) from None
