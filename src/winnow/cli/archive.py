"""`winnow archive`."""

from pathlib import Path
from typing import Annotated

import typer

from winnow.errors import harmless

app = typer.Typer(no_args_is_help=True, help="A lineage's archive of strategies.")


@app.command()
def show(
    path: Annotated[
        Path, typer.Argument(help="A study's folder, a lineage's, a generation's, or archive.json.")
    ] = Path("results/quick"),
) -> None:
    """List the elites: the best episode of each cell. A lineage shows its last archive."""
    from winnow.archive.elites import Archive
    from winnow.archive.listing import elite_table, latest_archives
    from winnow.records import read_record
    from winnow.report.terminal import aligned

    lines = []
    for file in latest_archives(path):
        archive = read_record(file, Archive)
        elites, basins = len(archive.elites), len({elite.basin for elite in archive.elites})
        counts = f"{elites} elite{'s' * (elites != 1)} in {basins} basin{'s' * (basins != 1)}"
        lines += [f"{file}: {counts}, up to generation {archive.generation}"]
        lines += [*(aligned(elite_table(archive.elites)) if elites else []), ""]
    print(harmless("\n".join(lines).rstrip()))
