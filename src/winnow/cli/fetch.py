"""`winnow fetch`."""

import subprocess
from typing import Annotated

import typer

from winnow.cli.options import Assignments, Configs
from winnow.cli.study import settings_of

_Conda = Annotated[bool, typer.Option("--use-conda", help="Also build the conda environments.")]


def fetch(
    config: Configs = None, assignments: Assignments = None, use_conda: _Conda = False
) -> None:
    """Pin and download a study's models and data, so that it can run with no network."""
    from winnow.config.settings import Study
    from winnow.errors import WinnowError
    from winnow.records import read_record
    from winnow.study import Plan
    from winnow.study.launch import snakemake_command
    from winnow.study.stages._pin import Pin
    from winnow.util import datasets
    from winnow.util.datasets import sql_folder
    from winnow.util.hub import model_folder
    from winnow.worlds.sql.published import LOADERS

    settings = settings_of(config, assignments)
    pins = [job for job in Plan(settings).jobs() if job.stage.startswith("pin_")]
    options = [["--", *(job.provenance for job in pins)]]
    options += [["--use-conda", "--conda-create-envs-only"]] * use_conda
    for more in options:
        if code := subprocess.call([*snakemake_command(settings, 1), *more]):
            raise typer.Exit(code)
    for job in pins:  # a pin that was restored names files that this machine may lack
        pin = read_record(job.output(job.stage.removeprefix("pin_")), Pin)
        print(f"{pin.name} is in {model_folder(pin.name, pin.revision)}")
    study = Study(**settings)
    for name in datasets.fetch(study):
        print(f"{name} is at hand.")
    options_of_world = study.world.options if study.world.kind == "sql" else {}
    for wanted in (options_of_world, *({"data": name} for name in study.benchmarks)):
        if wanted.get("data") in LOADERS and not (folder := sql_folder(wanted)).is_dir():
            raise WinnowError(f"{folder} is missing, and is yours to download: see docs/sql.md.")
    if study.sandbox.kind == "docker":
        print("Docker's image is not fetched. Run `winnow doctor` where it can still be built.")
    else:
        print("The study needs no network now.")
    print("On its nodes, set HF_HUB_OFFLINE=1.")
