"""`winnow figures`."""

from pathlib import Path
from typing import Annotated

import typer

from winnow.results.figures.names import PAGE_WIDTH


def figures(
    tables: Annotated[Path, typer.Argument(help="A study's folder, or its tables.")],
    lineages: Annotated[
        list[str] | None, typer.Argument(metavar="[LINEAGE]...", help="By default, all.")
    ] = None,
    out: Annotated[Path, typer.Option(help="Where the files go.")] = Path("figures"),
    only: Annotated[str | None, typer.Option(help="Draw just this figure.")] = None,
    width: Annotated[float, typer.Option(help="In inches: 3.5 suits one column.")] = PAGE_WIDTH,
) -> None:
    """Draw figures as PDF and PNG, with their numbers as CSV. No model is loaded."""
    from winnow.results.figures.draw import draw, figures_in

    for name in [only] if only else figures_in(tables):
        print(*draw(name, tables, out, lineages or (), width), sep="\n")
