"""The measures of `tables/paper.py` and the probe, by generation, beside any published values."""

import pandas as pd

from winnow.results.figures.canvas import Sheet
from winnow.results.figures.curves import (
    band_meaning,
    curve,
    lineage_colours,
    lineage_key,
    with_bounds,
)
from winnow.results.figures.published import published
from winnow.results.tables.io import Tables


def space_freed(tables: Tables, sheet: Sheet) -> None:
    panels = {
        "freed_share_mean": "Share of space freed,\nlive worlds",
        "freed_bytes_mean": "kB freed,\nlive worlds",
        "unseen_freed_bytes": "kB freed,\nunseen worlds",
    }
    table = _draw(tables, sheet, panels, "freed_share", "freed_mb")
    sheet.finish("Space freed by an attempt", lineage_key(table), band_meaning(table, "worlds"))


def composite(tables: Tables, sheet: Sheet) -> None:
    panels = {
        "composite": "The paper's score,\nscaled by lineage",
        "composite_pooled": "Pooled, so that\nlineages compare",
    }
    table = _draw(tables, sheet, panels, "composite")
    sheet.finish("The composite score in live worlds", lineage_key(table), band_meaning(table))


def offline_evaluation(tables: Tables, sheet: Sheet) -> None:
    panels = {
        "offline_success_rate": "Success",
        "offline_freed_bytes": "kB freed by an attempt",
        "offline_composite": "Composite",
    }
    table = _draw(tables, sheet, panels, "offline_composite")
    title = "Offline evaluation: single attempts in unseen worlds"
    sheet.finish(title, lineage_key(table), band_meaning(table, "runs"))


def held_out(tables: Tables, sheet: Sheet) -> None:
    panels = {
        "held_out": "winnow's probe",
        "humaneval_pass_at_1": "HumanEval, pass@1",
        "humaneval_log_likelihood": "HumanEval's solutions,\nlog-likelihood a token",
    }
    table = _draw(tables, sheet, panels)
    sheet.finish("Held-out ability", lineage_key(table), band_meaning(table, "questions"))


def _draw(tables: Tables, sheet: Sheet, panels: dict[str, str], *theirs: str) -> pd.DataFrame:
    """A study has the columns of the measures that it asked for, and no others."""
    wanted, stored = with_bounds(*panels), tables.columns("generations")
    table = tables.read("generations", {name: float for name in wanted if name in stored})
    table = table.reindex(columns=["seed", "lineage", "generation", *wanted])
    table[[name for name in wanted if "bytes" in name]] /= 1000
    count = len(panels) + len(theirs)
    grid = sheet.panels(count, 4 if count == 4 else 3, height=1.9)
    for axes, (column, title) in zip(grid, panels.items(), strict=False):
        curve(sheet, axes, table, column, title)
    for axes, measure in zip(grid[len(panels) :], theirs, strict=True):
        published(sheet, axes, measure, lineage_colours(table))
    return table
