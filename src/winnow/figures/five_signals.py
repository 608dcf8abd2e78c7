"""The five signals on unseen worlds, and the verdict that each generation was given."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from winnow.figures.curves import curve, with_bounds
from winnow.figures.style import PAGE_WIDTH
from winnow.tables.reading import Tables
from winnow.verdict.result import SIGNALS

_COLUMNS = {signal: signal for signal in SIGNALS} | {"variance": "robust_variance"}
_VERDICTS = {
    "steady": "#A8DDCB",
    "pruning": "#9CC7E4",
    "warning": "#F5D58A",
    "collapse": "#E8906A",
    "inconclusive": "#E4E4E4",
}
_RING = {"marker": "o", "ms": 9, "mfc": "none", "mec": "#B00020", "ls": ""}


def five_signals(tables: Tables) -> Figure:
    readings = {f"{signal}_reading": str for signal in SIGNALS}
    columns = {"k": int, "task_types": float, "verdict": str} | with_bounds(*_COLUMNS.values())
    table = tables.read("generations", columns | readings)
    figure = Figure((PAGE_WIDTH, 4.3), layout="constrained")
    *panels, last = figure.subplots(2, 3).flat
    for axes, (signal, column) in zip(panels, _COLUMNS.items(), strict=True):
        curve(axes, table, column)
        axes.set_title(SIGNALS[signal].replace("@k", f"@{table.k.iloc[0]}"))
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
    _verdicts(last, table)
    handles = [*panels[0].get_legend_handles_labels()[0], *dotted]
    handles.append(Line2D([], [], label="reads collapsing", **_RING))  # type: ignore[arg-type]
    handles += [
        Patch(color=colour, label=f"{v[0].upper()}: {v}") for v, colour in _VERDICTS.items()
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=5)
    seeds = table.seed.nunique()
    over = f"{seeds} seeds" if seeds > 1 else "worlds or questions, from one seed"
    figure.suptitle(f"On unseen worlds. Bands are 95% intervals over {over}", size=9)
    sns.despine(figure)
    return figure


def _verdicts(axes: Axes, table: pd.DataFrame) -> None:
    """Each lineage's row has a stripe for each seed."""
    lineages, seeds = list(table.lineage.unique()), list(table.seed.unique())
    height = 0.9 / len(seeds)
    for row in table.itertuples():
        middle = lineages.index(row.lineage) - 0.45 + height * (seeds.index(row.seed) + 0.5)
        colour = _VERDICTS.get(row.verdict, "white")
        axes.barh(middle, 0.92, height, row.generation - 0.46, color=colour, linewidth=0.3)
        if len(lineages) * len(seeds) <= 12:
            axes.text(
                row.generation, middle, row.verdict[0].upper(), ha="center", va="center", size=6
            )
    axes.set(title="Verdict", xlabel="Generation", ylim=(len(lineages) - 0.5, -0.5))
    axes.set_xlim(0.5, table.generation.max() + 0.5)
    axes.set_yticks(range(len(lineages)), lineages)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
