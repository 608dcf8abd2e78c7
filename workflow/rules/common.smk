# What the rules share. In a checkout, only Snakemake need be installed.

import gc
import os
import sys
import time
import zlib
from pathlib import Path

gc.set_threshold(100_000)  # a large DAG is millions of objects, of which few are garbage

ROOT = Path(str(workflow.current_basedir)).parents[1]
SOURCE = ROOT / "src"
if not SOURCE.exists():
    # Installed. By a link, so that a job's conda environment gets winnow and nothing beside it.
    package = ROOT.with_name("winnow")
    SOURCE = Path(".snakemake", "package", str(zlib.crc32(bytes(package)))).absolute()
    if not (SOURCE / "winnow").exists():
        SOURCE.mkdir(parents=True, exist_ok=True)
        (SOURCE / "winnow").symlink_to(package)
SOURCE = str(SOURCE)
sys.path.insert(0, SOURCE)

from winnow.errors import WinnowError, explain
from winnow.config.load import read_config, validate_study
from winnow.study import Plan, connections, gpus
from winnow.study.provenance import check_readable, check_unchanged, recipe_changed
from winnow.study.run import cool_down, lock, warm_up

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
        loaded = Plan(validate_study(config, source).model_dump())
        list(loaded.jobs())
        return loaded
    except (WinnowError, OSError) as error:
        sys.exit(f"error: {explain(error)}")


plan = load_plan()
os.environ[connections.VARIABLE] = connections.connections(plan.settings)

OUTDATED = {job.provenance for job in plan.jobs() if recipe_changed(job)}
CHANGED = Path(".snakemake", "settings_or_code_changed")
if OUTDATED:
    CHANGED.parent.mkdir(exist_ok=True)
    CHANGED.touch()

STARTED = time.time()
# Through a pipe, since a large study's last jobs are longer than one argument may be.
RUN_STAGE = (
    f"printf %s {{params.job:q}} | {gpus.WANTED}={{resources.gpu}} "
    'PYTHONPATH="$WINNOW_PATH" python -m winnow.study {log:q}'
)
MOST_THREADS = 8
DEVICE = plan.settings["model"]["device"]
GPUS = [] if DEVICE == "cpu" else gpus.visible_gpus()
MODEL_GPUS = int(DEVICE == "cuda" or bool(GPUS))
if "gpu" not in workflow.global_resources:
    workflow.register_resource("gpu", max(1, len(GPUS)))
# Episodes of one reply are replayed in seconds, beside the model's jobs.
REPLAY_THREADS = 8 if len(plan.settings["agent"]["phases"]) > 1 else 1
SERVER = plan.settings["server"]
STARTS_VLLM = SERVER["kind"] == "vllm" and not SERVER["url"]
SAMPLING_ENV = f"../../envs/{'vllm' if STARTS_VLLM else 'model'}.yaml"


wildcard_constraints:
    seed=r"\d+",
    lineage=r"[A-Za-z0-9_-]+",
    generation=r"\d+",
    shard=r"\d+",


def inputs_of(stage):
    """Snakemake compares params only where .snakemake/ remembers them. For results that were
    copied here, an outdated job gets one more input, newer than anything that it wrote."""

    def inputs(wildcards):
        job = plan.job(stage, wildcards)
        if job.provenance not in OUTDATED:
            return job.input_files
        return [*job.input_files, str(CHANGED)]

    return inputs


def target_of(job):
    """One file is enough to ask for a job, if it is one that is missing, and plans faster."""
    return next((file for file in job.output_files if not os.path.exists(file)), job.provenance)


def on_a_cluster():
    """Snakemake knows only once it has read the rules."""
    return workflow.non_local_exec or workflow.remote_exec


def model_threads(shards_of=None):
    """A small model gains more from jobs side by side than from threads. Objectives part at once."""

    def threads(wildcards):
        if on_a_cluster():
            return MOST_THREADS
        abreast = len(plan.settings["lineages"]) if plan.on_policy else 1
        abreast *= plan.settings[shards_of]["shards"] if shards_of else 1
        cores = workflow.resource_settings.cores or MOST_THREADS
        return max(1, min(MOST_THREADS, cores // abreast))

    return threads


def memory(megabytes, for_a_model=False):
    """What a rule takes in the default study. A cluster is asked for more, and again on a retry."""
    asked = 32000 if for_a_model and MODEL_GPUS else 4000
    return lambda wildcards, attempt: asked * attempt if on_a_cluster() else megabytes


def job_of(stage):
    """A job's settings, version and code hash: Snakemake reruns it when any of them changes."""
    return lambda wildcards: plan.job(stage, wildcards).to_json()


def begin_run():
    try:
        lock(plan.settings["name"])
        check_readable(map(Path, sorted(OUTDATED)))
        due = list(workflow.dag.needrun_jobs())
        read = {str(file) for job in due for file in job.input}
        if any(job.name == "snapshot" for job in due):  # or DVC would store the damage
            read.update(file for job in plan.jobs() for file in job.output_files)
        kept = read - {str(file) for job in due for file in job.output}
        check_unchanged(map(Path, sorted(kept)), only_newer=True)
    except (WinnowError, OSError) as error:
        print(f"error: {explain(error)}", file=sys.stderr, flush=True)
        os._exit(1)  # before Snakemake deletes the outputs of any job
    if workflow.local_exec:
        warm_up()


def print_summary():
    summary = Path(plan.outputs("tables")["summary"])
    if summary.exists() and not workflow.touch and not workflow.dag_settings.targets:
        print(f"\n{summary.read_text()}", file=sys.stderr)


def print_errors():
    """Repeat this run's errors last, below Snakemake's account of the failed commands."""
    for log in sorted(Path(plan.folder, "logs").rglob("*.log")):
        _, found, error = log.read_text(errors="replace").partition("] error: ")
        if found and log.stat().st_mtime >= STARTED:
            print(f"\nerror: {error.rstrip()}\n(from {log})", file=sys.stderr)
