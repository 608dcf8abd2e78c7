"""Variance, clusters, success and pass@k, generation by generation."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy import stats

from winnow.figures.style import COLOURS, PAGE_WIDTH
from winnow.figures.tables import Tables

# column: title. The top row is on unseen worlds.
_PANELS = {
    "pass_at_1": "Success",
    "pass_at_k": "pass@{k}",
    "robust_variance": "Strategy variance",
    "clusters": "Clusters (basins)",
    "success_rate": "Success",
    "live_robust_variance": "Strategy variance",
    "live_clusters": "Clusters (basins)",
}
_WITH_INTERVALS = ("pass_at_1", "pass_at_k", "robust_variance", "live_robust_variance")
_RATES = ("pass_at_1", "pass_at_k", "success_rate")


def diversity_curve(tables: Tables) -> Figure:
    bounds = [f"{column}_{end}" for column in _WITH_INTERVALS for end in ("low", "high")]
    table = tables.read("generations", {"k": int, **dict.fromkeys([*_PANELS, *bounds], float)})
    lineages, seeds = list(table.lineage.unique()), table.seed.nunique()
    palette = {name: COLOURS[index % len(COLOURS)] for index, name in enumerate(lineages)}

    figure = Figure((PAGE_WIDTH, 3.7), layout="constrained")
    grid = figure.subplots(2, 4)
    key = grid[1, 1]  # live worlds have no pass@k
    panels = [axes for axes in grid.flat if axes is not key]
    for axes, (column, title) in zip(panels, _PANELS.items(), strict=True):
        _panel(axes, table, column, palette)
        axes.set_title(title.format(k=table.k.iloc[0]))
    grid[0, 0].set_ylabel("Unseen worlds")
    grid[1, 0].set_ylabel("Live worlds")
    over = f"{seeds} seeds" if seeds > 1 else "worlds, from one seed"
    handles, labels = grid[0, 0].get_legend_handles_labels()
    key.axis("off")
    key.legend(handles, labels, loc="upper center").set_in_layout(False)
    key.text(0.5, 0, f"Bands, where drawn:\n95% intervals over\n{over}", ha="center", size=7)
    for axes in panels:
        if legend := axes.get_legend():
            legend.remove()
    sns.despine(figure)
    return figure


def _panel(axes: Axes, table: pd.DataFrame, column: str, palette: dict[str, str]) -> None:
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
    if column in _WITH_INTERVALS:
        return rows.set_index("generation")[[f"{column}_low", f"{column}_high"]].sort_index()
    return None
