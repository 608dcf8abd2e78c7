"""What of a study is done, running and left."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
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
    besides = f", besides rules that have not run yet: {', '.join(unknown)}" * bool(unknown)
    yield f"About {duration(seconds)} left at the pace so far{besides}."


def duration(seconds: float) -> str:
    minutes = max(1, round(seconds / 60))
    return f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes} min"


def seconds_left(now: Progress) -> tuple[float | None, list[str]]:
    pace = Pace()
    for job in (*now.done, *now.running, *now.left):
        pace.add(job.rule, job.log)
    left = Counter(job.rule for job in (*now.running, *now.left))
    return pace.time_left(left, [(job.rule, None) for job in now.running])


class Pace:
    """How long each rule's jobs have taken, and how many jobs have run side by side."""

    def __init__(self) -> None:
        self._spans: dict[str, dict[Path, Span]] = defaultdict(dict)

    def add(self, rule: str, log: Path) -> None:
        with suppress(OSError, ValueError, KeyError, TypeError):
            spent = json.loads(spent_file(log).read_bytes())
            span = spent["started"] - _STARTING, float(spent["ended"])
            self._spans[rule][log] = span

    def time_left(
        self, left: Counter[str], running: Iterable[tuple[str, float | None]]
    ) -> tuple[float | None, list[str]]:
        """The seconds that the unfinished jobs will take, and their rules that have no pace yet.

        Each running job comes with the seconds that it has run. If unknown, it is half done.
        """
        unknown = [rule for rule in +left if rule not in self._spans]
        if not (every := [span for own in self._spans.values() for span in own.values()]):
            return None, unknown
        at_once = sum(end - start for start, end in every) / covered(every)
        paces = {rule: fmean(b - a for a, b in own.values()) for rule, own in self._spans.items()}
        work = sum(paces.get(rule, 0) * count for rule, count in left.items())
        longest = 0.0  # one job gains nothing from others beside it
        for rule, seconds in running:
            pace = paces.get(rule, 0)
            spent = pace / 2 if seconds is None else min(seconds, 0.9 * pace)
            work, longest = work - spent, max(longest, pace - spent)
        return max(longest, work / at_once), unknown


def covered(spans: Iterable[Span]) -> float:
    """The time that lies in at least one of some spans."""
    total, reached = 0.0, float("-inf")
    for start, end in sorted(spans):
        total, reached = total + max(0.0, end - max(start, reached)), max(reached, end)
    return total
