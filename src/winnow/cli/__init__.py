"""The `winnow` command. It exits with 2 on bad input."""

import io
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from winnow.cli import archive
from winnow.cli.compare import compare
from winnow.cli.diagnose import diagnose
from winnow.cli.retain import retain
from winnow.errors import WinnowError, harmless

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def _winnow() -> None:
    """Train a model on its own verified successes, and measure how it narrows.

    `make study` runs a study. `diagnose` and `retain` read any logs; the rest work on a study.
    """


app.command()(diagnose)
app.command()(retain)
app.command()(compare)
app.add_typer(archive.app, name="archive")


@app.command()
def restore(
    config: Annotated[
        Path, typer.Option("--config", "--configfile", help="The study's config file.")
    ] = Path("config/config.yaml"),
) -> None:
    """Bring back a study's missing files from DVC, and mark as current what matches the config."""
    from winnow.plan import Plan, complete_settings, read_config
    from winnow.storage.cache import bring_back
    from winnow.storage.restore import mark, sort_jobs

    plan = Plan(complete_settings(read_config(config), str(config)))
    restored, lost = bring_back(Path(plan.folder, "runs"))
    current, stale = sort_jobs(plan)
    mark(current, stale, config)
    print(f"Restored {restored} files to {plan.folder}/runs. {len(current)} jobs are current.")
    if lost:
        print(f"{len(lost)} files are in neither the cache nor the remote, such as {lost[0]}.")
    if stale:
        counts = Counter(job.stage for job in stale)
        print("The next run will do:", ", ".join(f"{n} {stage}" for stage, n in counts.items()))


@app.command()
def figures(
    tables: Annotated[Path, typer.Argument(help="A folder of tables: results/<study>/tables.")],
    out: Annotated[Path, typer.Option(help="Where the PDF and PNG files go.")] = Path("figures"),
    only: Annotated[str | None, typer.Option(help="Draw just this figure.")] = None,
) -> None:
    """Draw figures from a study's tables. No model is loaded."""
    from winnow.figures import FIGURES, draw

    for name in [only] if only else FIGURES:
        print(*draw(name, tables, out), sep="\n")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # logs hold more than a terminal may show
    try:
        app()
    except (WinnowError, OSError) as error:
        print(f"error: {harmless(str(error))}", file=sys.stderr)
        sys.exit(2)
