"""Each basin's share of the attempts and of the successes, generation by generation."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from winnow.results.figures.canvas import OTHER, Canvas, basin_colours, generation_axis
from winnow.results.tables.selection import Selection

_MOTIONS = {"consolidation": "D", "dissipation": "v", "nucleation": "^"}


def basin_flow(tables: Selection, canvas: Canvas) -> None:
    """Draw the first of the chosen seeds alone, since each seed has basins of its own."""
    table = tables.read("basins", {"basin": str, "attempts": int, "successes": int, "motion": str})
    seed = tables.seeds[0] if tables.seeds else table.seed.iloc[0]
    table = table[table.seed == seed].copy()
    colours = basin_colours(table)
    table["basin"] = table.basin.where(table.basin.isin(colours), OTHER)
    lineages = list(table.lineage.unique())
    if table.successes.any():
        columns, panels = ["attempts", "successes"], canvas.pairs(lineages)
    else:
        across = min(4, canvas.fitting_names(lineages))
        columns, panels = ["attempts"], [(it, it) for it in canvas.panels(len(lineages), across)]
    for (top, bottom), lineage in zip(panels, lineages, strict=True):
        rows = table[table.lineage == lineage]
        for axes, column in zip((top, bottom), columns, strict=False):
            axes.set(title=f"{lineage}:\n{column}")
            _stack(canvas, axes, rows, column, colours)
        moved = rows[rows.motion.isin(_MOTIONS)]
        for row, nth in zip(
            moved.itertuples(), moved.groupby("generation").cumcount(), strict=True
        ):
            (mark,) = bottom.plot(row.generation, 0.93 - 0.09 * nth, _MOTIONS[row.motion], ms=7)
            mark.set(mfc=colours[row.basin], mec="white", clip_on=False)
    handles = [
        *(Patch(color=colour, label=basin) for basin, colour in colours.items()),
        *(
            Line2D([], [], ls="", marker=marker, c="#444444", label=motion)
            for motion, marker in _MOTIONS.items()
            if motion in set(table.motion)
        ),
    ]
    canvas.finish(f"Each basin's share, on {tables.words.unseen} (seed {seed})", handles)


def _stack(
    canvas: Canvas, axes: Axes, rows: pd.DataFrame, column: str, colours: dict[str, str]
) -> None:
    counts = rows.pivot_table(column, "generation", "basin", aggfunc="sum", fill_value=0)
    counts = counts.reindex(columns=list(colours), fill_value=0)
    shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0)
    for basin in colours:
        canvas.record(axes, basin, shares.index, shares[basin])
    if len(shares) == 1:  # an area needs a width
        shares = pd.concat([shares.set_axis(shares.index + side) for side in (-0.4, 0.4)])
    axes.stackplot(shares.index, shares.T.to_numpy(), colors=list(colours.values()), linewidth=0.3)
    axes.set(ylim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    generation_axis(axes, shares.index.min(), shares.index.max())
