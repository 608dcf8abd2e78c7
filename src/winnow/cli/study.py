"""`winnow run` and `winnow restore`."""

import os
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from winnow.cli.options import Assignments, Configs, Cores
from winnow.errors import strip_control_chars


def settings_of(configs: list[Path] | None, assignments: list[str] | None) -> dict[str, Any]:
    from winnow.config.layers import read_study

    study, ignored = read_study(configs or [], assignments or [])
    for path, keys in ignored.items():
        if keys:
            print(strip_control_chars(f"{path}: winnow ignores {', '.join(keys)}"), file=sys.stderr)
    return study.model_dump()


def run(
    context: typer.Context,
    config: Configs = None,
    assignments: Assignments = None,
    cores: Cores = None,
    slurm: Annotated[bool, typer.Option("--slurm", help="Submit the jobs to Slurm.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="List what would run.")] = False,
) -> None:
    """Run a study into results/, or go on with it. Other options go to Snakemake."""
    from winnow.study import ROOT
    from winnow.study.launch import snakemake_command

    has_profile = slurm or any(word.partition("=")[0] == "--profile" for word in context.args)
    settings = settings_of(config, assignments)
    command = snakemake_command(settings, cores or (None if has_profile else "all"))
    command += ["--profile", str(ROOT / "profiles" / "slurm")] * slurm
    command += [*(["--dry-run"] if dry_run else []), *context.args]
    os.execv(command[0], command)


def restore(config: Configs = None, assignments: Assignments = None) -> None:
    """Bring back a study's missing files from DVC, and mark as current what matches the config."""
    from winnow.study import Plan
    from winnow.study.dvc import bring_back
    from winnow.study.restore import mark, sort_jobs

    plan = Plan(settings_of(config, assignments))
    restored, lost = bring_back(Path(plan.folder, "runs"))
    current, stale = sort_jobs(plan)
    mark(plan, current, stale, restored)
    print(f"Restored {len(restored)} files to {plan.folder}/runs. {len(current)} jobs are current.")
    if lost:
        print(f"{len(lost)} files are in neither the cache nor the remote, such as {lost[0]}.")
    if stale:
        counts = Counter(job.stage for job in stale)
        print("The next run will do:", ", ".join(f"{n} {stage}" for stage, n in counts.items()))
        print("If that is too much, restore again with the --config and --set of the study.")
