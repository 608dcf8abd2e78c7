"""The figure of a sweep: the last generation's measures against the swept value."""

import json
from collections.abc import Iterable
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from winnow.results.figures.by_generation import read_generations
from winnow.results.figures.canvas import GREY, Canvas, NoData
from winnow.results.figures.curves import FEW_SEEDS, lineage_legend, pass_at, with_bounds
from winnow.results.tables.scales import scale_in
from winnow.results.tables.selection import Selection
from winnow.util.stats import mean_over_repeats

_RATES = ("pass_at_1", "pass_at_k", "truncated")
_START = "generation 1"
_LOGARITHMIC = 8  # the ratio of the largest value to the smallest, from which the axis is


def sweep(tables: Selection, canvas: Canvas) -> None:
    """The setting with the most values is on the x axis, and any others tell the lines apart."""
    lineages = tables.settings.get("lineages", {})
    swept = {
        name: lineages[name]["swept"]
        for name in tables.lineages
        if "swept" in lineages.get(name, ())
    }
    if not swept:
        raise NoData("the study has no `sweep`")
    values = {
        setting: {_text(it["values"][setting]): it["values"][setting] for it in swept.values()}
        for setting in next(iter(swept.values()))["values"]
    }
    setting = max(values, key=lambda it: len(values[it]))
    places = _places(values[setting])
    columns = {
        "k": int,
        "truncated": float,
        **with_bounds("pass_at_1", "pass_at_k", "robust_variance"),
    }
    table = read_generations(tables, columns)
    table = table.assign(
        value=table.lineage.map(lambda name: _text(swept[name]["values"][setting])),
        line=table.lineage.map(lambda name: _line_of(swept[name], setting)),
    )
    table["x"], last = table.value.map(places), table.generation.max()
    panels = {
        "pass_at_1": "Success",
        "pass_at_k": "pass@k" if table.k.nunique() > 1 else pass_at(table),
        "robust_variance": "Strategy variance",
        "truncated": "Attempts cut off",
    }
    shown = canvas.worth_drawing({title: table[column] for column, title in panels.items()})
    panels = {column: title for column, title in panels.items() if title in shown}
    looks, start = lineage_legend(table.line), Line2D([], [], label=_START, c=GREY, lw=1, ls="--")
    has_start = last > 1 and 1 in set(table.generation)
    for axes, (column, title) in zip(canvas.panels(len(panels), 4, 2), panels.items(), strict=True):
        for look in looks:
            rows = table[table.line == look.get_label()].dropna(subset=column)
            _draw_line(tables, canvas, axes, rows[rows.generation == last], column, look)
            first = (
                rows[rows.generation == 1].groupby(["x", "value"], as_index=False)[column].mean()
            )
            if has_start:
                axes.plot(first.x, first[column], c=GREY, lw=1, ls="--", zorder=1)
                canvas.record(axes, f"{look.get_label()}, {_START}", first.value, first[column])
        _label(axes, title, setting, places)
        axes.set_ylim(0, max(1.08 * axes.get_ylim()[1], 0.02))
        if column in _RATES:
            axes.set_ylim(0, min(axes.get_ylim()[1], 1.02))
            axes.yaxis.set_major_formatter(
                PercentFormatter(1, decimals=int(axes.get_ylim()[1] < 0.05))
            )
            axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    title = f"Generation {last} on {tables.words.unseen}, by {setting}"
    canvas.finish(title, [*looks, *[start] * has_start], _meaning(table, tables.words.units))


def _draw_line(
    tables: Selection, canvas: Canvas, axes: Axes, rows: pd.DataFrame, column: str, look: Line2D
) -> None:
    """Draw the mean at each value, with each of a few seeds or else with its interval."""
    if rows.empty:
        return
    name, seeds, colour = str(look.get_label()), rows.seed.nunique(), look.get_color()
    if seeds > 1:
        scale = scale_in(tables, column)
        points = pd.DataFrame(
            (x, value, mean.value, mean.low, mean.high)
            for (x, value), own in rows.groupby(["x", "value"])[column]
            for mean in [mean_over_repeats(own, scale)]
        )
    else:
        points = rows.sort_values("x").reindex(columns=["x", "value", *with_bounds(column)])
    points = points.set_axis(["x", "value", "y", "low", "high"], axis=1)
    (line,) = axes.plot(points.x, points.y)
    line.update_from(look)
    line.set(transform=axes.transData, clip_on=False, in_layout=False)  # a marker at 0 is whole
    canvas.record(axes, name, points.value, points.y, points.low, points.high)
    if 1 < seeds <= FEW_SEEDS:
        axes.plot(rows.x, rows[column], ".", c=colour, ms=3, mew=0, alpha=0.5, clip_on=False)
        for seed, own in rows.groupby("seed"):
            canvas.record(axes, f"{name}, seed {seed}", own.value, own[column])
    elif len(bounded := points.dropna()):
        axes.vlines(bounded.x, bounded.low, bounded.high, colour, lw=3, alpha=0.25)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _line_of(swept: dict[str, Any], on_the_axis: str) -> str:
    others = (it for it in swept["values"].items() if it[0] != on_the_axis)
    return ", ".join([swept["lineage"], *(f"{setting} {_text(it)}" for setting, it in others)])


def _are_numbers(values: dict[str, Any]) -> bool:
    return all(type(value) in (int, float) for value in values.values())


def _spans_magnitudes(numbers: Iterable[float]) -> bool:
    positive = [number for number in numbers if number > 0]
    return bool(positive) and max(positive) / min(positive) >= _LOGARITHMIC


def _places(values: dict[str, Any]) -> dict[str, float]:
    """Numbers lie at their size, and any other values in the order of the sweep.

    Numbers that need a logarithmic axis but include 0 are evenly spaced, in order of size.
    """
    if not _are_numbers(values):
        return {text: place for place, text in enumerate(values)}
    if min(values.values()) <= 0 and _spans_magnitudes(values.values()):
        return {text: place for place, text in enumerate(sorted(values, key=values.__getitem__))}
    return values


def _label(axes: Axes, title: str, setting: str, places: dict[str, float]) -> None:
    if min(places.values()) > 0 and _spans_magnitudes(places.values()):
        axes.set_xscale("log")
    axes.set_xticks(list(places.values()), list(places))
    axes.minorticks_off()
    axes.margins(x=0.12)
    if sum(map(len, places)) > 14:
        axes.tick_params(axis="x", labelrotation=45, labelrotation_mode="xtick")
    axes.set(title=title, xlabel=setting.rpartition(".")[2])


def _meaning(table: pd.DataFrame, units: str) -> str:
    if (seeds := table.seed.nunique()) == 1:
        return f"With one seed, bars are 95% intervals over {units}."
    shown = "dots are the seeds" if seeds <= FEW_SEEDS else "bars are 95% intervals"
    return f"Lines are means over {seeds} seeds, and {shown}."
