"""From tables to pictures. Nothing here loads a model."""

from pathlib import Path

from winnow.errors import WinnowError
from winnow.figures import methods
from winnow.figures.archive_growth import archive_growth
from winnow.figures.basin_flow import basin_flow
from winnow.figures.buffer import buffer
from winnow.figures.cluster_maps import cluster_maps
from winnow.figures.diversity_curve import diversity_curve
from winnow.figures.five_signals import five_signals
from winnow.figures.niches import niches
from winnow.figures.style import print_style, save
from winnow.plan.layout import figures_of
from winnow.tables.reading import Tables

FIGURES = {
    "cluster_maps": cluster_maps,
    "diversity_curve": diversity_curve,
    "five_signals": five_signals,
    "basin_flow": basin_flow,
    "buffer": buffer,
    "niches": niches,
    "pass_at_k": methods.pass_at_k,
    "unique_at_k": methods.unique_at_k,
    "effective_diversity": methods.effective_diversity,
    "strategy_retention": methods.strategy_retention,
    "archive_growth": archive_growth,
    "transfer": methods.transfer,
}


def figures_in(tables: Path) -> tuple[str, ...]:
    """Those of that kind of study."""
    return figures_of(on_policy=Tables(tables).has_rows("measures"))


def draw(name: str, tables: Path, out: Path) -> list[Path]:
    """Write one figure as PDF and PNG."""
    if name not in FIGURES:
        raise WinnowError(f"There is no figure `{name}`. Choose from: {', '.join(FIGURES)}.")
    if name not in figures_in(tables):
        other = "retention rules" if name in figures_of(on_policy=False) else "objectives"
        raise WinnowError(
            f"`{name}` is drawn from a study of {other}. {tables} holds another kind."
        )
    with print_style():
        return save(FIGURES[name](Tables(tables)), out / name)
