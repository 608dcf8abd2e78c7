"""What the rules share. Only Snakemake need be installed: winnow is read from this checkout."""

import os
import shutil
import sys
import time
from pathlib import Path

from snakemake.exceptions import WorkflowError

SOURCE = str(Path(workflow.basedir, "src"))
sys.path.insert(0, SOURCE)

from winnow.errors import WinnowError
from winnow.plan import Plan, complete_settings, read_config

# Jobs run under Snakemake's own Python. With --use-conda, their environment comes before it.
for variable, first in (("PYTHONPATH", SOURCE), ("PATH", os.path.dirname(sys.executable))):
    os.environ[variable] = os.pathsep.join(filter(None, [first, os.environ.get(variable)]))


def load_plan():
    try:
        for path in workflow.configfiles:
            read_config(Path(path))  # Snakemake's reader lets a repeated key pass
        source = ", ".join(os.path.relpath(path) for path in dict.fromkeys(workflow.configfiles))
        loaded = Plan(complete_settings(config, source))
        list(loaded.jobs())
        return loaded
    except WinnowError as error:
        raise WorkflowError(str(error)) from None


plan = load_plan()

STARTED = time.time()
RUN_STAGE = "python -m winnow.stages {log:q} {params.job:q}"
MODEL_THREADS = 8
DEVICE = plan.settings["model"]["device"]
MODEL_GPUS = int(DEVICE == "cuda" or (DEVICE == "auto" and bool(shutil.which("nvidia-smi"))))


wildcard_constraints:
    seed=r"\d+",
    lineage=r"[A-Za-z0-9_-]+",
    generation=r"\d+",


def inputs_of(stage):
    return lambda wildcards: plan.job(stage, wildcards).input_files


def job_of(stage):
    """A job's settings, version and code hash: Snakemake reruns it when any of them changes."""
    return lambda wildcards: plan.job(stage, wildcards).to_json()


def print_summary():
    summary = Path(plan.outputs("tables")["summary"])
    if summary.exists() and not workflow.touch:
        print(f"\n{summary.read_text()}", file=sys.stderr)


def print_errors():
    """Repeat this run's errors last, below Snakemake's account of the failed commands."""
    for log in sorted(Path(plan.folder, "logs").rglob("*.log")):
        _, found, error = log.read_text(errors="replace").partition("] error: ")
        if found and log.stat().st_mtime >= STARTED:
            print(f"\nerror: {error.rstrip()}\n(from {log})", file=sys.stderr)
