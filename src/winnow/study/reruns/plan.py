"""What a run would do: the jobs that are due, and the finished work that they replace."""

import json
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from winnow.errors import WinnowError, strip_control_chars
from winnow.records import read_record
from winnow.study.job import Job
from winnow.study.reruns.changes import Change, changes_since
from winnow.study.reruns.format_1 import Format1
from winnow.study.reruns.provenance import Provenance, damaged, input_digests
from winnow.util.files import known_hash

PLAN_FILE = "WINNOW_PLAN_FILE"  # if it is set, Snakemake writes its plan there and stops
REPLACE = "WINNOW_REPLACE"  # what `winnow run --replace` sets
_DOWNSTREAM = Change("they read what other jobs of this run write")
_REMEASURED = Change(
    "a retention rule chose its rows by basins or verdicts that this release measures differently",
    "To keep the lineage as it was trained, go on with the release that began the study",
)
_MOST_REASONS = 12


class PlannedJob(BaseModel):
    """A job, and whether it is due. One with `changes` replaces finished work."""

    job: Job
    is_due: bool
    changes: list[Change] = []


class Plan(BaseModel):
    results: Path
    jobs: list[PlannedJob] = []  # each after those whose outputs it reads
    damage: list[str] = []
    recoverable: Path | None = None  # a folder of replaced work that a due job would do again

    @property
    def due(self) -> list[Job]:
        return [planned.job for planned in self.jobs if planned.is_due]

    @property
    def replaced(self) -> list[PlannedJob]:
        return [planned for planned in self.jobs if planned.changes]

    def is_costly(self, job: Job) -> bool:
        """Whether a job writes to runs/. Tables, figures and the report take only seconds."""
        return job.provenance.is_relative_to(self.results / "runs")

    def reasons(self) -> str:
        """How many finished jobs a run replaces, and why. It is empty if there are none."""
        rules = defaultdict(list)
        for planned in self.replaced:
            for change in planned.changes:
                rules[change].append(planned.job.rule)
        lines = [
            f"  - {change.text} ({_jobs(len(own))}: {', '.join(dict.fromkeys(own))})"
            for change, own in sorted(rules.items(), key=lambda item: item[0] == _DOWNSTREAM)
        ]
        if len(lines) > _MOST_REASONS:
            lines[_MOST_REASONS:] = [f"  - and {len(lines) - _MOST_REASONS} more reasons"]
        count = _jobs(len(self.replaced), "finished ")
        heading = f"A run replaces {count} of {self.results}, because:"
        return strip_control_chars("\n".join([heading, *lines])) if lines else ""

    def warnings(self, consented: bool = False) -> list[str]:
        """What a dry run and `winnow status` say of the run to come."""
        stops = [f"A run would stop: {obstacle}" for obstacle in self.obstacles(consented)]
        return [*self.notices(), *stops]

    def notices(self) -> list[str]:
        """What a run says before its first job."""
        shortcut = (
            f"Some of the work to do is kept in {self.recoverable}, with today's settings. "
            f"`winnow undo {self.recoverable}` saves doing it again."
        )
        return [self.reasons()] * bool(self.replaced) + [shortcut] * bool(self.recoverable)

    def obstacles(self, consented: bool) -> list[str]:
        """Why a run would stop before its first job."""
        changes = (it for p in self.replaced if self.is_costly(p.job) for it in p.changes)
        if consented or not (doubtful := next((it for it in changes if it.cure), None)):
            return self.damage[:_MOST_REASONS]
        return [
            *self.damage[:_MOST_REASONS],
            f"{doubtful.text}, so the run stops and replaces nothing. {doubtful.cure}. To have the "
            f"work replaced, use `winnow run --replace`, or set {REPLACE}=1 for snakemake.",
        ]


def make_plan(results: Path, jobs: Iterable[tuple[Job, bool, list[Path]]]) -> Plan:
    """Decide which jobs are due. Each comes after those it needs, as (job, is forced, inputs)."""
    plan, format_1, kept = Plan(results=results), Format1(results), kept_folders(results)
    hashes: dict[Path, str] = {}  # of the outputs that stay
    rewritten: dict[Path, Job] = {}  # the outputs of the due jobs
    upgraded: set[Path] = set()  # those of them that a new release of winnow changes

    def compare(provenance: Path, job: Job) -> tuple[Provenance, list[Change], bool]:
        stored = _read(provenance)
        read = {name: [hashes.get(it, "") for it in paths] for name, paths in job.inputs.items()}
        if stored.format == 1:
            stored = format_1.upgraded(stored, job, read)
        if job.rule == "diversity" and "evaluation" not in stored.settings:
            stored.settings["evaluation"] = _k_of_evaluation(job)
        changes = list(changes_since(stored, job, results / "runs"))
        return stored, changes, stored.inputs == input_digests(read)

    for job, is_forced, inputs in jobs:
        waiting = [rewritten[file] for file in inputs if file in rewritten]
        outside = (file for file in inputs if file not in hashes and file not in rewritten)
        hashes |= {file: known_hash(file) for file in outside}  # as with --allowed-rules
        if not job.provenance.exists():
            plan.jobs.append(PlannedJob(job=job, is_due=True))
            rewritten |= dict.fromkeys(job.output_files, job)
            for folder in kept if plan.is_costly(job) and not waiting else ():
                copy = folder / job.provenance.relative_to(results)
                if copy.exists() and compare(copy, job)[1:] == ([], True):
                    plan.recoverable = folder
            continue
        stored, changes, has_same_inputs = compare(job.provenance, job)
        changes += [Change("the command line forces them")] * is_forced
        changes += [_missing(file) for file in job.output_files if not file.exists()][:1]
        reads_upgraded = not upgraded.isdisjoint(inputs)
        if reads_upgraded or stored.version != job.version:
            upgraded.update(job.output_files)
        if not changes and reads_upgraded and job.rule == "retain":
            changes.append(_REMEASURED)  # an upgrade alone must not start hours of training
        if not changes and waiting:
            lost = [it for it in waiting if not it.provenance.exists()]
            changes.append(_unfinished(lost[0]) if lost and plan.is_costly(job) else _DOWNSTREAM)
        if not changes and not has_same_inputs:
            changes.append(Change("they were made from other inputs than the study now holds"))
        plan.jobs.append(PlannedJob(job=job, is_due=bool(changes), changes=changes))
        if changes:
            rewritten |= dict.fromkeys(job.output_files, job)
        else:
            written = {job.provenance.parents[1] / name: it for name, it in stored.outputs.items()}
            hashes |= written
            plan.damage += _damage(job, written) if plan.is_costly(job) else []
    format_1.save()
    return plan


def kept_folders(results: Path) -> list[Path]:
    """The folders of replaced work, oldest first."""
    folders = (it for it in results.glob("replaced/*") if it.name.isdecimal())
    return sorted(folders, key=lambda folder: int(folder.name))


def _read(provenance: Path) -> Provenance:
    try:
        return read_record(provenance, Provenance)
    except WinnowError as error:
        raise error if "is newer" in str(error) else WinnowError(damaged(provenance)) from None


def _k_of_evaluation(job: Job) -> Any:
    """Migrate a `diversity` job from before it listed k, which it then took from its input."""
    with suppress(OSError, ValueError, KeyError, TypeError):  # a damaged file is reported elsewhere
        return {"k": json.loads(job.inputs["evaluation"][-1].read_bytes())["k"]}
    return job.params["evaluation"]


def _missing(file: Path) -> Change:
    return Change(f"{file} is missing, which `winnow restore` may bring back")


def _unfinished(job: Job) -> Change:
    return Change(f"they read from {job.provenance.parents[1]}, where `{job.rule}` has yet to run")


def _damage(job: Job, written: dict[Path, str]) -> list[str]:
    """Check the files that are newer than their provenance. A job checks all of its inputs."""
    finished_at = job.provenance.stat().st_mtime_ns
    newer = (file for file in job.output_files if file.stat().st_mtime_ns > finished_at)
    return [damaged(file) for file in newer if known_hash(file) != written.get(file)]


def _jobs(count: int, kind: str = "") -> str:
    return f"{count} {kind}job{'s' * (count != 1)}"
