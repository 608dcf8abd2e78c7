"""The commands that work on a study: run, status, undo, restore, fetch and doctor."""

import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from itertools import product
from pathlib import Path
from traceback import format_exception
from typing import Annotated

import typer

from winnow.cli.options import Assignments, Configs, Cores
from winnow.config.layers import read_study
from winnow.config.load import ROOT
from winnow.config.overrides import distinct_needs
from winnow.config.settings import Study
from winnow.errors import WinnowError, strip_control_chars
from winnow.study.launch import plan_of, snakemake_command
from winnow.study.locks import lock_study
from winnow.study.progress import describe_progress
from winnow.study.reruns import replaced
from winnow.study.reruns.plan import REPLACE, kept_folders

_Replace = Annotated[
    bool,
    typer.Option("--replace", help="Replace finished work even where the run would stop to ask."),
]
_Kept = Annotated[
    Path | None,
    typer.Argument(
        help="A folder of replaced work, such as results/quick/replaced/1. By default, the latest."
    ),
]
_Conda = Annotated[bool, typer.Option("--use-conda", help="Also build the conda environments.")]


def study_of(configs: list[Path] | None, assignments: list[str] | None) -> Study:
    study, ignored = read_study(configs or [], assignments or [])
    for path, keys in ignored.items():
        if keys:
            print(strip_control_chars(f"{path}: winnow ignores {', '.join(keys)}"), file=sys.stderr)
    return study


def run_snakemake(study: Study, cores: int | str, *options: object) -> None:
    if code := subprocess.call([*snakemake_command(study, cores), *map(str, options)]):
        raise typer.Exit(code)


def run(
    context: typer.Context,
    config: Configs = None,
    assignments: Assignments = None,
    cores: Cores = None,
    slurm: Annotated[bool, typer.Option("--slurm", help="Submit the jobs to Slurm.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="List what would run.")] = False,
    replace: _Replace = False,
) -> None:
    """Run or resume a study, and write it to results/. Unknown options are passed to Snakemake."""
    from winnow.study.watch.run import run_and_watch
    from winnow.study.watch.tracker import Tracker

    has_profile = slurm or any(word.partition("=")[0] == "--profile" for word in context.args)
    study = study_of(config, assignments)
    command = snakemake_command(study, cores or (None if has_profile else "all"))
    command += ["--profile", str(ROOT / "profiles" / "slurm")] * slurm
    if replace:
        os.environ[REPLACE] = "1"
    if dry_run:
        os.execv(command[0], [*command, "--dry-run", *context.args])
    raise typer.Exit(run_and_watch([*command, *context.args], Tracker(study)))


def status(config: Configs = None, assignments: Assignments = None) -> None:
    """Count a study's finished, running and remaining jobs, and say what a run would replace."""
    print(*describe_progress(plan_of(study_of(config, assignments))), sep="\n")


def undo(folder: _Kept = None, config: Configs = None, assignments: Assignments = None) -> None:
    """Put back the finished work that a run replaced. The newer work is set aside, not deleted."""
    if folder is None:
        results = Path("results", study_of(config, assignments).name)
        if not (folders := kept_folders(results)):
            raise WinnowError(f"No run has replaced anything of {results}, so nothing is undone.")
        folder = folders[-1]
    why = replaced.why_replaced(folder)
    lock_study(folder.absolute().parents[1])
    count, newer = replaced.undo(folder)
    print(f"Put back {count} files from {folder}, of which it was said:\n{why}")
    print("To go on from them, change back what that names. `winnow status` shows what differs.")
    if newer:
        print(f"The work that was in their way is kept, and `winnow undo {newer}` puts it back.")


def restore(config: Configs = None, assignments: Assignments = None) -> None:
    """Bring back a study's missing files from DVC, and say what still has to run."""
    from winnow.study.dvc import bring_back

    study = study_of(config, assignments)
    runs = Path("results", study.name, "runs")
    restored, lost = bring_back(runs)
    plan = plan_of(study)
    current = len(plan.jobs) - len(plan.due)
    print(f"Restored {len(restored)} files to {runs}. {current} jobs are current.")
    if lost:
        print(f"{len(lost)} files are in neither the cache nor the remote, such as {lost[0]}.")
    if counts := Counter(job.rule for job in plan.due):
        print("The next run will do:", ", ".join(f"{n} {rule}" for rule, n in counts.items()))
    for warning in plan.warnings():
        print(warning)


def fetch(
    config: Configs = None, assignments: Assignments = None, use_conda: _Conda = False
) -> None:
    """Download a study's models and data, so that it can run with no network."""
    from winnow.records import read_record
    from winnow.records.study import Pin
    from winnow.study.quick_checks import require_data
    from winnow.util import datasets
    from winnow.util.hub import model_folder
    from winnow.worlds.sql.published import LOADERS

    study = study_of(config, assignments)
    pins = [it.job for it in plan_of(study).jobs if it.job.module == "pin"]
    run_snakemake(study, 1, "--", *(job.provenance for job in pins))
    if use_conda:
        run_snakemake(study, 1, "--use-conda", "--conda-create-envs-only")
    for job in pins:  # a pin that was restored names files that this machine may lack
        pin = read_record(job.output("pin"), Pin)
        name = job.local_models.get(job.rule.removeprefix("pin_"), pin.name)
        print(f"{name} is in {model_folder(name, pin.revision)}")
    each = distinct_needs(study).values()
    for name in dict.fromkeys(name for own in each for name in datasets.fetch(own)):
        print(f"{name} is at hand.")
    of_worlds = [own.world.options for own in each if own.world.kind == "sql"]
    for wanted in (*of_worlds, *({"data": name} for own in each for name in own.benchmarks)):
        if wanted.get("data") in LOADERS:
            require_data(datasets.sql_folder(wanted))
    if any(own.sandbox.kind == "docker" for own in each):
        print("Docker's image is not fetched. Run `winnow doctor` where it can still be built.")
    else:
        print("The study needs no network now.")
    print("On its nodes, set HF_HUB_OFFLINE=1.")


def doctor(config: Configs = None, assignments: Assignments = None) -> None:
    """Check a study's sandbox, tasks, models, device, server, data and disk, and estimate its time.

    It exits with 1 if a check fails.
    """
    study, passed = study_of(config, assignments), True
    from winnow.study.doctor import CHECKS, estimate

    for (lineage, own), (name, check) in product(distinct_needs(study).items(), CHECKS.items()):
        if lineage and name == next(iter(CHECKS)):
            print(f"\nWith the settings of the lineage {lineage}:")
        passed &= _passes(name, check, own)
    if not (passed and _passes("estimate", estimate, study)):
        raise typer.Exit(1)


def _passes(name: str, check: Callable[[Study], str], study: Study) -> bool:
    """Make a check, and print what it found."""
    try:
        word, finding = "ok", check(study)
    except Exception as error:  # an unexpected one is most likely in a user's own class
        is_expected = isinstance(error, WinnowError | OSError)
        finding = str(error) if is_expected else "".join(format_exception(error, limit=-2))
        word = "FAILED"
    indented = strip_control_chars(finding.strip()).replace("\n", "\n" + " " * 20)
    print(f"{word:<8}{name:<12}{indented}", flush=True)
    return word == "ok"
