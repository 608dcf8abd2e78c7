"""What each generation was trained on: how much, how old, and whether it still works."""

import seaborn as sns
from matplotlib.figure import Figure

from winnow.figures.curves import curve
from winnow.figures.style import PAGE_WIDTH
from winnow.tables.reading import Tables

_PANELS = {
    "training_rows": "Training rows",
    "buffer_age": "Their mean age,\nin generations",
    "still_works": "Share that works in\nany of today's worlds",
    "reach": "Share of today's worlds\nin which a row works",
}


def buffer(tables: Tables) -> Figure:
    table = tables.read("generations", dict.fromkeys(_PANELS, float) | {"training_rows": int})
    table["training_rows"] = table.training_rows.where(table.generation > 1)
    lineages, seeds = table.lineage.nunique(), table.seed.nunique()
    figure = Figure((PAGE_WIDTH, 2.3 + 0.15 * (lineages // 6)), layout="constrained")
    panels = figure.subplots(1, len(_PANELS))
    for axes, (column, title) in zip(panels, _PANELS.items(), strict=True):
        curve(axes, table, column)
        axes.set(title=title, xlim=(1.7, max(2, table.generation.max()) + 0.3))
    handles, labels = panels[0].get_legend_handles_labels()
    note = f"Bands are 95% intervals over {seeds} seeds" if seeds > 1 else None
    if handles:
        figure.legend(handles, labels, loc="outside lower center", ncols=6, title=note)
    sns.despine(figure)
    return figure
