"""The figures whose panels each follow one column of generations.csv, with a line per lineage."""

from collections.abc import Sequence

import pandas as pd

from winnow.results.figures.canvas import Canvas
from winnow.results.figures.curves import (
    band_meaning,
    curve,
    lineage_colours,
    lineage_legend,
    with_bounds,
)
from winnow.results.figures.published import published
from winnow.results.tables.io import KEY, Tables
from winnow.results.tables.scales import scale_in


def diversity_curve(tables: Tables, canvas: Canvas) -> None:
    plain = dict.fromkeys(("clusters", "success_rate", "live_clusters"), float)
    bounded = with_bounds("pass_at_1", "pass_at_k", "robust_variance", "live_robust_variance")
    table = tables.read("generations", {"k": int, **plain, **bounded})
    panels = {
        "pass_at_1": "Success,\nunseen worlds",
        "robust_variance": "Strategy variance,\nunseen worlds",
        "clusters": "Clusters (basins),\nunseen worlds",
        "pass_at_k": f"pass@{table.k.iloc[0]},\nunseen worlds",
        "success_rate": "Success,\nlive worlds",
        "live_robust_variance": "Strategy variance,\nlive worlds",
        "live_clusters": "Clusters (basins),\nlive worlds",
    }
    _draw(
        tables, canvas, table, panels, "Success and diversity", over="worlds", across=4, height=1.7
    )


def buffer(tables: Tables, canvas: Canvas) -> None:
    panels = {
        "training_rows": "Training rows",
        "buffer_age": "Their mean age,\nin generations",
        "still_works": "Share that works in\nany of today's worlds",
        "reach": "Share of worlds in\nwhich a row works",
    }
    table = tables.read("generations", dict.fromkeys(panels, float) | {"training_rows": int})
    table["training_rows"] = table.training_rows.where(table.generation > 1)
    _draw(
        tables,
        canvas,
        table,
        panels,
        "What each generation was trained on",
        ["training_rows"],
        height=1.7,
    )


def space_freed(tables: Tables, canvas: Canvas) -> None:
    panels = {
        "freed_share_mean": "Share of space freed,\nlive worlds",
        "freed_bytes_mean": "kB freed,\nlive worlds",
        "unseen_freed_bytes": "kB freed,\nunseen worlds",
    }
    table, title = _read_optional(tables, panels), "Space freed by an attempt"
    _draw(tables, canvas, table, panels, title, ["freed_share", "freed_mb"], over="worlds")


def composite(tables: Tables, canvas: Canvas) -> None:
    panels = {
        "composite": "The paper's score,\nscaled by lineage",
        "composite_pooled": "Pooled, so that\nlineages compare",
    }
    table = _read_optional(tables, panels)
    _draw(tables, canvas, table, panels, "The composite score in live worlds", ["composite"])


def offline_evaluation(tables: Tables, canvas: Canvas) -> None:
    panels = {
        "offline_success_rate": "Success",
        "offline_freed_bytes": "kB freed by an attempt",
        "offline_composite": "Composite",
    }
    table = _read_optional(tables, panels)
    title = "Offline evaluation: single attempts in unseen worlds"
    _draw(tables, canvas, table, panels, title, ["offline_composite"], over="runs", across=4)


def held_out(tables: Tables, canvas: Canvas) -> None:
    panels = {
        "held_out": "winnow's probe",
        "humaneval_pass_at_1": "HumanEval, pass@1",
        "humaneval_log_likelihood": "HumanEval's solutions,\nlog-likelihood a token",
    }
    _draw(
        tables, canvas, _read_optional(tables, panels), panels, "Held-out ability", over="questions"
    )


def _read_optional(tables: Tables, panels: dict[str, str]) -> pd.DataFrame:
    """Read the panels' columns, with bytes as kB. One that the study did not measure is empty."""
    wanted, stored = with_bounds(*panels), tables.columns("generations")
    table = tables.read("generations", {name: float for name in wanted if name in stored})
    table = table.reindex(columns=[*KEY, *wanted])
    table[[name for name in wanted if "bytes" in name]] /= 1000
    return table


def _draw(
    tables: Tables,
    canvas: Canvas,
    table: pd.DataFrame,
    panels: dict[str, str],
    title: str,
    from_papers: Sequence[str] = (),
    over: str = "",
    across: int = 3,
    height: float = 1.9,
) -> None:
    """Draw a curve for each column in `panels`, and then the published measures `from_papers`."""
    grid = canvas.panels(len(panels) + len(from_papers), across, height)
    for axes, (column, heading) in zip(grid, panels.items(), strict=False):
        curve(canvas, axes, table, column, scale_in(tables, column), heading)
    for axes, measure in zip(grid[len(panels) :], from_papers, strict=True):
        published(canvas, axes, measure, lineage_colours(table))
    canvas.finish(title, lineage_legend(table), band_meaning(table, over))
