"""The last generation of each objective beside the first, by the rows of measures.csv."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from winnow.evaluation.strategies import UNSEEN
from winnow.figures.curves import lineage_colours, with_bounds
from winnow.figures.style import PAGE_WIDTH
from winnow.tables.reading import Tables
from winnow.tables.student import over_repeats

_START = "generation 1"
_TITLES = {
    UNSEEN: "Unseen tasks",
    "bird": "BIRD",
    "spider": "Spider",
    "ambiqt": "AmbiQT",
    "math500": "MATH-500",
}
_DEFINITIONS = {"coarse": "Coarse strategies", "full_tree": "Full trees", "summary": "Summaries"}
_MARKERS = "osD^vP"
Styles = dict[str, tuple[str, str]]  # each model's colour and marker
Panel = Callable[[Axes, pd.DataFrame, Styles], None]


def pass_at_k(tables: Tables) -> Figure:
    return _grid(tables, "pass_at_k", "pass@k", _by_k)


def unique_at_k(tables: Tables) -> Figure:
    return _grid(tables, "unique_at_k", "U@k: distinct correct strategies in k attempts", _by_k)


def effective_diversity(tables: Tables) -> Figure:
    title = "Effective diversity: two attempts are correct, and differ"
    return _grid(tables, "effective_diversity", title, _by_model)


def strategy_retention(tables: Tables) -> Figure:
    title = "Strategies of generation 1 that are still found, where it had two or more"
    return _grid(tables, "strategy_retention", title, _by_model)


def transfer(tables: Tables) -> Figure:
    table, styles, over = _models(tables, "change")
    passes = table[(table.measure == "pass_at_k") & (table.benchmark != UNSEEN)]
    panels = {
        f"{_title(rows)}\nchange in pass@k": rows[rows.model != _START]
        for _, rows in passes.groupby("benchmark", sort=False)
    }
    levels = _models(tables, "value")[0]
    if len(both := levels[levels.measure == "both_readings"]):
        panels[f"{_title(both)}\nboth readings in k"] = both
    figure = Figure((PAGE_WIDTH, 2.7), layout="constrained")
    row = figure.subplots(1, max(1, len(panels)), squeeze=False)[0]
    for axes, (title, rows) in zip(row, panels.items(), strict=False):
        _by_k(axes, rows, styles)
        axes.set_title(title)
        if title.endswith("pass@k"):
            axes.axhline(0, color="black", lw=0.6)
    if not panels:
        _say(row[0], "This study has no `benchmarks`.")
    return _finished(figure, "Transfer to held-out benchmarks", styles, over)


def _grid(tables: Tables, measure: str, title: str, panel: Panel) -> Figure:
    """A row for each definition of a strategy, and a column for each benchmark that has it."""
    table, styles, over = _models(tables, "value")
    table = table[table.measure == measure]
    if measure == "strategy_retention":
        table, styles = (
            table[table.model != _START],
            {m: s for m, s in styles.items() if m != _START},
        )
    definitions = list(table[table.benchmark == UNSEEN].definition.unique())
    benchmarks = list(table[table.definition.isin(definitions)].benchmark.unique())
    figure = Figure((PAGE_WIDTH, 1.0 + 1.6 * max(1, len(definitions))), layout="constrained")
    grid = figure.subplots(max(1, len(definitions)), max(1, len(benchmarks)), squeeze=False)
    for row, definition in zip(grid, definitions, strict=False):
        for axes, benchmark in zip(row, benchmarks, strict=True):
            rows = table[(table.definition == definition) & (table.benchmark == benchmark)]
            if len(rows):
                panel(axes, rows, styles)
                axes.set_title(_title(rows))
        row[0].set_ylabel(_DEFINITIONS.get(definition, "" if definition == "none" else definition))
    return _finished(figure, title, styles, over)


def _models(tables: Tables, column: str) -> tuple[pd.DataFrame, Styles, str]:
    """With several seeds, Student's interval over them takes the place of that over questions."""
    keys = {"benchmark": str, "measure": str, "definition": str, "k": int}
    table = tables.read("measures", keys | {"questions": int} | with_bounds(column))
    table = table.rename(columns={column: "y", f"{column}_low": "low", f"{column}_high": "high"})
    styles = {_START: ("#777777", "x")}
    for number, (name, colour) in enumerate(lineage_colours(table).items()):
        styles[name] = (colour, _MARKERS[(number + number // len(_MARKERS)) % len(_MARKERS)])
    first = table[(table.generation == 1) & (table.lineage == table.lineage.iloc[0])]
    last = table[(table.generation == table.generation.max()) & (table.generation > 1)]
    table = pd.concat([first.assign(model=_START), last.assign(model=last.lineage)])
    if (seeds := table.seed.nunique()) == 1:
        return table, styles, "questions"
    merged = []
    for _, rows in table.groupby(["model", *keys], sort=False):
        mean = over_repeats(rows.y)
        merged.append({**rows.iloc[0], "y": mean.value, "low": mean.low, "high": mean.high})
    numbers = dict.fromkeys(("y", "low", "high"), float)
    return pd.DataFrame(merged).astype(numbers), styles, f"{seeds} seeds"


def _by_k(axes: Axes, rows: pd.DataFrame, styles: Styles) -> None:
    for place, (model, style) in enumerate(styles.items()):
        own = rows[rows.model == model]
        _points(axes, np.log2(own.k) + 0.5 * (place / len(styles) - 0.4), own, style)
    ks = sorted(rows.k.unique())
    axes.set_xticks(np.log2(ks), [str(k) for k in ks])
    axes.set_xlabel("k")
    _scale(axes, rows)


def _by_model(axes: Axes, rows: pd.DataFrame, styles: Styles) -> None:
    for place, (model, style) in enumerate(styles.items()):
        own = rows[rows.model == model]
        _points(axes, [place] * len(own), own, style)
    axes.set(xticks=[], xlim=(-0.7, len(styles) - 0.3))
    _scale(axes, rows)


def _points(axes: Axes, x: object, rows: pd.DataFrame, style: tuple[str, str]) -> None:
    xs, (colour, marker) = np.asarray(x), style
    axes.vlines(xs, rows.low, rows.high, colour, lw=0.6, alpha=0.6)
    axes.plot(xs, rows.y, color=colour, marker=marker, ms=3, mew=0.8, lw=0.8)


def _scale(axes: Axes, rows: pd.DataFrame) -> None:
    drawn = rows[["y", "low", "high"]]
    top, bottom = (float(np.nan_to_num(end)) for end in (drawn.max().max(), drawn.min().min()))
    top, bottom = max(top, 0.02), min(bottom, 0.0)
    axes.set_ylim(bottom - 0.04 * (top - bottom), top + 0.06 * (top - bottom))
    if set(rows.measure) != {"unique_at_k"}:
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))  # none is rounded
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=int(top - bottom < 0.08)))
    if rows.y.isna().all():
        _say(axes, "undefined")


def _title(rows: pd.DataFrame) -> str:
    return f"{_TITLES.get(name := rows.benchmark.iloc[0], name)} ({rows.questions.max()})"


def _say(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, ha="center", transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])


def _finished(figure: Figure, title: str, styles: Styles, over: str) -> Figure:
    handles = [Line2D([], [], color=c, marker=m, ms=4, label=n) for n, (c, m) in styles.items()]
    note = f"Questions in brackets. Bars are 95% intervals over {over}."
    figure.legend(handles=handles, loc="outside lower center", ncols=6, title=note)
    figure.suptitle(title, size=9)
    sns.despine(figure)
    return figure
