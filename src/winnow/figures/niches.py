"""What the live worlds hold, and what the agent takes from them."""

from itertools import cycle

import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from winnow.figures.style import COLOURS, PAGE_WIDTH
from winnow.tables.reading import Tables

_ACROSS = 5  # lineages


def niches(tables: Tables) -> Figure:
    table = tables.read("niches", {"niche": str, "stock": float, "successes": int})
    lineages, names = list(table.lineage.unique()), list(table.niche.unique())
    colours = dict(zip(names, cycle(COLOURS)))
    means = table.groupby(["lineage", "niche", "generation"])[["stock", "successes"]].mean()
    bands = -(-len(lineages) // _ACROSS)
    figure = Figure((PAGE_WIDTH, 0.6 + 3.0 * bands), layout="constrained")
    across = -(-len(lineages) // bands)
    grid = figure.subplots(2 * bands, across, sharex=True, squeeze=False)
    most = means.successes.groupby(["lineage", "generation"]).sum().max()
    for index in range(bands * across):
        band, column = divmod(index, across)
        held, taken = grid[2 * band : 2 * band + 2, column]
        if index >= len(lineages):
            held.remove()
            taken.remove()
            continue
        below = 0
        for (name, colour), marker in zip(colours.items(), cycle("osD^vP")):
            rows = means.loc[lineages[index], name]
            held.plot(rows.stock, color=colour, marker=marker, markersize=2.5, clip_on=False)
            taken.bar(rows.index, rows.successes, bottom=below, color=colour, linewidth=0)
            below += rows.successes.to_numpy()
        held.set(title=lineages[index], ylim=(0, max(1.0, means.stock.max())))
        taken.set(ylim=(0, 1.05 * max(1, most)))
        taken.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        taken.set_xlabel("Generation" * (band == bands - 1))
        for axes, label in ((held, "Items on a host"), (taken, "Verified successes")):
            axes.set_ylabel("" if column else label)
            axes.tick_params(labelleft=not column)
    seeds = table.seed.nunique()
    mean = f". Means of {seeds} seeds" if seeds > 1 else ""
    figure.suptitle(f"What the live worlds hold, and what the agent takes{mean}", size=9)
    handles = [Patch(color=colour, label=name) for name, colour in colours.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=6)
    sns.despine(figure)
    return figure
