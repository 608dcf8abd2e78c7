"""What of a study is done, running and left."""

import fcntl
import json
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from winnow.study.job import Job
from winnow.study.provenance import recipe_changed

Span = tuple[float, float]
_STARTING = 3.0  # seconds, between one job's end and the next one's work


class Progress(NamedTuple):
    done: list[Job]
    running: list[Job]
    left: list[Job]


def spent_file(log: Path) -> Path:
    """When a job's work began and ended, when it loaded models, and its peak memory."""
    return log.with_suffix(".spent.json")


def progress(jobs: Iterable[Job]) -> Progress:
    """As Snakemake sees it: a job is done if all that it reads is, and is no newer than it."""
    found, ended = Progress([], [], []), dict[str, int]()
    for job in jobs:
        when = None
        with suppress(OSError):
            when = [Path(file).stat().st_mtime_ns for file in job.output_files][-1]
        if is_locked(Path(job.log)):
            found.running.append(job)
        elif (
            when
            and all(ended.get(f, when + 1) <= when for f in job.input_files)
            and not recipe_changed(job)
        ):
            found.done.append(job)
            ended |= dict.fromkeys(job.output_files, when)
        else:
            found.left.append(job)
    return found


def seconds_left(now: Progress) -> tuple[float | None, list[str]]:
    """At the pace of each stage so far, and the stages that have no pace yet."""
    spans = defaultdict(list)
    for job in (*now.done, *now.running, *now.left):
        with suppress(OSError, ValueError, KeyError, TypeError):
            spent = json.loads(spent_file(Path(job.log)).read_bytes())
            spans[job.stage].append((spent["started"] - _STARTING, float(spent["ended"])))
    every, to_do = [span for own in spans.values() for span in own], [*now.running, *now.left]
    unknown = list(dict.fromkeys(job.stage for job in to_do if job.stage not in spans))
    if not every:
        return None, unknown
    at_once = sum(end - start for start, end in every) / covered(every)
    paces = {stage: fmean(end - start for start, end in own) for stage, own in spans.items()}
    whole = sum(paces.get(job.stage, 0) for job in now.left)
    return (whole + sum(paces.get(job.stage, 0) for job in now.running) / 2) / at_once, unknown


def covered(spans: Iterable[Span]) -> float:
    """The time that lies in at least one of them."""
    total, reached = 0.0, float("-inf")
    for start, end in sorted(spans):
        total, reached = total + max(0.0, end - max(start, reached)), max(reached, end)
    return total


def is_locked(file: Path) -> bool:
    try:
        with file.open("rb") as opened:
            fcntl.flock(opened, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
