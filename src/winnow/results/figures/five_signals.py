"""The five signals on unseen worlds, and the verdict that each generation was given."""

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from winnow.records.diagnosis import SIGNALS
from winnow.results.figures.canvas import Canvas, generation_axis
from winnow.results.figures.curves import band_meaning, curve, lineage_legend, with_bounds
from winnow.results.tables.io import Tables
from winnow.results.tables.scales import scale_in

_COLUMNS = {signal: signal for signal in SIGNALS} | {"variance": "robust_variance"}
_VERDICTS = {
    "steady": "#A8DDCB",
    "pruning": "#9CC7E4",
    "warning": "#F5D58A",
    "collapse": "#E8906A",
    "inconclusive": "#E4E4E4",
}
_RING = {"marker": "o", "ms": 9, "mfc": "none", "mec": "#B00020", "ls": ""}


def five_signals(tables: Tables, canvas: Canvas) -> None:
    readings = {f"{signal}_reading": str for signal in SIGNALS}
    columns = {"k": int, "task_types": float, "verdict": str} | with_bounds(*_COLUMNS.values())
    table = tables.read("generations", columns | readings)
    *panels, last = canvas.panels(len(_COLUMNS) + 1, 3)
    for axes, (signal, column) in zip(panels, _COLUMNS.items(), strict=True):
        title = SIGNALS[signal].replace("@k", f"@{table.k.iloc[0]}")
        curve(canvas, axes, table, column, scale_in(tables, column), title)
        alarm = table[f"{signal}_reading"] == "collapsing"
        means = (
            table.assign(alarm=alarm).groupby(["lineage", "generation"])[[column, "alarm"]].mean()
        )
        ringed = means[means.alarm >= 0.5].reset_index()
        if len(ringed):
            axes.add_line(Line2D(ringed.generation, ringed[column], clip_on=False, **_RING))  # type: ignore[arg-type]
    types = table.groupby("generation").task_types.mean().dropna()
    dotted = panels[1].plot(types, ":", c="black", label="families solved so far")
    panels[1].set_ylim(0, max(panels[1].get_ylim()[1], 1.1 * max(types, default=0)))
    canvas.record(panels[1], "families solved so far", types.index, types)
    _verdicts(canvas, last, table)
    handles: list[Artist] = [*lineage_legend(table), *dotted]
    handles.append(Line2D([], [], label="reads collapsing", **_RING))  # type: ignore[arg-type]
    handles += [
        Patch(color=colour, label=f"{v[0].upper()}: {v}") for v, colour in _VERDICTS.items()
    ]
    note = band_meaning(table, "worlds or questions")
    canvas.finish("The five signals, on unseen worlds", handles, note)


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
    generation_axis(axes, 0.5, table.generation.max() + 0.5)
    axes.set_yticks(range(len(lineages)), lineages)
