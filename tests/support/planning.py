"""Snakemake's plan for a study, from a fork of a process that has already imported Snakemake."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import pytest
import snakemake.cli

from winnow.config.layers import read_study
from winnow.study.launch import snakemake_command
from winnow.study.reruns.code import stage_code
from winnow.study.reruns.plan import PLAN_FILE, Plan

for stage in Path(sys.modules["winnow.study"].__file__).parent.glob("stages/[!_]*.py"):
    stage_code(stage.stem)  # once for all forks


def planned(*assignments, config=None):
    """As `winnow.study.launch.plan_of`, for the study in the working folder."""
    study = read_study([Path(config)] if config else [], assignments).study
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload([__name__])
    with tempfile.NamedTemporaryFile() as file:
        options = [*snakemake_command(study, 1)[3:], "--dry-run"]
        variables = {**os.environ, PLAN_FILE: file.name}
        search = os.pathsep.join(
            filter(None, [str(Path(__file__).parent), os.getenv("PYTHONPATH")])
        )
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTHONPATH", search)  # so that the server finds this module
            (fork := forks.Process(target=_snakemake, args=(options, variables))).start()
        fork.join()
        assert fork.exitcode == 0
        return Plan.model_validate_json(file.read())


def _snakemake(options, variables):
    os.environ.clear()
    os.environ.update(variables)
    snakemake.cli.main(options)


def due(plan):
    """The rules of the jobs that would run, but for those that only gather results."""
    return {job.rule for job in plan.due if plan.is_costly(job)}
