"""What the rules share. Only Snakemake need be installed: winnow is read from this checkout."""

import os
import shutil
import sys
import time
from pathlib import Path

SOURCE = str(Path(workflow.basedir, "src"))
sys.path.insert(0, SOURCE)

from winnow.errors import WinnowError
from winnow.plan import Plan, complete_settings, read_config
from winnow.plan.provenance import recipe_changed

os.environ.update(
    # Jobs run under Snakemake's own Python. With --use-conda, their environment comes before it.
    PATH=os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()]),
    # Under another name, since Snakemake drops PYTHONPATH when it activates an environment.
    WINNOW_PATH=os.pathsep.join(filter(None, [SOURCE, os.environ.get("PYTHONPATH")])),
)


def load_plan():
    try:
        for path in workflow.configfiles:
            read_config(Path(path))  # Snakemake's reader lets a repeated key pass
        source = ", ".join(os.path.relpath(path) for path in dict.fromkeys(workflow.configfiles))
        loaded = Plan(complete_settings(config, source))
        list(loaded.jobs())
        return loaded
    except WinnowError as error:
        sys.exit(f"error: {error}")


plan = load_plan()

OUTDATED = {job.provenance for job in plan.jobs() if recipe_changed(job)}
CHANGED = Path(".snakemake", "settings_or_code_changed")
if OUTDATED:
    CHANGED.parent.mkdir(exist_ok=True)
    CHANGED.touch()

STARTED = time.time()
# Through a pipe, since a large study's last jobs are longer than one argument may be.
RUN_STAGE = 'printf %s {params.job:q} | PYTHONPATH="$WINNOW_PATH" python -m winnow.stages {log:q}'
MODEL_THREADS = 8
DEVICE = plan.settings["model"]["device"]
MODEL_GPUS = int(DEVICE == "cuda" or (DEVICE == "auto" and bool(shutil.which("nvidia-smi"))))


wildcard_constraints:
    seed=r"\d+",
    lineage=r"[A-Za-z0-9_-]+",
    generation=r"\d+",


def inputs_of(stage):
    """Snakemake compares params only where .snakemake/ remembers them. For results that were
    copied here, an outdated job gets one more input, newer than anything that it wrote."""

    def inputs(wildcards):
        job = plan.job(stage, wildcards)
        if job.provenance not in OUTDATED:
            return job.input_files
        return [*job.input_files, str(CHANGED)]

    return inputs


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
