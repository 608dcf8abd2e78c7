"""The five signals of each generation's evaluation, and the verdict that it was given."""

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from winnow.records.diagnosis import SIGNALS
from winnow.results.figures.by_generation import read_generations
from winnow.results.figures.canvas import Canvas, generation_axis
from winnow.results.figures.curves import band_meaning, curve, lineage_legend, pass_at, with_bounds
from winnow.results.tables.scales import scale_in
from winnow.results.tables.selection import Selection

_COLUMNS = {signal: signal for signal in SIGNALS} | {"variance": "robust_variance"}
_VERDICTS = {
    "steady": "#A8DDCB",
    "pruning": "#9CC7E4",
    "warning": "#F5D58A",
    "collapse": "#E8906A",
    "inconclusive": "#E4E4E4",
}
_MOST_NAMES, _LONGEST_NAME = 12, 30  # beside the rows of verdicts
_RING = {"marker": "o", "ms": 7, "mew": 0.6, "mfc": "none", "mec": "#B00020", "ls": ""}


def five_signals(tables: Selection, canvas: Canvas) -> None:
    readings = {f"{signal}_reading": str for signal in SIGNALS}
    columns = {"k": int, "task_types": float, "verdict": str} | with_bounds(*_COLUMNS.values())
    table = read_generations(tables, columns | readings)
    measured = {
        signal: column for signal, column in _COLUMNS.items() if table[column].notna().any()
    }
    *panels, last = canvas.panels(len(measured) + 1, 3)
    handles: list[Artist] = [*lineage_legend(table.lineage)]
    is_ringed = False
    for axes, (signal, column) in zip(panels, measured.items(), strict=True):
        title = SIGNALS[signal].replace("pass@k", pass_at(table))
        curve(canvas, axes, table, column, scale_in(tables, column), title)
        is_ringed |= _ring_alarms(axes, table, column, table[f"{signal}_reading"] == "collapsing")
        if signal == "clusters":
            handles += _task_types(canvas, axes, table)
    _verdicts(canvas, last, table)
    if is_ringed:
        handles.append(Line2D([], [], label="reads collapsing", **_RING))  # type: ignore[arg-type]
    handles += [
        Patch(color=colour, label=f"{verdict[0].upper()}: " * bool(last.texts) + verdict)
        for verdict, colour in _VERDICTS.items()
        if verdict in set(table.verdict)
    ]
    note = band_meaning(table, f"{tables.words.units} or the probe's questions")
    if is_ringed and table.seed.nunique() > 1:
        note += " A ring stands for half of the seeds or more."
    canvas.finish(f"The five signals, on {tables.words.unseen}", handles, note)


def _ring_alarms(axes: Axes, table: pd.DataFrame, column: str, alarm: pd.Series) -> bool:
    means = table.assign(alarm=alarm).groupby(["lineage", "generation"])[[column, "alarm"]].mean()
    ringed = means[means.alarm >= 0.5].reset_index()
    if len(ringed):
        axes.add_line(Line2D(ringed.generation, ringed[column], clip_on=False, **_RING))  # type: ignore[arg-type]
    return len(ringed) > 0


def _task_types(canvas: Canvas, axes: Axes, table: pd.DataFrame) -> list[Line2D]:
    """Draw the number of task types that the clusters are held against, if the tables have it."""
    types, label = (
        table.groupby("generation").task_types.mean().dropna(),
        "task types solved so far",
    )
    if types.empty:
        return []
    axes.set_ylim(0, max(axes.get_ylim()[1], 1.1 * types.max()))
    canvas.record(axes, label, types.index, types)
    return axes.plot(types, ":", c="#666666", label=label)


def _verdicts(canvas: Canvas, axes: Axes, table: pd.DataFrame) -> None:
    """Draw the verdicts as a row for each lineage, with a stripe for each seed."""
    lineages, seeds = list(table.lineage.unique()), list(table.seed.unique())
    height = 0.9 / len(seeds)
    for row in table.itertuples():
        middle = lineages.index(row.lineage) - 0.45 + height * (seeds.index(row.seed) + 0.5)
        colour = _VERDICTS.get(row.verdict, "white")
        axes.barh(middle, 0.92, height, row.generation - 0.46, color=colour, linewidth=0.3)
        canvas.record(axes, f"{row.lineage}, seed {row.seed}", [row.generation], [row.verdict])
        if len(lineages) * len(seeds) <= 12 and table.generation.max() <= 2 * canvas.width:
            axes.text(
                row.generation, middle, row.verdict[0].upper(), ha="center", va="center", size=6
            )
    axes.set(title="Verdict", ylim=(len(lineages) - 0.5, -0.5))
    generation_axis(axes, table.generation.min() - 0.5, table.generation.max() + 0.5)
    _name_rows(axes, lineages)


def _name_rows(axes: Axes, lineages: list[str]) -> None:
    """Name each lineage's row, or give it the legend's marker if the names would not fit."""
    if len(lineages) <= _MOST_NAMES and max(map(len, lineages)) <= _LONGEST_NAME:
        axes.set_yticks(range(len(lineages)), lineages)
        return
    axes.set_yticks([])
    for row, look in enumerate(lineage_legend(lineages)):
        (mark,) = axes.plot(-0.06, row, transform=axes.get_yaxis_transform(), clip_on=False)
        mark.set(color=look.get_color(), marker=look.get_marker(), ms=4, mew=0)
