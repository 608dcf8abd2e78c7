"""Read all that a run has logged: its episodes, its metrics and its name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from winnow.logs.read.columns import NAMES, check_roles
from winnow.logs.read.episodes import Reader, Source, paths_or_rows
from winnow.logs.read.metrics import read_signals
from winnow.logs.read.series import Metric, Series
from winnow.records import Episode
from winnow.util.notes import Notes

_SIGNAL_COLUMNS = {"signal_entropy": "entropy", "benchmark": "held_out"}


@dataclass(frozen=True)
class RunLogs:
    """What is known of a run besides its episodes. `metrics` has only those that were logged."""

    name: str
    metrics: dict[str, Metric]
    loop: Literal["rejection", "rl"] | None

    @property
    def signals(self) -> dict[str, Series]:
        """The two metrics that are among the five signals."""
        return {
            name: self.metrics[name].series if name in self.metrics else {}
            for name in _SIGNAL_COLUMNS.values()
        }


def read_run(
    episodes: Source,
    add: Callable[[Episode], None],
    notes: Notes,
    *,
    evaluation: Source | None = None,
    signals: Source | None = None,
    success: str | None = None,
    columns: Mapping[str, str] | None = None,
    in_order: bool = False,
) -> RunLogs:
    """Pass each episode to `add`, as there may be too many to hold, and return the rest."""
    columns = columns or {}
    check_roles(columns, [*NAMES, *_SIGNAL_COLUMNS])
    chosen = {_SIGNAL_COLUMNS[role]: name for role, name in columns.items() if role not in NAMES}
    paths, rows = paths_or_rows(() if signals is None else signals)
    series = read_signals([table] if (table := list(rows)) else paths, chosen, notes)
    reader = Reader(notes, {role: columns[role] for role in columns if role in NAMES}, success)
    for episode in reader.read(episodes, "episodes", in_order):
        add(episode)
    for episode in () if evaluation is None else reader.read(evaluation, "evaluation"):
        episode.split, episode.id = "evaluation", f"{episode.id} (evaluation)"
        add(episode)
    metrics = {
        name: Metric(
            {step: value for step, (value, _) in sorted(points.items())},
            "signals",
            name,
            {step: error for step, (_, error) in points.items() if error is not None},
        )
        for name, points in series.items()
        if points
    }
    return RunLogs("", metrics, next(iter(reader.loops)) if len(reader.loops) == 1 else None)
