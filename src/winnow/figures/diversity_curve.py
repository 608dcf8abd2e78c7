"""Variance, clusters, success and pass@k, generation by generation."""

import seaborn as sns
from matplotlib.figure import Figure

from winnow.figures.curves import band_meaning, curve, with_bounds
from winnow.figures.style import PAGE_WIDTH
from winnow.tables.reading import Tables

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


def diversity_curve(tables: Tables) -> Figure:
    bounded = with_bounds("pass_at_1", "pass_at_k", "robust_variance", "live_robust_variance")
    table = tables.read("generations", {"k": int, **dict.fromkeys(_PANELS, float), **bounded})
    figure = Figure((PAGE_WIDTH, 3.7), layout="constrained")
    grid = figure.subplots(2, 4)
    key = grid[1, 1]  # live worlds have no pass@k
    panels = [axes for axes in grid.flat if axes is not key]
    for axes, (column, title) in zip(panels, _PANELS.items(), strict=True):
        curve(axes, table, column)
        axes.set_title(title.format(k=table.k.iloc[0]))
    grid[0, 0].set_ylabel("Unseen worlds")
    grid[1, 0].set_ylabel("Live worlds")
    key.axis("off")
    key.legend(*grid[0, 0].get_legend_handles_labels(), loc="upper center").set_in_layout(False)
    note = f"Bands, where drawn:\n95% intervals over\n{band_meaning(table)}"
    key.text(0.5, 0, note, ha="center", size=7)
    sns.despine(figure)
    return figure
