"""The panel that shows one measure by generation, with a line for each lineage."""

from collections.abc import Iterable
from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from winnow.results.figures.canvas import GREY, MARKERS, Canvas, colours_for, generation_axis
from winnow.util.intervals import Scale, mended
from winnow.util.stats import mean_over_repeats

FEW_SEEDS = 4  # so few give an interval that is too wide to read, and each is drawn instead
_MOST_BANDS = 6  # more would hide each other
_RATES = ("pass_at_1", "pass_at_k", "success_rate", "still_works", "reach", "freed_share")
_SIGNED = ("composite", "likelihood")
CHANCE = 1 / 3  # on the probe of general ability, whose questions have three endings
_DASHES = ("-", "--", ":", "-.")


def lineage_legend(names: Iterable[str]) -> list[Line2D]:
    """Give each lineage a colour, a marker and dashes, so that no two look alike in print."""
    looks = zip(colours_for(names).items(), cycle(MARKERS), cycle(_DASHES))
    return [
        Line2D([], [], label=name, c=colour, marker=marker, ls=dashes, ms=3.2, mew=0, lw=1.1)
        for (name, colour), marker, dashes in looks
    ]


def with_bounds(*columns: str) -> dict[str, type]:
    return {f"{column}{end}": float for column in columns for end in ("", "_low", "_high")}


def pass_at(table: pd.DataFrame) -> str:
    """Name pass@k by its k, or by each of them if the lineages differ."""
    return "pass@" + " or @".join(map(str, sorted(set(table.k))))


def band_meaning(table: pd.DataFrame, within_one: str = "") -> str:
    """Say what the lines and bands are. With one seed, an interval is over `within_one`."""
    counts = sorted(set(table.groupby(["study", "lineage"]).seed.nunique()))
    has_bands, sentences = table.lineage.nunique() <= _MOST_BANDS, []
    if few := [count for count in counts if 1 < count <= FEW_SEEDS]:
        sentences.append(f"With {_either(few)} seeds, thin lines are seeds, thick ones their mean.")
    if many := [count for count in counts if count > FEW_SEEDS]:
        shown = "Bands are 95% intervals" if has_bands else "Lines are means"
        sentences.append(f"{shown} over {_either(many)} seeds.")
    if 1 in counts and within_one and has_bands:
        sentences.append(f"With one seed, bands are 95% intervals over {within_one}.")
    return " ".join(sentences) or "One seed."


def _either(counts: list[int]) -> str:
    return " or ".join(map(str, counts))


def curve(
    canvas: Canvas,
    axes: Axes,
    table: pd.DataFrame,
    column: str,
    scale: Scale,
    title: str,
    looks: list[Line2D] | None = None,
) -> None:
    """Draw each lineage's mean, with each of a few seeds or else with its interval."""
    looks = looks or lineage_legend(table.lineage)
    if column == "held_out":
        _mark_chance(axes)
    for look in looks:
        name = str(look.get_label())
        rows = table[table.lineage == name].dropna(subset=column).sort_values("generation")
        if rows.empty:
            continue
        points = _points(rows, column, scale)
        (line,) = axes.plot(points.value)
        line.update_from(look)
        line.set(transform=axes.transData, clip_on=False, in_layout=False)  # a marker at 0 is whole
        canvas.record(axes, name, points.index, points.value, points.low, points.high)
        if 1 < rows.seed.nunique() <= FEW_SEEDS:
            alpha = 0.45 if len(looks) <= _MOST_BANDS else 0.2
            for seed, own in rows.groupby("seed"):
                thin = {"c": look.get_color(), "lw": 0.5, "alpha": alpha, "zorder": 1}
                axes.plot(own.generation, own[column], marker="." * (len(own) == 1), **thin)  # type: ignore[arg-type]
                canvas.record(axes, f"{name}, seed {seed}", own.generation, own[column])
        elif len(looks) <= _MOST_BANDS:
            _band(axes, points, look)
    axes.set(title=title)
    generation_axis(axes, table.generation.min() - 0.3, table.generation.max() + 0.3)
    if not any(word in column for word in _SIGNED):
        _from_zero(axes, column)


def _mark_chance(axes: Axes) -> None:
    axes.hlines(CHANCE, 0, 1, GREY, ":", lw=0.8, transform=axes.get_yaxis_transform())
    axes.text(0.03, CHANCE, "chance", va="bottom", size=6.5, transform=axes.get_yaxis_transform())


def _band(axes: Axes, points: pd.DataFrame, look: Line2D) -> None:
    axes.fill_between(points.index, points.low, points.high, fc=look.get_color(), alpha=0.1)
    lone = points[points.low.shift(1).isna() & points.low.shift(-1).isna()].dropna()
    if len(lone):  # a band needs two neighbouring intervals, so one alone is drawn as a bar
        axes.vlines(lone.index, lone.low, lone.high, look.get_color(), lw=3, alpha=0.25)


def _from_zero(axes: Axes, column: str) -> None:
    top = 1.08 * axes.get_ylim()[1] if axes.dataLim.y1 > 0 else 0.02
    axes.set_ylim(0, max(top, 1.2 * ("clusters" in column)))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer="clusters" in column))
    if any(rate in column for rate in _RATES):
        axes.set_ylim(0, min(top, 1.02))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=int(top < 0.05)))


def _points(rows: pd.DataFrame, column: str, scale: Scale) -> pd.DataFrame:
    """Give the mean and its interval over seeds, or with one seed the table's own."""
    if rows.seed.nunique() > 1:
        means = {
            g: mean_over_repeats(own, scale).model_dump()
            for g, own in rows.groupby("generation")[column]
        }
        return pd.DataFrame.from_dict(means, orient="index").astype(float)
    stored = rows.set_index("generation").sort_index().reindex(columns=list(with_bounds(column)))
    stored = stored.set_axis(["value", "low", "high"], axis=1).astype(float)
    low, high = mended(stored.value, stored.low, stored.high, scale)
    return stored.assign(low=low, high=high)
