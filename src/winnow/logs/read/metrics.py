"""Read a run's metrics, from the files beside its episodes and from those that the user names."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from winnow.errors import WinnowError
from winnow.logs.read import columns
from winnow.logs.read.columns import Fields
from winnow.logs.read.discovery import LogFile
from winnow.logs.read.files import is_tensorboard
from winnow.logs.read.folders import is_settings, skipped_line
from winnow.logs.read.metric_names import SHARES, lower_is_better, meanings, plain_key, step_keys
from winnow.logs.read.metric_rows import NoTable, Placed, flat_rows, metric_rows
from winnow.logs.read.metric_table import Column, MetricTable
from winnow.logs.read.series import Metric
from winnow.util.notes import Notes

_OPTIONS = {"entropy": "--entropy-column", "held_out": "--benchmark-column"}
_OF_A_CHECKPOINT = re.compile(r"(?<![a-z])(?:checkpoint|ckpt|cp)[-_]?\d|(?:^|/)(?:base|final)[./_]")
_OF_A_STEP = re.compile(r"[-_\d]|checkpoint|ckpt|cp|step|base|final")


class _Candidate(NamedTuple):
    rank: int  # the surer its name, the lower
    metric: Metric
    files: int = 1


def read_signals(
    sources: Sequence[Path | Sequence[Fields]], chosen: Mapping[str, str], notes: Notes
) -> dict[str, Metric]:
    """Read the files that the user named, in which a bad row is an error. The later file wins."""
    found: dict[str, Metric] = {}
    for source in sources:
        table = _named_table(source, notes)
        metrics = {}
        for name, ranked in _columns_by_metric(table, chosen).items():
            _require_one_run(name, [column for _, column in ranked], table.file)
            usable = (_oriented(name, table.metric(column)) for _, column in ranked)
            if metric := next(filter(None, usable), None):
                metrics[name] = metric
        if not (table.steps and (metrics or chosen)):
            lacks = "entropy or a benchmark" if table.steps else "the step or generation"
            raise WinnowError(
                f"{table.file}: no column holds {lacks}. {columns.listing(table.rows)} Head them "
                "`step`, `entropy` and `held_out`, or pass --entropy-column or --benchmark-column."
            )
        if metrics:
            notes.say(f"{table.file}: step: `{table.steps[0]}`; {_listing(metrics)}.")
        for name, metric in metrics.items():
            found[name] = _continued(found[name], metric) if name in found else metric
    return found


def find_metrics(
    files: Iterable[LogFile],
    other_lines: Mapping[LogFile, Sequence[Placed]],
    chosen: Mapping[str, str],
    counters: Collection[str],
    notes: Notes,
) -> dict[str, Metric]:
    """Look for metrics in side files, and in the lines of episode logs that are no episodes.

    `counters` are the words by which the episodes count their steps, such as `iteration`.
    """
    files = list(files)
    pieces: dict[tuple[str, str, str], list[_Candidate]] = defaultdict(list)
    holding: set[LogFile] = set()
    for file in [*files, *other_lines]:
        if is_settings(file.path) and not file.named:
            continue
        try:
            for name, candidate in _candidates(
                file, other_lines.get(file), chosen, counters, notes
            ):
                pieces[name, _family(file.path), candidate.metric.key].append(candidate)
                holding.add(file)
        except WinnowError as error:
            notes.warn(f"Some metrics were left out. {error}")
    by_name: dict[str, list[_Candidate]] = defaultdict(list)
    for (name, _, _), parts in pieces.items():
        if metric := _oriented(name, _joined([part.metric for part in parts], notes)):
            by_name[name].append(_Candidate(parts[0].rank, metric, len(parts)))
    found = {name: min(rivals, key=_preference).metric for name, rivals in by_name.items()}
    for source in dict.fromkeys(metric.file for metric in found.values()):
        held = {name: metric for name, metric in found.items() if metric.file == source}
        notes.say(f"Metrics from {source}: {_listing(held)}.")
    if skipped := [file.path.name for file in files if file not in holding]:
        notes.say(skipped_line(skipped, "no episodes and no metrics by step"))
    return found


def _named_table(source: Path | Sequence[Fields], notes: Notes) -> MetricTable:
    if not isinstance(source, Path):
        rows = [row for n, held in enumerate(source) for row in flat_rows(f"signals[{n}]", held)]
        return MetricTable("signals", rows)
    if not source.is_file():
        raise WinnowError(
            f"{source} is not a file. --signals takes a CSV or JSONL file, a TensorBoard event "
            "file or trainer_state.json."
        )
    if not (rows := list(metric_rows(source, notes))):
        raise WinnowError(f"{source} has no rows. Export it again, or leave it out.")
    return MetricTable(str(source), rows)


def _candidates(
    file: LogFile,
    lines: Sequence[Placed] | None,
    chosen: Mapping[str, str],
    counters: Collection[str],
    notes: Notes,
) -> Iterator[tuple[str, _Candidate]]:
    try:
        rows = [row for line in lines or () for row in flat_rows(*line)]
        rows = rows or list(metric_rows(file.path, notes))
    except NoTable:
        return
    evaluation = bool(file.evaluation) or (lines is None and _scores_a_checkpoint(file, rows))
    table = MetricTable(str(file.path), rows, file.generation, evaluation, counters)
    for name, ranked in _columns_by_metric(table, chosen).items():
        _require_one_run(name, [column for _, column in ranked], table.file)
        for rank, column in ranked:
            if (metric := table.metric(column, strict=False)).values:
                yield name, _Candidate(rank, metric)


def _scores_a_checkpoint(file: LogFile, rows: Sequence[Placed]) -> bool:
    """Say whether a file is named for a checkpoint, and holds no history of the training."""
    is_history = len(rows) > 1 and any(step_keys(fields) for _, fields in rows)
    is_named_so = _OF_A_CHECKPOINT.search("/".join(file.path.parts[-2:]))
    return bool(is_named_so) and file.generation is not None and not is_history


def _columns_by_metric(
    table: MetricTable, chosen: Mapping[str, str]
) -> dict[str, list[tuple[int, Column]]]:
    """List the columns that may hold each metric, the surest first, each after its rank."""
    found: dict[str, list[tuple[int, Column]]] = defaultdict(list)
    for column in table.columns:
        for name, rank in meanings(column.name).items():
            if name not in chosen:
                found[name].append((rank, column))
    for name, key in chosen.items():
        exact = [column for column in table.columns if column.key == key]
        alike = [column for column in table.columns if plain_key(column.key) == plain_key(key)]
        if key != "none" and (matching := exact or alike):  # the same key may be in both splits
            found[name] = [(c.is_evaluation != (name == "held_out"), c) for c in matching]
    return {name: sorted(ranked, key=lambda pair: pair[0]) for name, ranked in found.items()}


def _require_one_run(name: str, found: Sequence[Column], file: str) -> None:
    """Refuse a W&B export that has a signal for each of several runs."""
    runs = [column.key for column in found if column.name == found[0].name and " - " in column.key]
    if name in _OPTIONS and len(runs) > 1:
        raise WinnowError(
            f"{file} holds several runs. Pick one, as in {_OPTIONS[name]} '{runs[0]}'."
        )


def _oriented(name: str, metric: Metric) -> Metric | None:
    """Give a metric its usual sign, or return None if its values cannot be that metric's."""
    values = metric.values.values()
    if not values or (name in SHARES and not metric.is_rate):
        return None
    if name == "entropy" and not any(values):  # a placeholder, where it was not computed
        return None
    is_loss = name == "held_out" and lower_is_better(plain_key(metric.key))
    if is_loss or (name == "entropy" and max(values) < 0):  # some log its negative, as a loss
        negated = {step: -value for step, value in metric.values.items()}
        return replace(metric, values=negated, negated=True)
    return metric


def _preference(candidate: _Candidate) -> tuple[int, ...]:
    """Prefer a series to a lone value, then the surer name, more steps, sizes, and fewer files."""
    metric = candidate.metric
    steps = len(metric.values)
    return steps < 2, candidate.rank, -steps, -len(metric.sizes), candidate.files


def _family(path: Path) -> str:
    """Return what the files of one series share, such as those of each step, or of each resume."""
    return "TensorBoard" if is_tensorboard(path) else _OF_A_STEP.sub("", str(path))


def _joined(parts: Sequence[Metric], notes: Notes) -> Metric:
    """Join the pieces of a series. Of those that start at one step, only the longest is taken."""
    by_start: dict[int, list[Metric]] = defaultdict(list)
    for part in parts:
        by_start[min(part.values)].append(part)
    taken = []
    for start in sorted(by_start):
        longest = max(reversed(by_start[start]), key=lambda part: max(part.values))
        taken.append(longest)
        for other in by_start[start]:
            if len(other.values) > 1 and not other.values.items() <= longest.values.items():
                notes.warn(
                    f"{other.file} and {longest.file} start at the same step, as two runs do. The "
                    "metrics are those of the second. To take the first, name it with --signals."
                )
    whole = _continued(*taken)
    if len(taken) == 1:
        return whole
    return replace(whole, file=f"{taken[0].file} and {len(taken) - 1:,} more like it")


def _continued(*parts: Metric) -> Metric:
    """Join series, of which the later wins at any step that both have."""
    owners = {step: part for part in parts for step in part.values}
    steps = sorted(owners)
    return replace(
        parts[-1],
        values={step: owners[step].values[step] for step in steps},
        errors={step: owners[step].errors[step] for step in steps if step in owners[step].errors},
        sizes={step: owners[step].sizes[step] for step in steps if step in owners[step].sizes},
    )


def _listing(metrics: Mapping[str, Metric]) -> str:
    """Say which key was taken for what. Reward components are named by their keys alone."""
    whole = [
        f"{name.replace('held_out', 'held-out').replace('_', ' ')}: `{metric.key}`"
        + ", negated" * metric.negated
        for name, metric in metrics.items()
        if "/" not in name
    ]
    parts = dict.fromkeys(f"`{metric.key}`" for name, metric in metrics.items() if "/" in name)
    return "; ".join(whole + [f"reward components: {', '.join(parts)}"] * bool(parts))
