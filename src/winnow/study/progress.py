"""What of a study is done, running and left."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from statistics import fmean
from typing import NamedTuple

from winnow.study.job import Job, spent_file
from winnow.study.locks import is_locked, study_lock
from winnow.study.reruns.plan import Plan
from winnow.util.text import aligned

Span = tuple[float, float]
_LISTED = 10  # running jobs
_STARTING = 3.0  # seconds, between one job's end and the next one's work


class Progress(NamedTuple):
    done: list[Job]
    running: list[Job]
    left: list[Job]


def progress(plan: Plan) -> Progress:
    """Sort the jobs into done, running and left. A running job holds a lock on its log."""
    found = Progress([], [], [])
    for planned in plan.jobs:
        waiting = found.left if planned.is_due else found.done
        (found.running if is_locked(planned.job.log) else waiting).append(planned.job)
    return found


def describe_progress(plan: Plan) -> Iterator[str]:
    """The lines of `winnow status`."""
    now = progress(plan)
    counts = [Counter(job.rule for job in group) for group in now]
    rules = dict.fromkeys(planned.job.rule for planned in plan.jobs)
    table = [[rule, *(str(count[rule] or "") for count in counts)] for rule in rules]
    yield f"{plan.results}: {len(now.done)} of {len(plan.jobs)} jobs are done.\n"
    yield from (*aligned([["rule", *now._fields], *table]), "", *plan.warnings())
    yield from (f"Running: {job.label}  ({job.log})" for job in now.running[:_LISTED])
    if not (now.running or now.left):
        yield f"The study is finished. Its report is {plan.results}/report.html."
        return
    if not now.running and is_locked(study_lock(plan.results)):
        yield "The study is under way, and its next jobs are waiting to start."
    elif not now.running:
        yield "No job is running just now. `winnow run` goes on with the study."
    seconds, unknown = seconds_left(now)
    if not seconds:
        yield "There is no estimate until a job of the rules that are left has finished."
        return
    minutes = max(1, round(seconds / 60))
    length = f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes} min"
    besides = f", besides rules that have not run yet: {', '.join(unknown)}" * bool(unknown)
    yield f"About {length} left at the pace so far{besides}."


def seconds_left(now: Progress) -> tuple[float | None, list[str]]:
    """The time left at each rule's pace so far, and the rules that have no pace yet."""
    spans = defaultdict(list)
    for job in (*now.done, *now.running, *now.left):
        with suppress(OSError, ValueError, KeyError, TypeError):
            spent = json.loads(spent_file(job.log).read_bytes())
            spans[job.rule].append((spent["started"] - _STARTING, float(spent["ended"])))
    every, to_do = [span for own in spans.values() for span in own], [*now.running, *now.left]
    unknown = list(dict.fromkeys(job.rule for job in to_do if job.rule not in spans))
    if not every:
        return None, unknown
    at_once = sum(end - start for start, end in every) / covered(every)
    paces = {stage: fmean(end - start for start, end in own) for stage, own in spans.items()}
    whole = sum(paces.get(job.rule, 0) for job in now.left)
    return (whole + sum(paces.get(job.rule, 0) for job in now.running) / 2) / at_once, unknown


def covered(spans: Iterable[Span]) -> float:
    """The time that lies in at least one of some spans."""
    total, reached = 0.0, float("-inf")
    for start, end in sorted(spans):
        total, reached = total + max(0.0, end - max(start, reached)), max(reached, end)
    return total
