"""The figures of a study of RL objectives, drawn from measures.csv and search.csv."""

from collections.abc import Callable
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from winnow.records.evaluation import UNSEEN
from winnow.results.figures.canvas import MARKERS, TOO_HARD, Canvas, NoData, colours_for
from winnow.results.figures.curves import with_bounds
from winnow.results.figures.published import is_published, published
from winnow.results.tables.scales import measure_scale
from winnow.results.tables.selection import Selection
from winnow.util.stats import Estimate, mean_over_repeats, mended

_START = "generation 1"
_TITLES = {
    UNSEEN: "Unseen tasks",
    "bird": "BIRD",
    "spider": "Spider",
    "ambiqt": "AmbiQT",
    "math500": "MATH-500",
}
_DEFINITIONS = {"coarse": "coarse strategies", "full_tree": "full trees", "summary": "summaries"}
_GROWTH_PANELS = {
    "cells": "Cells: question,\nlabel and features",
    "structures": "The same,\nwithout the label",
    "questions": "Questions\nwith an elite",
}
_ARCHIVES = {"searched": ("MAP-Elites search", "o"), "sampled": ("plain samples", "s")}
Styles = dict[str, tuple[str, str]]  # each model's colour and marker
Panel = Callable[[Canvas, Axes, pd.DataFrame, Styles], None]


def pass_at_k(tables: Selection, canvas: Canvas) -> None:
    _grid(tables, canvas, "pass_at_k", "pass@k", _by_k)


def unique_at_k(tables: Selection, canvas: Canvas) -> None:
    _grid(tables, canvas, "unique_at_k", "U@k: distinct correct strategies in k attempts", _by_k)


def effective_diversity(tables: Selection, canvas: Canvas) -> None:
    title = "Effective diversity: two attempts are correct, and differ"
    _grid(tables, canvas, "effective_diversity", title, _by_model)


def strategy_retention(tables: Selection, canvas: Canvas) -> None:
    title = "Strategies of generation 1 that are still found, where it had two or more"
    _grid(tables, canvas, "strategy_retention", title, _by_model)


def transfer(tables: Selection, canvas: Canvas) -> None:
    table, styles, over = _models(tables, "change")
    levels = _models(tables, "value")[0]
    if (levels.benchmark == UNSEEN).all():
        raise NoData("the study has no `benchmarks`")
    levels = _within_reach(canvas, levels, levels[levels.benchmark != UNSEEN])
    if levels.empty:
        canvas.show_only("No model solves more than one question of any benchmark, on average.")
        return
    passes = table[(table.measure == "pass_at_k") & table.benchmark.isin(levels.benchmark)]
    panels = {
        f"{_title(rows)}\nchange in pass@k": rows[rows.model != _START]
        for _, rows in passes.groupby("benchmark", sort=False)
    }
    if len(both := levels[levels.measure == "both_readings"]):
        panels[f"{_title(both)}\nboth readings in k"] = both
    shown = canvas.worth_drawing({title: rows.y for title, rows in panels.items()})
    panels = {title: panels[title] for title in shown}
    if not panels:
        raise NoData("transfer is a change since generation 1, and there is no later one")
    grid = canvas.panels(len(panels) + canvas.shows_published, 3, 1.8)
    for axes, (title, rows) in zip(grid, panels.items(), strict=False):
        _by_k(canvas, axes, rows, styles)
        axes.set_title(title)
        if title.endswith("pass@k"):
            axes.axhline(0, color="black", lw=0.6)
    if canvas.shows_published:
        published(canvas, grid[-1], "both_readings", _colours(styles))
    if not any(_START in set(rows.model) for rows in panels.values()):
        styles.pop(_START, None)
    _finish(canvas, "Transfer to held-out benchmarks", styles, over)


def archive_growth(tables: Selection, canvas: Canvas) -> None:
    """Draw how the searched archive fills, beside one of plain samples."""
    if not tables.has_rows("search"):
        raise NoData("no lineage of the study replays an archive")
    table = tables.read("search", dict.fromkeys(("attempts", *_GROWTH_PANELS), int))
    grid = canvas.panels(len(_GROWTH_PANELS) + canvas.shows_published, 4, 1.9)
    if canvas.shows_published:
        published(canvas, grid[-1], "cells_ratio", {})
    for axes, (column, title) in zip(grid, _GROWTH_PANELS.items(), strict=False):
        for archive, colour in colours_for(_ARCHIVES).items():
            label, marker = _ARCHIVES[archive]
            for seed, rows in table[table.archive == archive].groupby("seed"):
                axes.plot(rows.attempts, rows[column], c=colour, marker=marker, ms=4, label=label)
                canvas.record(axes, f"{label}, seed {seed}", rows.attempts, rows[column])
        most = max(1, table["questions" if column == "questions" else "cells"].max())
        axes.set(title=title, xlabel="Attempts in all", xlim=(0, None), ylim=(0, 1.1 * most))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    lines = {line.get_label(): line for line in grid[0].lines}
    note = "A line for each seed. The labels are model-labelled."
    canvas.finish("How the archive fills", list(lines.values()), note)


def _grid(tables: Selection, canvas: Canvas, measure: str, title: str, panel: Panel) -> None:
    """Draw a panel for each definition of a strategy, on each benchmark that has it."""
    table, styles, over = _models(tables, "value")
    table = _within_reach(canvas, table, table[table.measure == measure].dropna(subset="y"))
    if measure == "strategy_retention":
        table = table[table.model != _START]
        styles.pop(_START, None)
    panels = {
        f"{_title(rows)}\n{_DEFINITIONS.get(definition, '')}".strip(): rows
        for definition in table[table.benchmark == UNSEEN].definition.unique()
        for _, rows in table[table.definition == definition].groupby("benchmark", sort=False)
    }
    shown = canvas.worth_drawing({heading: rows.y for heading, rows in panels.items()})
    if not shown:
        raise NoData("the measure is undefined on every benchmark")
    adds_published = canvas.shows_published and is_published(measure)
    grid = canvas.panels(len(shown) + adds_published, 4)
    for axes, heading in zip(grid, shown, strict=False):
        panel(canvas, axes, panels[heading], styles)
        axes.set_title(heading)
    if adds_published:
        published(canvas, grid[-1], measure, _colours(styles))
    _finish(canvas, title, styles, over)


def _within_reach(canvas: Canvas, levels: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Drop the `rows` of each benchmark that is too hard to tell the models in `levels` apart."""
    passes = levels[(levels.measure == "pass_at_k") & (levels.benchmark != UNSEEN)]
    solved = (passes.y * passes.questions).groupby(passes.benchmark).max().round(2)
    is_too_hard = rows.benchmark.isin(solved[solved <= 1].index)
    titles = (_TITLES.get(name, name) for name in rows.benchmark[is_too_hard])
    canvas.leave_out(TOO_HARD, titles)
    return rows[~is_too_hard]


def _models(tables: Selection, column: str) -> tuple[pd.DataFrame, Styles, str]:
    """Give the rows of the start and of each lineage's end, and what their intervals are over.

    With several seeds, the interval over them takes the place of that over questions.
    """
    if not tables.has_rows("measures"):
        raise NoData("the study has retention rules, and no objectives")
    keys = {"benchmark": str, "measure": str, "definition": str, "k": int}
    table = tables.read("measures", keys | {"questions": int} | with_bounds(column))
    table = table.rename(columns={column: "y", f"{column}_low": "low", f"{column}_high": "high"})
    styles = {_START: ("#777777", "x")} if table.generation.min() == 1 else {}
    for (name, colour), marker in zip(colours_for(table.lineage).items(), cycle(MARKERS)):
        styles[name] = (colour, marker)
    first = table[(table.generation == 1) & (table.lineage == table.lineage.iloc[0])]
    last = table[(table.generation == table.generation.max()) & (table.generation > 1)]
    table = pd.concat([first.assign(model=_START), last.assign(model=last.lineage)])
    counts = table.groupby(["model", *keys], dropna=False).questions
    table = table.assign(fewest=counts.transform("min"), most=counts.transform("max"))
    seeds_of = table.groupby("model", sort=False).seed.nunique()
    seeds = seeds_of.max()
    merged = []
    for _, rows in table.groupby(["model", *keys], sort=False):
        row = rows.iloc[0]
        scale = measure_scale(row.measure, row.k).over(rows.questions.mean())
        scale = scale.difference() if column == "change" else scale
        if seeds > 1:
            mean = mean_over_repeats(rows.y, scale)
        else:
            mean = mended(Estimate(value=row.y, low=row.low, high=row.high), scale)
        merged.append({**row, "y": mean.value, "low": mean.low, "high": mean.high})
    numbers = dict.fromkeys(("y", "low", "high"), float)
    over = f"{seeds} seeds"
    for count, models in seeds_of[seeds_of < seeds].groupby(seeds_of):
        over += f". Only {count} of them ran {', '.join(models.index)}"
    return pd.DataFrame(merged).astype(numbers), styles, over if seeds > 1 else "questions"


def _by_k(canvas: Canvas, axes: Axes, rows: pd.DataFrame, styles: Styles) -> None:
    shift = 0.5 * (rows.model.map(list(styles).index).astype(int) / len(styles) - 0.4)
    _points(canvas, axes, rows.assign(x=np.log2(rows.k) + shift), styles)
    ks = sorted(rows.k.unique())
    axes.set_xticks(np.log2(ks), [str(k) for k in ks])
    axes.set_xlabel("k")
    _scale(canvas, axes, rows)


def _by_model(canvas: Canvas, axes: Axes, rows: pd.DataFrame, styles: Styles) -> None:
    _points(canvas, axes, rows.assign(x=rows.model.map(list(styles).index)), styles)
    axes.set(xticks=[], xlim=(-0.7, len(styles) - 0.3))
    _scale(canvas, axes, rows)


def _points(canvas: Canvas, axes: Axes, rows: pd.DataFrame, styles: Styles) -> None:
    for model, (colour, marker) in styles.items():
        own = rows[rows.model == model]
        axes.vlines(own.x, own.low, own.high, colour, lw=0.6, alpha=0.6)
        axes.plot(own.x, own.y, color=colour, marker=marker, ms=3, mew=0.8, lw=0.8)
        canvas.record(axes, model, own.k, own.y, own.low, own.high)


def _scale(canvas: Canvas, axes: Axes, rows: pd.DataFrame) -> None:
    drawn = rows[["y", "low", "high"]]
    top, bottom = (float(np.nan_to_num(end)) for end in (drawn.max().max(), drawn.min().min()))
    top, bottom = max(top, 0.02), min(bottom, 0.0)
    axes.set_ylim(bottom - 0.04 * (top - bottom), top + 0.06 * (top - bottom))
    if set(rows.measure) != {"unique_at_k"}:
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))  # so no label is rounded
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=int(top - bottom < 0.08)))


def _title(rows: pd.DataFrame) -> str:
    questions = " to ".join(map(str, sorted({rows.fewest.min(), rows.most.max()})))
    return f"{_TITLES.get(name := rows.benchmark.iloc[0], name)} ({questions})"


def _colours(styles: Styles) -> dict[str, str]:
    return {model: colour for model, (colour, _) in styles.items()}


def _finish(canvas: Canvas, title: str, styles: Styles, over: str) -> None:
    handles = [Line2D([], [], color=c, marker=m, ms=4, label=n) for n, (c, m) in styles.items()]
    canvas.finish(title, handles, f"Questions in brackets. Bars are 95% intervals over {over}.")
