"""The figures whose panels each follow one column of generations.csv, with a line per lineage."""

from collections.abc import Sequence

import pandas as pd

from winnow.results.figures.canvas import TOO_HARD, Canvas, NoData, colours_for
from winnow.results.figures.curves import band_meaning, curve, lineage_legend, pass_at, with_bounds
from winnow.results.figures.published import published
from winnow.results.tables.io import KEY
from winnow.results.tables.scales import scale_in
from winnow.results.tables.selection import Selection
from winnow.results.tables.words import world_kind

_NO_SPACE = "the study's world frees no space"


def diversity_curve(tables: Selection, canvas: Canvas) -> None:
    plain = dict.fromkeys(("clusters", "success_rate", "live_clusters"), float)
    bounded = with_bounds("pass_at_1", "pass_at_k", "robust_variance", "live_robust_variance")
    table, words = read_generations(tables, {"k": int, **plain, **bounded}), tables.words
    panels = {
        "pass_at_1": f"Success,\n{words.unseen}",
        "robust_variance": f"Strategy variance,\n{words.unseen}",
        "clusters": f"Clusters (basins),\n{words.unseen}",
        "pass_at_k": f"{pass_at(table)},\n{words.unseen}",
        "success_rate": f"Success,\n{words.live}",
        "live_robust_variance": f"Strategy variance,\n{words.live}",
        "live_clusters": f"Clusters (basins),\n{words.live}",
    }
    _draw(tables, canvas, table, panels, "Success and diversity", over=words.units)


def buffer(tables: Selection, canvas: Canvas) -> None:
    panels = {
        "training_rows": "Training rows",
        "buffer_age": "Their mean age,\nin generations",
        "still_works": f"Share that works on\nany of today's {tables.words.units}",
        "reach": f"Share of {tables.words.units} on\nwhich a row works",
    }
    table = read_generations(tables, dict.fromkeys(panels, float) | {"training_rows": int})
    if tables.has_rows("measures") or table.generation.max() == 1:
        raise NoData("no generation was trained on retained rows")
    table["training_rows"] = table.training_rows.where(table.generation > 1)
    _draw(tables, canvas, table, panels, "What each generation was trained on", ["training_rows"])


def space_freed(tables: Selection, canvas: Canvas) -> None:
    panels = {
        "freed_share_mean": f"Share of space freed,\n{tables.words.live}",
        "freed_bytes_mean": f"kB freed,\n{tables.words.live}",
        "unseen_freed_bytes": f"kB freed,\n{tables.words.unseen}",
    }
    if not _frees_space(tables):
        raise NoData(_NO_SPACE)
    table, title = _read_optional(tables, panels), "Space freed by an attempt"
    _draw(tables, canvas, table, panels, title, ["freed_share", "freed_mb"], tables.words.units)


def composite(tables: Selection, canvas: Canvas) -> None:
    panels = {
        "composite": "The paper's score,\nscaled by lineage",
        "composite_pooled": "Pooled, so that\nlineages compare",
    }
    if not _frees_space(tables):
        raise NoData(_NO_SPACE)
    if (table := _read_optional(tables, panels)).generation.max() == 1:
        raise NoData("the score is a change since generation 1, and there is no later one")
    title = f"The composite score on {tables.words.live}"
    _draw(tables, canvas, table, panels, title, ["composite"])


def offline_evaluation(tables: Selection, canvas: Canvas) -> None:
    panels = {"offline_success_rate": "Success"}
    if _frees_space(tables):
        panels["offline_freed_bytes"] = "kB freed by an attempt"
        panels["offline_composite"] = "Composite"
    if (table := _read_optional(tables, panels)).offline_success_rate.isna().all():
        raise NoData("the study has no `offline.runs`")
    title = f"Offline evaluation: single attempts on {tables.words.unseen}"
    _draw(tables, canvas, table, panels, title, ["offline_composite"], over="runs")


def held_out(tables: Selection, canvas: Canvas) -> None:
    panels = {
        "held_out": "winnow's probe",
        "humaneval_pass_at_1": "HumanEval, pass@1",
        "humaneval_log_likelihood": "HumanEval's solutions,\nlog-likelihood a token",
    }
    table = _read_optional(tables, panels)
    problems = tables.settings.get("humaneval", {}).get("problems")
    best = table.groupby(["lineage", "generation"]).humaneval_pass_at_1.mean().max()
    if problems and round(best * problems, 2) <= 1:
        canvas.leave_out(TOO_HARD, [panels.pop("humaneval_pass_at_1")])
    _draw(tables, canvas, table, panels, "Held-out ability", over="questions")


def read_generations(tables: Selection, columns: dict[str, type]) -> pd.DataFrame:
    if (table := tables.read("generations", columns)).empty:
        raise NoData("the chosen lineages have none of the chosen seeds and generations")
    return table


def _frees_space(tables: Selection) -> bool:
    freed = _read_optional(tables, {"freed_bytes_mean": ""}).freed_bytes_mean
    return world_kind(tables.settings) == "disk" or bool((freed > 0).any())


def _read_optional(tables: Selection, panels: dict[str, str]) -> pd.DataFrame:
    """Read the panels' columns, with bytes as kB. One that the study did not measure is empty."""
    wanted, stored = with_bounds(*panels), tables.columns("generations")
    table = read_generations(tables, {name: float for name in wanted if name in stored})
    table = table.reindex(columns=["study", *KEY, *wanted])
    table[[name for name in wanted if "bytes" in name]] /= 1000
    return table


def _draw(
    tables: Selection,
    canvas: Canvas,
    table: pd.DataFrame,
    panels: dict[str, str],
    title: str,
    from_papers: Sequence[str] = (),
    over: str = "",
) -> None:
    """Draw a curve for each column in `panels` that shows something, and then any `from_papers`."""
    shown = canvas.worth_drawing({heading: table[column] for column, heading in panels.items()})
    panels = {column: heading for column, heading in panels.items() if heading in shown}
    if not panels:
        raise NoData("its measures are undefined in every generation")
    from_papers = from_papers if canvas.shows_published else ()
    grid = canvas.panels(len(panels) + len(from_papers), across=4, height=1.8)
    for axes, (column, heading) in zip(grid, panels.items(), strict=False):
        curve(canvas, axes, table, column, scale_in(tables, column), heading)
    for axes, measure in zip(grid[len(panels) :], from_papers, strict=True):
        published(canvas, axes, measure, colours_for(table.lineage))
    canvas.finish(title, lineage_legend(table.lineage), band_meaning(table, over))
