"""Each generation's strategies in the plane of the first two principal components."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from winnow.results.figures.canvas import OTHER, Canvas, basin_colours
from winnow.results.tables.io import Tables

_FULL_AREA = 380  # square points, for a strategy that every attempt uses


def cluster_maps(tables: Tables, canvas: Canvas) -> None:
    """Draw the first seed alone, since each seed has a projection of its own."""
    columns = {"split": str, "summary": str, "basin": str, "x": float, "y": float}
    points = tables.read("strategies", columns | {"attempts": int, "successes": int})
    seed = points.seed.iloc[0]
    points = points[(points.seed == seed) & (points.split == "evaluation")].copy()
    total = points.groupby(["lineage", "generation"]).attempts.transform("sum")
    points["share"], points["won"] = points.attempts / total, points.successes / total
    palette = basin_colours(points)
    points["basin"] = points.basin.where(points.basin.isin(palette), OTHER)

    lineages = list(points.lineage.unique())
    generations = _spaced(points.generation, canvas.fitting(0.95))
    side = min(1.8, (canvas.width - 0.6) / len(generations))
    grid = canvas.grid(len(lineages), len(generations), side + 0.1, share=True)
    for row, lineage in zip(grid, lineages, strict=True):
        for axes, generation in zip(row, generations, strict=True):
            here = points[(points.lineage == lineage) & (points.generation == generation)]
            axes.set_label(f"{lineage} {generation}")
            _panel(canvas, axes, here, palette)
        row[0].set_ylabel(f"{lineage}\nPC 2")
    low, high = grid[0, 0].get_ylim()
    grid[0, 0].set_ylim(low - 0.25 * (high - low), high)  # room for the counts
    for top, bottom, generation in zip(grid[0], grid[-1], generations, strict=True):
        top.set_title("1 (start)" if generation == 1 else str(generation))
        bottom.set_xlabel("PC 1")
    title = f"Strategies tried on unseen worlds, by generation (seed {seed})"
    canvas.finish(title, _legend(palette))


def _spaced(generations: pd.Series, most: int) -> list[int]:
    known = sorted(generations.unique())
    picks = np.linspace(0, len(known) - 1, min(len(known), most))
    return [int(known[int(pick)]) for pick in picks]


def _panel(canvas: Canvas, axes: Axes, points: pd.DataFrame, palette: dict[str, str]) -> None:
    points = points.sort_values("share", ascending=False, kind="stable")
    for column, kind, alpha in (("share", "attempts", 0.3), ("won", "successes", 1.0)):
        shown = points[points[column] > 0]
        look = {"alpha": alpha, "linewidths": 0.3 * (column == "won"), "edgecolors": "white"}
        areas, colours = 2 + _FULL_AREA * shown[column], list(shown.basin.map(palette))
        axes.scatter(shown.x, shown.y, areas, colours, **look)  # type: ignore[arg-type]
        for summary, x, y, share in shown[["summary", "x", "y", column]].to_numpy():
            canvas.record(axes, f"{kind}: {summary}", [x], [y], share=[share])
    axes.margins(0.3)
    axes.locator_params(nbins=3)
    axes.tick_params(length=2, labelsize=6)
    counts = f"{len(points)} distinct\n{points.won.sum():.0%} succeed"
    axes.text(0.96, 0.04, counts, transform=axes.transAxes, ha="right", size=6)


def _legend(palette: dict[str, str]) -> list[Line2D]:
    def dot(label: str, colour: str, share: float = 0.05, alpha: float = 1.0) -> Line2D:
        size = (2 + _FULL_AREA * share) ** 0.5
        return Line2D([], [], ls="", marker="o", ms=size, mew=0, c=colour, alpha=alpha, label=label)

    key = [dot("pale: 20% of attempts", "#444444", 0.2, 0.3), dot("solid: 5% succeed", "#444444")]
    return [dot(basin, colour) for basin, colour in palette.items()] + key
