"""From tables to pictures. Nothing here loads a model."""

from pathlib import Path

from winnow.errors import WinnowError
from winnow.figures.basin_flow import basin_flow
from winnow.figures.buffer import buffer
from winnow.figures.cluster_maps import cluster_maps
from winnow.figures.diversity_curve import diversity_curve
from winnow.figures.five_signals import five_signals
from winnow.figures.niches import niches
from winnow.figures.style import print_style, save
from winnow.tables.reading import Tables

FIGURES = {
    "cluster_maps": cluster_maps,
    "diversity_curve": diversity_curve,
    "five_signals": five_signals,
    "basin_flow": basin_flow,
    "buffer": buffer,
    "niches": niches,
}


def draw(name: str, tables: Path, out: Path) -> list[Path]:
    """Write one figure as PDF and PNG."""
    if name not in FIGURES:
        raise WinnowError(f"There is no figure `{name}`. Choose from: {', '.join(FIGURES)}.")
    with print_style():
        return save(FIGURES[name](Tables(tables)), out / name)
