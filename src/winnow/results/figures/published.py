"""The papers' own numbers, always in a shaded panel of their own. published.txt cites each."""

from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from winnow.results.figures.canvas import GREY, Canvas

_TITLES = {
    "freed_share": "share of space freed",
    "freed_mb": "MB freed in a run",
    "composite": "composite",
    "offline_composite": "offline composite",
    "training_rows": "training rows",
    "pass_at_k": "pass@128",
    "unique_at_k": "BIRD U@128",
    "strategy_retention": "EliteReplay",
    "both_readings": "both readings",
    "effective_diversity": "against the start",
    "cells_ratio": "cells / seeds' cells",
}
_MODELS = {"retention": "7B", "elite_replay": "4B"}
_RATES = ("freed_share", "pass_at_k", "strategy_retention", "both_readings", "effective_diversity")
_RULES = {"terese": "keep-all", "miri": "last-3", "katalin": "top-3"}
_MARKERS = {"terese": "o", "miri": "s", "katalin": "D"}


def is_published(measure: str) -> bool:
    return measure in _TITLES


def published(canvas: Canvas, axes: Axes, measure: str, colours: dict[str, str]) -> None:
    table = pd.read_csv(Path(__file__).with_suffix(".txt"))
    table = table[table.measure == measure]
    paper = table.paper.iloc[0]
    axes.set(title=f"Published, {_MODELS[paper]}:\n{_TITLES[measure]}", facecolor="#F3EFE6")
    axes.set_gid("published")
    for series, rows in table.groupby("series", sort=False):
        bounds = rows.value - rows.half_width, rows.value + rows.half_width
        canvas.record(axes, series, rows.x, rows.value, *bounds)
    (_by_generation if paper == "retention" else _by_method)(axes, table, colours)
    if measure in _RATES:
        values = axes.yaxis if paper == "retention" else axes.xaxis
        values.set_major_formatter(PercentFormatter(1, decimals=2 * (table.value.max() < 0.01)))


def _by_generation(axes: Axes, table: pd.DataFrame, colours: dict[str, str]) -> None:
    """Draw points with no line between them, since the paper gives only some generations."""
    for place, (name, marker) in enumerate(_MARKERS.items()):
        rows, colour = table[table.series == name], colours.get(name) or colours.get(_RULES[name])
        x = rows.x + 0.3 * (place - 1) * rows.half_width.notna()
        axes.errorbar(
            x, rows.value, rows.half_width, fmt=marker, c=colour or GREY, mfc="white", ms=4, lw=0.8
        )
        if len(rows) and not colour:
            end = (x.iloc[-1], rows.value.iloc[-1])
            axes.annotate(
                _RULES[name], end, (-5, -2), textcoords="offset points", ha="right", size=6
            )
    axes.set(xlabel="Generation", xlim=(0.3, 13.7), xticks=[1, 4, 7, 10, 13])
    axes.set_ylim(min(0, axes.get_ylim()[0]), 1.05 * axes.get_ylim()[1])
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def _by_method(axes: Axes, table: pd.DataFrame, colours: dict[str, str]) -> None:
    for place, row in enumerate(table.itertuples()):
        colour = colours.get(row.series.partition(" on ")[0], GREY)
        axes.barh(-place, row.value, 0.3, color="white", ec=colour, lw=1)
        value = f"{row.value:g}" if row.value > 1 else f"{100 * row.value:g}%"
        axes.text(0, 0.22 - place, f" {row.series}, {value}", size=6)
    axes.set(yticks=[], ylim=(0.5 - len(table), 0.7), xlim=(0, 1.1 * table.value.max()))
    axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 2.5, 5, 10]))
