"""The one place where winnow steps into Snakemake: after it has built the DAG, before any job.

Snakemake has no public hook there, so this wraps `Workflow._build_dag` and `_onstart`.
"""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from winnow.config.overrides import settings_of
from winnow.config.plugins import dotted_paths_in
from winnow.config.settings import Study
from winnow.errors import WinnowError, explain
from winnow.study.companions import introduce
from winnow.study.gitignore import keep_out_of_git
from winnow.study.job import Job, job_file
from winnow.study.locks import lock_study
from winnow.study.recipes import STUDY
from winnow.study.reruns.code import stage_code, user_code
from winnow.study.reruns.data_files import data_files_of
from winnow.study.reruns.plan import PLAN_FILE, REPLACE, Plan, make_plan
from winnow.study.reruns.replaced import set_aside
from winnow.util.files import replacing

_JOBS_A_SECOND = 100  # Snakemake's default limit


def decide_reruns_by_provenance(
    workflow: Any, study: Study, check: Callable[[list[Job]], None]
) -> None:
    """Have Snakemake run just the jobs that are unfinished, or whose provenance is out of date.

    `check` gets those jobs before any work is replaced, and stops the run by raising.
    """
    build_dag = workflow._build_dag

    def build_dag_and_decide() -> None:
        workflow.dag_settings.rerun_triggers = frozenset()
        workflow.dag.ignore_incomplete = True
        build_dag()
        if workflow.executor_plugin and not workflow.touch:  # --rulegraph and the like run nothing
            _decide(workflow, study, check)
            _let_the_scheduler_sleep(workflow)

    if workflow.is_main_process:  # on a cluster's node, Snakemake runs the job that it is given
        workflow._build_dag = build_dag_and_decide


def _let_the_scheduler_sleep(workflow: Any) -> None:
    """Lift Snakemake's default limit on how fast jobs start, which a local run never reaches.

    Under a limit, each job that ends starts a timer that wakes the scheduler every second for as
    long as other jobs wait. So the scheduler would take more of a core with each finished job.
    """
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if workflow.local_exec and limit and limit.max_jobs / limit.timespan >= _JOBS_A_SECOND:
        workflow.scheduling_settings.max_jobs_per_timespan = None


@contextmanager
def _errors_end_the_run() -> Iterator[None]:
    try:
        yield
    except (WinnowError, OSError) as error:
        print(f"error: {explain(error)}", file=sys.stderr, flush=True)
        os._exit(1)  # Snakemake would bury the message in a traceback


@_errors_end_the_run()
def _decide(workflow: Any, study: Study, check: Callable[[list[Job]], None]) -> None:
    results = Path("results", study.name)
    if not workflow.dryrun:
        lock_study(results)
    dag = workflow.dag
    dag.cleanup()  # which drops the jobs that --until leaves out
    jobs = [job for level in dag.toposorted() for job in sorted(level, key=str) if _is_ours(job)]
    forced = {job for job in jobs if job.rule in dag.forcerules or dag.forcefiles & {*job.output}}
    local = {name: _local_models(study, name) for name in (STUDY, *study.lineages)}
    facts = ((_job(it, local), it in forced, [*map(Path, it.input)]) for it in jobs)
    plan = make_plan(results, facts)
    if file := os.environ.get(PLAN_FILE):
        Path(file).write_text(plan.model_dump_json(), encoding="utf-8")
        os._exit(0)
    _force(workflow, [it for it, planned in zip(jobs, plan.jobs, strict=True) if planned.is_due])
    consented = os.environ.get(REPLACE) == "1"
    for line in plan.warnings(consented) if workflow.dryrun else plan.notices():
        print(line, file=sys.stderr, flush=True)
    if workflow.dryrun:
        return
    if obstacles := plan.obstacles(consented):
        raise WinnowError("\n".join(obstacles))
    check(plan.due)
    if not (workflow.non_local_exec or study.server.url):  # a cluster's job has a time limit
        introduce(plan.due)
    if workflow.execution_settings.no_hooks:
        workflow.iocache.deactivate()
        _begin(plan)
    else:  # nothing is moved until Snakemake has passed its own checks and built its environments
        on_start = workflow._onstart
        workflow._onstart = lambda log: (_begin(plan), on_start(log))


def _is_ours(job: Any) -> bool:
    """Whether a job writes provenance. `all`, and a user's own rules, are left to Snakemake."""
    return job.output.get("provenance") is not None


def _force(workflow: Any, due: list[Any]) -> None:
    dag = workflow.dag
    for job in due:
        dag.forcefiles.add(job.output.provenance)
        # Snakemake does not pass a rerun on through ancient inputs, so give it one that is not.
        for files in dag.depending[job].values():
            files.add(job.output.provenance)
    workflow.async_run(dag.update_needrun())
    if {job for job in dag.needrun_jobs() if _is_ours(job)} != set(due):
        raise WinnowError(
            "This Snakemake would run other jobs than winnow's provenance files ask for. Install "
            "the version that winnow's requirements.lock names."
        )


@_errors_end_the_run()
def _begin(plan: Plan) -> None:
    if Path(".dvc").is_dir():
        keep_out_of_git(Path(".dvc"))
    for job in plan.due:
        with replacing(job_file(job.provenance)) as draft:
            draft.write_text(job.model_dump_json(), encoding="utf-8")
    if kept := set_aside(plan):
        print(f"That work is kept, and `winnow undo {kept}` puts it back.", file=sys.stderr)


def _local_models(study: Study, lineage: str) -> dict[str, str]:
    own = study if lineage == STUDY else settings_of(study, lineage)
    names = {section: getattr(own, section).name for section in ("model", "embedder", "labeler")}
    return {section: name for section, name in names.items() if Path(name).is_dir()}


def _job(planned: Any, local_models: dict[str, dict[str, str]]) -> Job:
    """One of Snakemake's jobs as winnow's, with its params as plain JSON in a fixed order."""
    params = json.loads(json.dumps(dict(planned.params.items()), sort_keys=True, default=_plain))
    outputs, at = _paths(planned.output), planned.wildcards_dict
    module = params.pop("module", planned.name)
    label = [f"seed {at['seed']}"] if "seed" in at else []
    label += [f"{at['lineage']} generation {int(at['generation'])}"] if "lineage" in at else []
    variant = at.get("variant", "").removeprefix(".")
    label += [variant] if variant else []
    job = Job(
        rule=planned.name,
        module=module,
        version=params.pop("version"),
        params=params,
        inputs=_paths(planned.input),
        provenance=outputs.pop("provenance")[0],
        outputs=outputs,
        log=Path(planned.log[0]),
        label=" ".join([*label, planned.name, at.get("shard", "")]).strip(),
        local_models=local_models[at.get("lineage", variant)],
        **at,
    )
    job.code, job.data_files = stage_code(module), data_files_of(job)
    for dotted_path in dotted_paths_in(params):
        job.code = job.code | user_code(dotted_path)
    return job


def _plain(value: BaseModel | Path) -> Any:
    return value.model_dump() if isinstance(value, BaseModel) else str(value)


def _paths(files: Any) -> dict[str, list[Path]]:
    named = ((name, [it] if isinstance(it, str) else it) for name, it in files.items())
    return {name: [Path(str(path)) for path in paths] for name, paths in named}
