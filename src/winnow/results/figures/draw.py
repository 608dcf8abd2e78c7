"""Draw a figure by its name, and save it."""

from collections.abc import Sequence
from pathlib import Path

from winnow.errors import WinnowError
from winnow.results.figures import by_generation, objectives
from winnow.results.figures.basin_flow import basin_flow
from winnow.results.figures.canvas import Canvas, print_style
from winnow.results.figures.cluster_maps import cluster_maps
from winnow.results.figures.five_signals import five_signals
from winnow.results.figures.names import PAGE_WIDTH, figures_of
from winnow.results.figures.niches import niches
from winnow.results.tables.io import Tables

FIGURES = {
    "cluster_maps": cluster_maps,
    "diversity_curve": by_generation.diversity_curve,
    "five_signals": five_signals,
    "basin_flow": basin_flow,
    "held_out": by_generation.held_out,
    "buffer": by_generation.buffer,
    "niches": niches,
    "space_freed": by_generation.space_freed,
    "composite": by_generation.composite,
    "offline_evaluation": by_generation.offline_evaluation,
    "pass_at_k": objectives.pass_at_k,
    "unique_at_k": objectives.unique_at_k,
    "effective_diversity": objectives.effective_diversity,
    "strategy_retention": objectives.strategy_retention,
    "archive_growth": objectives.archive_growth,
    "transfer": objectives.transfer,
}
WIDTHS = (3, 20)  # inches


def figures_in(tables: Path) -> tuple[str, ...]:
    """Name the figures that can be drawn from a study's tables."""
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
        chosen = Tables(tables, lineages)
        FIGURES[name](chosen, canvas := Canvas(width, chosen.start_note))
        return canvas.save(out / name)
