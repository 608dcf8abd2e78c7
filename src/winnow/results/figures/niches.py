"""What the live worlds hold, and what the agent takes from them."""

from itertools import cycle

from matplotlib.patches import Patch

from winnow.results.figures.canvas import MARKERS, Canvas, NoData, colours_for, generation_axis
from winnow.results.tables.selection import Selection
from winnow.results.tables.words import world_kind


def niches(tables: Selection, canvas: Canvas) -> None:
    table = tables.read("niches", {"niche": str, "stock": float, "successes": int})
    if world_kind(tables.settings) not in ("disk", ""):
        raise NoData("only the disk world has a stock that the agent takes from")
    lineages, colours = list(table.lineage.unique()), colours_for(table.niche)
    means = table.groupby(["lineage", "niche", "generation"])[["stock", "successes"]].mean()
    most = means.successes.groupby(["lineage", "generation"]).sum().max()
    for (held, taken), lineage in zip(canvas.pairs(lineages), lineages, strict=True):
        below = 0
        for (name, colour), marker in zip(colours.items(), cycle(MARKERS)):
            rows = means.loc[lineage, name]
            held.plot(rows.stock, color=colour, marker=marker, markersize=2.5, clip_on=False)
            taken.bar(rows.index, rows.successes, bottom=below, color=colour, linewidth=0)
            canvas.record(held, name, rows.index, rows.stock)
            canvas.record(taken, name, rows.index, rows.successes)
            below += rows.successes.to_numpy()
        held.set(title=f"{lineage}:\nitems on a host", ylim=(0, max(1.0, means.stock.max())))
        taken.set(title=f"{lineage}:\nverified successes", ylim=(0, 1.05 * max(1, most)))
        for axes in (held, taken):
            generation_axis(axes, table.generation.min() - 0.5, table.generation.max() + 0.5)
    seeds = table.seed.nunique()
    handles = [Patch(color=colour, label=name) for name, colour in colours.items()]
    note = f"Means of {seeds} seeds." if seeds > 1 else "One seed."
    canvas.finish("What the live hosts hold, and what the agent takes", handles, note)
