# The study's settings, its paths and its resources. In a checkout, only Snakemake need be installed.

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

from winnow.config.load import read_config, validate_study
from winnow.errors import WinnowError, explain
from winnow.study import connections, gpus
from winnow.study.fork_server import allow_forks, stop_forks
from winnow.study.lineages import LineageTree
from winnow.study.reruns.snakemake_hook import decide_reruns_by_provenance
from winnow.study.watch.channel import announce_jobs, connect_workflow
from winnow.study.workload import Workload, stored_trial
from winnow.util.threads import share_cores

if workflow.is_main_process:
    connect_workflow()
share_cores()
os.environ.update(
    # Jobs run under Snakemake's own Python. With --use-conda, their environment comes before it.
    PATH=os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()]),
    # Under another name, since Snakemake drops PYTHONPATH when it activates an environment.
    WINNOW_PATH=os.pathsep.join(filter(None, [SOURCE, os.environ.get("PYTHONPATH")])),
)


def load_study():
    try:
        for path in workflow.configfiles:
            read_config(Path(path))  # Snakemake's reader lets a repeated key pass
        source = ", ".join(os.path.relpath(path) for path in dict.fromkeys(workflow.configfiles))
        return validate_study(config, source)
    except (WinnowError, OSError) as error:
        sys.exit(f"error: {explain(error)}")


study = load_study()
tree = LineageTree(study)
OF_EACH_LINEAGE = [tree.settings(name) for name in study.lineages]
os.environ[connections.VARIABLE] = connections.connections(study)

RESULTS = f"results/{study.name}"
RUNS = f"{RESULTS}/runs"
SEED = f"{RUNS}/seed_{{seed}}"
GENERATION = f"{SEED}/{{lineage}}/generation_{{generation}}"
SHARD = f"{GENERATION}/shard_{{shard}}"
# Logs differ from run to run, so they lie outside what DVC tracks.
LOGS = f"{RESULTS}/logs"
SEED_LOGS = SEED.replace(RUNS, LOGS)
GENERATION_LOGS = GENERATION.replace(RUNS, LOGS)


wildcard_constraints:
    seed=r"\d+",
    lineage=r"[A-Za-z0-9_-]+",
    generation=r"\d+",
    shard=r"\d+",
    variant=r"(\.[A-Za-z0-9_-]+)?",  # names a lineage whose overrides change a preparation


# File times and .snakemake/ are lost when a study is copied or restored, so neither decides what
# runs again. Each job's provenance file does: it records the job's params, and the content of its
# inputs, code and data. Raise a rule's `version` when a release changes its results.
inputflags:
    ancient


def check_needs(jobs):
    """Make the quick checks of `winnow doctor`. A cluster's nodes may differ from this machine."""
    if not on_a_cluster():
        from winnow.study.quick_checks import check_jobs

        methods = {str(method) for method in workflow.deployment_settings.deployment_method}
        check_jobs(study, jobs, uses_conda="conda" in methods)


decide_reruns_by_provenance(workflow, study, check_needs)

# This calls `run(job)` in winnow/study/stages/<rule>.py, or in the `module` of the rule's params.
# The job holds the rule's inputs, outputs and params, by their names.
RUN_STAGE = (
    f"{gpus.WANTED}={{resources.gpu}} "
    'PYTHONPATH="$WINNOW_PATH" python -m winnow.study {output.provenance:q}'
)
STARTS_VLLM = any(it.server.kind == "vllm" for it in OF_EACH_LINEAGE) and not study.server.url
SAMPLING_ENV = f"../../envs/{'vllm' if STARTS_VLLM else 'model'}.yaml"
STARTED = time.time()

MOST_THREADS = 8
MARGIN = 2  # how many times its estimate a job asks of a cluster
# Episodes of one reply are run again in seconds, beside the model's jobs.
SANDBOX_THREADS = MOST_THREADS if any(len(it.agent.phases) > 1 for it in OF_EACH_LINEAGE) else 1
DEVICES = {it.model.device for it in OF_EACH_LINEAGE}
GPUS = [] if DEVICES == {"cpu"} else gpus.visible_gpus()
MODEL_GPUS = int("cuda" in DEVICES or bool(GPUS))
if "gpu" not in workflow.global_resources:
    workflow.register_resource("gpu", max(1, len(GPUS)))


def on_a_cluster():
    """Snakemake knows this only once it has read the rules."""
    return workflow.non_local_exec or workflow.remote_exec


def model_threads(shards_of=None, alone=False):
    """A small model gains more from jobs side by side than from threads, so two share the cores.

    More would need more memory. A job that is `alone` in its lineage, as training is, takes all the
    cores unless another lineage or seed can be trained beside it.
    """

    def threads(wildcards):
        if on_a_cluster():
            return MOST_THREADS
        shards = getattr(settings_at(wildcards), shards_of).shards if shards_of else 1
        side_by_side = shards * (len(study.lineages) if study.on_policy else 1)
        if MODEL_GPUS:  # each GPU runs one job at a time
            side_by_side = min(side_by_side, max(1, len(GPUS)))
        if not (MODEL_GPUS or (alone and tree.models_in(int(wildcards.generation)) == 1)):
            side_by_side = max(side_by_side, 2)
        cores = workflow.resource_settings.cores or MOST_THREADS
        return max(1, min(MOST_THREADS, cores // side_by_side))

    return threads


def loads_a_second_model(wildcards):
    """Whether a search on a CPU loads a labeler of its own, which may be many times the policy."""
    own = settings_at(wildcards)
    return own.labeler.is_loaded_by_the_search and own.labeler.name != own.model.name and not MODEL_GPUS


def search_threads(wildcards):
    return MOST_THREADS if loads_a_second_model(wildcards) else model_threads()(wildcards)


def search_memory(wildcards, attempt, rulename):
    """With a labeler of its own, a search asks for no less than it takes with the default one."""
    usual = memory(4000, for_a_model=True)(wildcards, attempt, rulename)
    return max(usual, attempt * 11000) if loads_a_second_model(wildcards) else usual


def earlier_first(wildcards, rulename):
    """Rank a job by its seed, and then by its generation, so that the lineages advance together.

    Otherwise one lineage is left to the end, where its jobs wait for each other and cores are idle.
    """
    later_seeds = sum(seed > int(wildcards.seed) for seed in study.seeds)
    rank = (later_seeds + 1) * (study.generations + 1) - int(wildcards.get("generation", 0))
    # A rollout starts any server, which then samples for the generation's other jobs.
    return 2 * rank + (rulename == "rollout")


def estimated(rule, wildcards):
    """A job's work and the trial that prices it, once `winnow doctor` has stored one."""
    own = settings_at(wildcards)
    trial = stored_trial(own)
    return trial and Workload(trial, own, rule, int(wildcards.get("generation", 0))), trial


def memory(megabytes, for_a_model=False):
    """What a rule takes in the default study. A cluster is asked for more, and again on a retry."""

    def asked(wildcards, attempt, rulename):
        if not on_a_cluster():
            return megabytes
        work, _ = estimated(rulename, wildcards) if for_a_model else (None, None)
        usual = 32000 if for_a_model and MODEL_GPUS else 4000
        return attempt * (max(4000, round(MARGIN * work.memory_mb)) if work else usual)

    return asked


def minutes(wildcards, attempt, rulename):
    """The time limit of a job that loads the model."""
    work, trial = estimated(rulename, wildcards) if on_a_cluster() else (None, None)
    return attempt * (30 + round(MARGIN * work.seconds(trial.wall) / 60) if work else 240)


def print_summary():
    summary = Path(rules.tables.output.summary)
    if summary.exists() and not workflow.touch and not workflow.dag_settings.targets:
        print(f"\n{summary.read_text()}", file=sys.stderr)


def print_errors():
    """Repeat this run's errors last, below Snakemake's account of the failed commands."""
    for log in sorted(Path(LOGS).rglob("*.log")):
        _, found, error = log.read_text(errors="replace").partition("] error: ")
        if found and log.stat().st_mtime >= STARTED:
            print(f"\nerror: {error.rstrip()}\n(from {log})", file=sys.stderr)
