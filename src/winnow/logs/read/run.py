"""Read all that a run has logged: its episodes, its metrics and its name."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from winnow.errors import WinnowError
from winnow.logs.read.columns import NAMES, check_roles
from winnow.logs.read.discovery import LogFile
from winnow.logs.read.episodes import Reader, Source, paths_or_rows
from winnow.logs.read.metrics import find_metrics, read_signals
from winnow.logs.read.series import Metric
from winnow.records import Episode
from winnow.util.notes import Notes
from winnow.util.text import clean

_SIGNAL_COLUMNS = {"signal_entropy": "entropy", "benchmark": "held_out"}
_GENERIC = re.compile(
    r"(?i)logs?|out|outputs?|results?|train|eval|val|data|files|media|table|completions|rollouts?"
    r"|episodes|trajectories|samples|generations|checkpoints"
)


@dataclass(frozen=True)
class RunLogs:
    """What is known of a run besides its episodes. `metrics` has only those that were logged."""

    name: str
    metrics: dict[str, Metric]
    loop: Literal["rejection", "rl"] | None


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
    metrics = read_signals([table] if (table := list(rows)) else paths, chosen, notes)
    roles = {role: name for role, name in columns.items() if role in NAMES}
    reader = Reader(notes, roles, success, whole_run=True)
    folders, rows = paths_or_rows(episodes)
    for episode in reader.read(folders or rows, "episodes", in_order, one_run=True):
        add(episode)
    of_training = {*reader.side_files, *reader.other_lines}
    for episode in () if evaluation is None else reader.read(evaluation, "evaluation"):
        episode.split, episode.id = "evaluation", f"{episode.id} (evaluation)"
        add(episode)

    def marked(file: LogFile) -> LogFile:
        return file if file in of_training else file._replace(evaluation="--eval")

    already_read = {path.resolve() for path in paths}
    beside = [marked(f) for f in reader.side_files if f.path.resolve() not in already_read]
    lines = {marked(file): held for file, held in reader.other_lines.items()}
    # A trainer has several things that it calls a step, so that word does not tell which is meant.
    counters = {word for word in reader.counters if word and "step" not in word}
    metrics = find_metrics(beside, lines, chosen, counters, notes) | metrics
    for name, key in chosen.items():
        if key != "none" and name not in metrics:
            raise WinnowError(f"No file of metrics has values under `{key}`. Check its spelling.")
    loop = next(iter(reader.loops)) if len(reader.loops) == 1 else None
    return RunLogs(run_name(folders), metrics, loop)


def run_name(paths: Sequence[Path]) -> str:
    """Name a run after its file or folder, or after the one above if that says only `logs`."""
    if not paths:
        return ""
    path = Path(os.path.commonpath([os.path.normpath(path.absolute()) for path in paths]))
    names = [path.name.split(".")[0] if path.is_file() else path.name]
    names += [parent.name for parent in path.parents]
    return clean(next((name for name in names if name and not _GENERIC.fullmatch(name)), names[0]))
