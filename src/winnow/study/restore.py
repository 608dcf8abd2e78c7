"""Tell Snakemake which restored jobs are current.

DVC keeps no file times, so Snakemake alone would run everything again, and a plain
`snakemake --touch` would also hide a changed setting.
"""

import subprocess
from collections.abc import Collection
from pathlib import Path

from winnow.errors import WinnowError
from winnow.study import Job, Plan
from winnow.study.launch import snakemake_command
from winnow.study.provenance import is_current, recipe_changed


def sort_jobs(plan: Plan) -> tuple[list[Job], list[Job]]:
    """The jobs that are current, and the rest: those that are not, and all that follows them."""
    current, stale = [], []
    sound: set[str] = set()
    for job in plan.jobs():
        if sound.issuperset(job.input_files) and is_current(job):
            current.append(job)
            sound.update(job.output_files)
        else:
            stale.append(job)
    return current, stale


def mark(plan: Plan, current: list[Job], stale: list[Job], restored: Collection[Path]) -> None:
    """A stale job keeps its outputs until it runs again, and at most loses its proof of them."""
    if current:
        command = [*snakemake_command(plan.settings, 1), "--touch", "--forceall", "--"]
        command += [job.provenance for job in current]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            raise WinnowError(f"Snakemake could not mark the results:\n{result.stderr[-2000:]}")
    for job in stale:
        if any(Path(file).absolute() in restored for file in job.output_files) or _disproved(job):
            Path(job.provenance).unlink(missing_ok=True)


def _disproved(job: Job) -> bool:
    """Other settings or a missing input cause a rerun anyway, and may yet be put right."""
    checkable = not recipe_changed(job) and all(Path(file).exists() for file in job.input_files)
    return checkable and not is_current(job)
