"""Maps of the strategies, in the plane of the first two principal components."""

import math
import textwrap
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from winnow.results.figures.canvas import COMMON_BASIN, OTHER, Canvas, basin_colours
from winnow.results.figures.labels import Disc, Label, place_labels
from winnow.results.figures.turning_points import turning_points
from winnow.results.tables.selection import Selection

_FULL_AREA = 520  # square points, for a strategy that every attempt uses
_LARGE, _SMALL = 2.3, 1.6  # the least widths of a shared map and of a lineage's own, in inches
_GREY_NAME = "#666666"
Model = tuple[str, int]  # a lineage and a generation


class _Map(NamedTuple):
    axes: Axes
    model: Model
    title: str


def cluster_maps(tables: Selection, canvas: Canvas) -> None:
    """Draw the first of the chosen seeds alone, since each seed has a projection of its own."""
    columns = {"split": str, "summary": str, "basin": str, "x": float, "y": float}
    points = tables.read("strategies", columns | {"attempts": int, "successes": int})
    seed = tables.seeds[0] if tables.seeds else points.seed.iloc[0]
    points = points[points.seed == seed]
    first_sharers = _first_sharers(points)
    points = points[points.split == "evaluation"].copy()
    total = points.groupby(["lineage", "generation"]).attempts.transform("sum")
    points["share"], points["won"] = points.attempts / total, points.successes / total
    palette = basin_colours(points)
    points["named"] = points.basin
    points["basin"] = points.basin.where(points.basin.isin(palette), OTHER)

    maps = _lay_out(canvas, points, first_sharers, is_chosen=bool(tables.generations))
    own = [points[(points.lineage == m.model[0]) & (points.generation == m.model[1])] for m in maps]
    shown = pd.concat(own)
    for (axes, model, title), here in zip(maps, own, strict=True):
        _scatter(canvas, axes, here, palette)
        axes.set(xlim=_limits(shown.x), ylim=_limits(shown.y), xticks=[], yticks=[])
        outcome = f"{here.won.sum():.0%} succeed"
        if (sharer := first_sharers[model]) != model[0]:
            outcome = f"shared with {sharer}"
            axes.set_facecolor("#F2F2F2")
        axes.set_title(f"{title}\n{outcome}", size=7, pad=3)
    legend = _legend({basin: it for basin, it in palette.items() if basin in set(shown.basin)})
    note = "All maps share their axes: the first two principal components of the strategies."
    if len({sharer for (_, generation), sharer in first_sharers.items() if generation == 1}) > 1:
        note = "The axes are principal components, which differ where generation 1 differs."
    canvas.finish(f"Strategies tried on {tables.words.unseen} (seed {seed})", legend, note)
    canvas.fix_layout()
    for (axes, _, _), here in zip(maps, own, strict=True):
        axes.spines[:].set(visible=True, color="#999999", linewidth=0.6)
        _name_basins(axes, here, palette)


def _first_sharers(points: pd.DataFrame) -> dict[Model, str]:
    """For each model, the first lineage that has made just the same attempts up to then."""
    first_with: dict[tuple[object, ...], str] = {}
    found = {}
    for lineage, rows in points.groupby("lineage", sort=False):
        history: tuple[object, ...] = ()
        for generation, own in rows.groupby("generation"):
            uses = zip(own.split, own.summary, own.attempts, own.successes, strict=True)
            history += (generation, frozenset(uses))
            found[lineage, generation] = first_with.setdefault(history, str(lineage))
    return found


def _lay_out(
    canvas: Canvas, points: pd.DataFrame, first_sharers: dict[Model, str], is_chosen: bool
) -> list[_Map]:
    """Put the generations that all lineages share on top, once, and then each lineage's own."""
    lineages, generations = list(points.lineage.unique()), sorted(set(points.generation))
    shared = [
        g for g in generations if all(first_sharers.get((n, g)) == lineages[0] for n in lineages)
    ]
    apart = [g for g in generations if g not in shared]
    large, small = canvas.fitting(_LARGE), canvas.fitting(_SMALL)
    if shared and not is_chosen:
        ends, most = (shared[:1], large) if apart else ([shared[0], shared[-1]], max(2 * large, 4))
        shared = turning_points(points[points.generation.isin(shared)], most, ends)
    if apart and not is_chosen:
        before = shared[-1:]
        later = points[points.generation.isin([*before, *apart])]
        apart = turning_points(later, small + len(before), [*before, apart[-1]])[len(before) :]

    rows: list[list[tuple[Model, str]]] = []
    for start in range(0, len(shared), large):
        whose = "all lineages" if len(lineages) > 1 else lineages[0]
        names = [(g, f"{_generation(g)}, {whose}") for g in shared[start : start + large]]
        rows.append([((lineages[0], g), title) for g, title in names])
    shared_rows = len(rows)
    for lineage in lineages:
        own = [(lineage, g) for g in apart if (lineage, g) in first_sharers]
        titled = [(model, _generation(model[1])) for model in own]
        rows += [titled[start : start + small] for start in range(0, len(titled), small)]

    heights = [2.25] * shared_rows + [1.5] * (len(rows) - shared_rows)
    canvas.figure.set_figheight(0.2 + sum(heights))
    outer, maps = canvas.figure.add_gridspec(len(rows), 1, height_ratios=heights), []
    for index, row in enumerate(rows):
        is_shared = index < shared_rows
        spare = (large if is_shared else min(small, len(apart) + 1)) - len(row)
        margins = [max(spare / (4 if is_shared and len(row) == 1 else 2), 1e-3)]
        widths = [*margins, *[1] * len(row), *margins] if spare else [1] * len(row)
        cells = outer[index].subgridspec(1, len(widths), width_ratios=widths)
        for place, (model, title) in enumerate(row):
            axes = canvas.figure.add_subplot(cells[place + bool(spare)])
            axes.set_label(f"{'all' if is_shared and len(lineages) > 1 else model[0]} {model[1]}")
            if place == 0 and not is_shared:
                lines = textwrap.wrap(model[0].replace("-", "- "), 18)  # at any hyphen
                axes.set_ylabel("\n".join(lines).replace("- ", "-"), weight="bold")
            maps.append(_Map(axes, model, title))
    return maps


def _generation(number: int) -> str:
    return "Generation 1 (start)" if number == 1 else f"Generation {number}"


def _limits(values: pd.Series) -> tuple[float, float]:
    margin = 0.24 * ((values.max() - values.min()) or 1)  # room for the discs and their names
    return values.min() - margin, values.max() + margin


def _area(share: float) -> float:
    return 2 + _FULL_AREA * share


def _scatter(canvas: Canvas, axes: Axes, points: pd.DataFrame, palette: dict[str, str]) -> None:
    points = points.sort_values("share", ascending=False, kind="stable")
    for column, kind, alpha in (("share", "attempts", 0.3), ("won", "successes", 1.0)):
        shown = points[points[column] > 0]
        look = {"alpha": alpha, "linewidths": 0.3 * (column == "won"), "edgecolors": "white"}
        areas, colours = shown[column].map(_area), list(shown.basin.map(palette))
        axes.scatter(shown.x, shown.y, areas, colours, **look)  # type: ignore[arg-type]
        for summary, x, y, share in shown[["summary", "x", "y", column]].to_numpy():
            canvas.record(axes, f"{kind}: {summary}", [x], [y], share=[share])


def _name_basins(axes: Axes, points: pd.DataFrame, palette: dict[str, str]) -> None:
    """Name each basin that succeeds or is common, at its main strategy and the best first.

    A basin that has no colour of its own is named only where it is common.
    """
    points = points.sort_values(["won", "share"], ascending=False, kind="stable")
    discs = [Disc(it.x, it.y, math.sqrt(_area(it.share)) / 2) for it in points.itertuples()]
    labels = [
        Label(
            str(name), palette.get(str(name), _GREY_NAME), discs[points.index.get_loc(own.index[0])]
        )
        for name, own in points.groupby("named", sort=False)
        if name != OTHER
        and (own.share.sum() >= COMMON_BASIN or (name in palette and own.won.any()))
    ]
    place_labels(axes, labels, discs)


def _legend(palette: dict[str, str]) -> list[Line2D]:
    def dot(label: str, colour: str, share: float = 0.04, alpha: float = 1.0) -> Line2D:
        size = math.sqrt(_area(share))
        return Line2D([], [], ls="", marker="o", ms=size, mew=0, c=colour, alpha=alpha, label=label)

    basins = [dot(textwrap.shorten(name, 48, placeholder=" …"), it) for name, it in palette.items()]
    tried = dot("pale: tried in 20% of attempts", "#444444", 0.2, 0.3)
    return [*basins, tried, dot("solid: succeeds in 5% of attempts", "#444444", 0.05)]
