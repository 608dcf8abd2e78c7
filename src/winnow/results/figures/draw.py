"""From tables to pictures. Nothing here loads a model."""

from collections.abc import Sequence
from pathlib import Path

from winnow.errors import WinnowError
from winnow.results.figures import objectives, retention
from winnow.results.figures.basin_flow import basin_flow
from winnow.results.figures.canvas import PAGE_WIDTH, Sheet, print_style
from winnow.results.figures.cluster_maps import cluster_maps
from winnow.results.figures.curves import buffer, diversity_curve
from winnow.results.figures.five_signals import five_signals
from winnow.results.figures.names import figures_of
from winnow.results.figures.niches import niches
from winnow.results.figures.objectives import archive_growth
from winnow.results.tables.io import Tables

FIGURES = {
    "cluster_maps": cluster_maps,
    "diversity_curve": diversity_curve,
    "five_signals": five_signals,
    "basin_flow": basin_flow,
    "held_out": retention.held_out,
    "buffer": buffer,
    "niches": niches,
    "space_freed": retention.space_freed,
    "composite": retention.composite,
    "offline_evaluation": retention.offline_evaluation,
    "pass_at_k": objectives.pass_at_k,
    "unique_at_k": objectives.unique_at_k,
    "effective_diversity": objectives.effective_diversity,
    "strategy_retention": objectives.strategy_retention,
    "archive_growth": archive_growth,
    "transfer": objectives.transfer,
}
WIDTHS = (3, 20)  # inches


def figures_in(tables: Path) -> tuple[str, ...]:
    """Those of that kind of study."""
    return figures_of(on_policy=Tables(tables).has_rows("measures"))


def draw(
    name: str, tables: Path, out: Path, lineages: Sequence[str] = (), width: float = PAGE_WIDTH
) -> list[Path]:
    """Write one figure as PDF and PNG, and its numbers as CSV."""
    if name not in FIGURES:
        raise WinnowError(f"There is no figure `{name}`. Choose from: {', '.join(FIGURES)}.")
    if name not in figures_in(tables):
        other = "retention rules" if name in figures_of(on_policy=False) else "objectives"
        raise WinnowError(
            f"`{name}` is drawn from a study of {other}. {tables} holds another kind."
        )
    if not WIDTHS[0] <= width <= WIDTHS[1]:
        raise WinnowError(f"--width is {width:g}. Give {WIDTHS[0]} to {WIDTHS[1]}, in inches.")
    if any((out / file).exists() for file in ("generations.csv", "study.json")):
        raise WinnowError(f"{out} holds a study's tables, which would be lost. Name another --out.")
    with print_style():
        FIGURES[name](Tables(tables, lineages), sheet := Sheet(width))
        return sheet.save(out / name)
