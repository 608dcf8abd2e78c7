"""`winnow archive`."""

import subprocess
from pathlib import Path
from typing import Annotated

import typer

from winnow.cli.options import Assignments, Configs, Cores
from winnow.cli.study import settings_of
from winnow.errors import WinnowError, strip_control_chars

app = typer.Typer(no_args_is_help=True, help="Archives of strategies: a lineage's, or a search's.")


@app.command()
def build(config: Configs = None, assignments: Assignments = None, cores: Cores = None) -> None:
    """Search a study's world for diverse solutions, and train nothing but its warm start."""
    from winnow.study import Plan
    from winnow.study.launch import snakemake_command

    settings = settings_of(config, assignments)
    if settings["world"]["kind"] in ("disk", "math", "tasks"):
        raise WinnowError(
            f"The world `{settings['world']['kind']}` gives no features, so it cannot be searched. "
            "Set world.kind to sql, or to a class of yours with `features`; see docs/own-task.md."
        )
    stages = {"search": "searched", "sample_archive": "sampled"}
    plan, wanted = Plan(settings), list(stages)[: 1 + settings["search"]["control"]]
    files = [
        plan.job(stage, {"seed": str(seed)}).outputs[stages[stage]]
        for seed in settings["seeds"]
        for stage in wanted
    ]
    if code := subprocess.call([*snakemake_command(settings, cores or "all"), "--", *files]):
        raise typer.Exit(code)
    _print(list(map(Path, files)), elites=False)


@app.command()
def show(
    path: Annotated[
        Path, typer.Argument(help="A study's folder, a lineage's, a generation's, or an archive.")
    ] = Path("results/quick"),
) -> None:
    """List the elites: the best episode of each cell. A lineage shows its last archive."""
    from winnow.cli.archive_listing import latest_archives

    _print(latest_archives(path), elites=True)


def _print(files: list[Path], elites: bool) -> None:
    from winnow.cli.archive_listing import account, elite_table
    from winnow.records import read_record
    from winnow.records.archive import Archive
    from winnow.util.text import aligned

    lines = []
    for file in files:
        archive = read_record(file, Archive)
        listed = aligned(elite_table(archive.elites)) if elites and archive.elites else []
        lines += [f"{file}: {account(archive)}", *listed, ""]
    print(strip_control_chars("\n".join(lines).rstrip()))
