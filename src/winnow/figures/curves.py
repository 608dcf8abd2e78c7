"""One measure by generation, with a line for each lineage."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy import stats

from winnow.figures.style import COLOURS

_RATES = ("pass_at_1", "pass_at_k", "success_rate", "still_works", "reach")


def lineage_colours(table: pd.DataFrame) -> dict[str, str]:
    return {name: COLOURS[n % len(COLOURS)] for n, name in enumerate(table.lineage.unique())}


def with_bounds(*columns: str) -> dict[str, type]:
    return {f"{column}{end}": float for column in columns for end in ("", "_low", "_high")}


def band_meaning(table: pd.DataFrame) -> str:
    seeds = table.seed.nunique()
    return f"{seeds} seeds" if seeds > 1 else "worlds, from one seed"


def curve(axes: Axes, table: pd.DataFrame, column: str) -> None:
    palette = lineage_colours(table)
    sns.lineplot(
        table,
        x="generation",
        y=column,
        hue="lineage",
        style="lineage",
        palette=palette,
        markers=True,
        markersize=4,
        errorbar=None,
        ax=axes,
    )
    if legend := axes.get_legend():
        legend.remove()
    for line in axes.lines:  # so that a marker at zero shows whole
        line.set(clip_on=False, in_layout=False)
    if table[column].isna().all():
        axes.text(0.5, 0.5, "undefined:\ntoo few successes", ha="center", transform=axes.transAxes)
    for lineage, rows in table.groupby("lineage"):
        if (band := _band(rows, column)) is not None:
            axes.fill_between(band.index, *band.T.values, color=palette[lineage], alpha=0.1, lw=0)
    axes.set(xlabel="Generation", ylabel="", xlim=(0.7, table.generation.max() + 0.3))
    axes.set_ylim(0, max(1.08 * axes.get_ylim()[1], 1.2 if "clusters" in column else 0.02))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    if column in _RATES:
        axes.set_ylim(0, min(axes.get_ylim()[1], 1.02))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    elif "clusters" in column:
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))


def _band(rows: pd.DataFrame, column: str) -> pd.DataFrame | None:
    """Student's interval over seeds; with one seed, the stored interval over worlds."""
    if rows.seed.nunique() > 1:
        values = rows.groupby("generation")[column]
        half = values.sem() * stats.t.ppf(0.975, values.count() - 1)
        return pd.concat([values.mean() - half, values.mean() + half], axis=1)
    if f"{column}_low" in rows:
        return rows.set_index("generation")[[f"{column}_low", f"{column}_high"]].sort_index()
    return None
