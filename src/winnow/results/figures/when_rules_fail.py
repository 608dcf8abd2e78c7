"""Live success and pass@k by generation, for each retention rule in each study's world."""

import math
import textwrap
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MultipleLocator, PercentFormatter

from winnow.results.figures.by_generation import read_generations
from winnow.results.figures.canvas import Canvas, NoData
from winnow.results.figures.curves import band_meaning, curve, lineage_legend, pass_at, with_bounds
from winnow.results.tables.events import niches_run_out
from winnow.results.tables.scales import scale_in
from winnow.results.tables.selection import Selection
from winnow.results.tables.words import counted, listed, world_kind

_COLUMN_WIDTH = 1.7  # inches, at the least


def when_rules_fail(tables: Selection, canvas: Canvas) -> None:
    """Draw two panels for each study. A rule has the same look in all of them."""
    columns = {"k": int, "success_rate": float} | with_bounds("pass_at_k")
    if tables.has_rows("measures") or read_generations(tables, {}).generation.max() == 1:
        raise NoData("no generation was trained under a retention rule")
    studies = tables.apart()
    rows = {
        name: own.read("generations", columns).assign(study=name) for name, own in studies.items()
    }
    every = pd.concat(rows.values())
    looks = lineage_legend(every.lineage)
    is_alone, title = len(studies) == 1, "Each retention rule in each world"
    pairs, across = _pairs(canvas, len(studies))
    for place, ((name, study), pair) in enumerate(zip(studies.items(), pairs, strict=True)):
        table, words = rows[name], study.words
        measures = {
            "success_rate": f"Success on {words.live}",
            "pass_at_k": f"{pass_at(table)} on {words.unseen}",
        }
        for axes, (column, measure) in zip(pair, measures.items(), strict=True):
            curve(canvas, axes, table, column, scale_in(study, column), "", looks)
            axes.set(label=f"{name}: {measure}", ylim=(0, 1.02))
            axes.yaxis.set(major_locator=MultipleLocator(0.2), major_formatter=PercentFormatter(1))
            axes.grid(axis="y", color="#EBEBEB", lw=0.5)
            if place % across == 0 or words != tables.words or every.k.nunique() > 1:
                axes.set_ylabel(measure)
        _mark_run_out(pair, study)
        _mark_forks(pair, table, study.settings)
        heading = f"{name}, {counted(table.seed.nunique(), 'seed')}"
        if is_alone:
            title = f"Each retention rule ({heading})"
        else:
            letters = int(16 * canvas.width / across) - 3
            lines = [textwrap.fill(line, letters) for line in (heading, *_world(study.settings))]
            pair[0].set_title("\n".join(lines), size=7.5)
            pair[0].set_xlabel("")
    canvas.finish(title, looks, band_meaning(every, tables.words.units))


def _pairs(canvas: Canvas, count: int) -> tuple[list[tuple[Axes, Axes]], int]:
    """Stack each study's two panels, or set a lone study's side by side. Say how many go across."""
    if count == 1:
        live, unseen = canvas.panels(2, 2, 2.1)
        return [(live, unseen)], 1
    bands = math.ceil(count / canvas.fitting(_COLUMN_WIDTH + 0.1))
    across = math.ceil(count / bands)
    grid = canvas.grid(2 * bands, across, 2.0)
    pairs = [
        pair for top in range(0, 2 * bands, 2) for pair in zip(*grid[top : top + 2], strict=True)
    ]
    for axes in (axes for pair in pairs[count:] for axes in pair):
        axes.remove()
    return pairs[:count], across


def _world(settings: dict[str, Any]) -> list[str]:
    """Say how a disk world's junk comes and goes. Other worlds have only their study's name."""
    if world_kind(settings) != "disk":
        return []
    world = settings["world"]
    if world["mode"] == "reset":
        return ["nothing runs out", "new junk before each round"]
    finite = [niche for niche, chance in world["regrowth"].items() if chance == 0]
    if not finite:
        return ["all junk grows back"]
    stocks = [
        f"{niche} starts at {' to '.join(map(str, dict.fromkeys(ends)))} a host"
        for niche, ends in world.get("initial_items", {}).items()
        if niche in finite
    ]
    return [f"no regrowth of {listed(finite)}", *stocks]


def _mark_forks(pair: tuple[Axes, Axes], table: pd.DataFrame, settings: dict[str, Any]) -> None:
    """Draw a line before the first generation that each fork has to itself."""
    lineages = settings.get("lineages", {})
    forks = (lineages.get(name, {}).get("fork") for name in table.lineage.unique())
    for first in sorted({fork["generation"] for fork in forks if fork} & set(table.generation)):
        for axes in pair:
            axes.axvline(first - 0.5, color="#555555", lw=0.6, ls=":", zorder=1)
        pair[1].annotate(
            "fork",
            (first - 0.5, 0),
            (2, 2),
            ("data", "axes fraction"),
            "offset points",
            size=6.5,
            color="#555555",
        )


def _mark_run_out(pair: tuple[Axes, Axes], study: Selection) -> None:
    """Shade the generations by which a main niche had run out in most lineages."""
    run_out, lineages = niches_run_out(study), len(study.lineages)
    half = lineages // 2
    since = {n: sorted(when.values())[half] for n, when in run_out.items() if len(when) > half}
    if not since or study.generations:  # the first stock may not be among the chosen generations
        return
    niche = min(since, key=since.__getitem__)
    left, count = since[niche] - 0.5, sum(it <= since[niche] for it in run_out[niche].values())
    for axes in pair:
        axes.axvspan(left, axes.get_xlim()[1], color="#000000", alpha=0.045, lw=0, zorder=0)
    pair[0].annotate(
        f"{niche} has run out" + f"\nin {count} of {lineages} lineages" * (count < lineages),
        (1, 1),
        (-2, -2),
        "axes fraction",
        "offset points",
        ha="right",
        va="top",
        size=6.5,
        color="#555555",
    )
