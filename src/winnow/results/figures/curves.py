"""The panel that shows one measure by generation, with a line for each lineage."""

from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from winnow.results.figures.canvas import COLOURS, MARKERS, Canvas, generation_axis
from winnow.util.intervals import Scale, mended
from winnow.util.stats import mean_over_repeats

_RATES = ("pass_at_1", "pass_at_k", "success_rate", "still_works", "reach", "freed_share")
_SIGNED = ("composite", "likelihood")
_DASHES = ("-", "--", ":", "-.")


def lineage_colours(table: pd.DataFrame) -> dict[str, str]:
    return dict(zip(table.lineage.unique(), cycle(COLOURS)))


def lineage_legend(table: pd.DataFrame) -> list[Line2D]:
    looks = zip(lineage_colours(table).items(), cycle(MARKERS), cycle(_DASHES))
    return [
        Line2D([], [], label=name, c=colour, marker=marker, ls=dashes, ms=3, mew=0, lw=1.1)
        for (name, colour), marker, dashes in looks
    ]


def with_bounds(*columns: str) -> dict[str, type]:
    return {f"{column}{end}": float for column in columns for end in ("", "_low", "_high")}


def band_meaning(table: pd.DataFrame, within_one: str = "") -> str:
    """Say what the bands are. With one seed, the tables' own intervals are over `within_one`."""
    if (seeds := table.seed.nunique()) > 1:
        return f"Bands are 95% intervals over {seeds} seeds."
    return "One seed." + f" Bands are 95% intervals over {within_one}." * bool(within_one)


def curve(
    canvas: Canvas, axes: Axes, table: pd.DataFrame, column: str, scale: Scale, title: str
) -> None:
    for look in lineage_legend(table):
        name = str(look.get_label())
        points = _points(table[table.lineage == name], column, scale)
        (line,) = axes.plot(points.value)
        line.update_from(look)
        line.set(transform=axes.transData, clip_on=False, in_layout=False)  # a marker at 0 is whole
        axes.fill_between(points.index, points.low, points.high, fc=look.get_color(), alpha=0.1)
        lone = points[points.low.shift(1).isna() & points.low.shift(-1).isna()].dropna()
        if len(lone):  # a band needs two neighbouring intervals, so one alone is drawn as a bar
            axes.vlines(lone.index, lone.low, lone.high, look.get_color(), lw=3, alpha=0.25)
        canvas.record(axes, name, points.index, points.value, points.low, points.high)
    axes.set(title=title)
    generation_axis(axes, 0.7, table.generation.max() + 0.3)
    if table[column].isna().all():
        canvas.show_message(axes, "undefined, or not measured")
        axes.set_yticks([])
    elif not any(word in column for word in _SIGNED):
        _from_zero(axes, column, table[column].max())


def _from_zero(axes: Axes, column: str, most: float) -> None:
    top = 1.08 * axes.get_ylim()[1] if most else 0.02
    axes.set_ylim(0, max(top, 1.2 * ("clusters" in column)))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer="clusters" in column))
    if any(rate in column for rate in _RATES):
        axes.set_ylim(0, min(top, 1.02))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=int(top < 0.05)))


def _points(rows: pd.DataFrame, column: str, scale: Scale) -> pd.DataFrame:
    """Give the mean and its interval over seeds, or with one seed the table's own."""
    rows, names = rows.dropna(subset=column), ["value", "low", "high"]
    if rows.seed.nunique() > 1:
        means = {
            g: mean_over_repeats(own, scale).model_dump()
            for g, own in rows.groupby("generation")[column]
        }
        return pd.DataFrame.from_dict(means, orient="index").astype(float)
    stored = rows.set_index("generation").sort_index().reindex(columns=list(with_bounds(column)))
    stored = stored.set_axis(names, axis=1).astype(float)
    low, high = mended(stored.value, stored.low, stored.high, scale)
    return stored.assign(low=low, high=high)
