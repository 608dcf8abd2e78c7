"""Jobs that need a server on the same weights. The first to start one samples for the others.

It writes their episodes to their journals, where each finds them when its own turn comes. So the
jobs keep their own outputs and provenance, and a change to one still reruns no other.
"""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from winnow.study.job import Job, job_file
from winnow.study.locks import acquire
from winnow.study.reruns.provenance import check_as_planned
from winnow.util.seeds import digest

log = logging.getLogger(__name__)
# A rollout's own time is a result, so no other job plays it. The workflow starts it first.
_GUESTS = ("evaluate", "offline", "humaneval")


def introduce(jobs: Sequence[Job]) -> None:
    """Fill in the `companions` of the jobs that would each start a server on one model."""
    groups = defaultdict(list)
    for job in jobs:
        if job.rule in ("rollout", *_GUESTS) and not job.inputs.get("journals"):
            weights = [str(job.input_list(name)) for name in ("model", "warm_start", "adapter")]
            if job.params["server"]["kind"] != "none":
                key = digest(job.seed, weights, job.params["model"], job.params["server"])
                groups[key].append(job)
    for group in groups.values():
        for job in group:
            job.companions = [other.provenance for other in group if other is not job]


def claim(job: Job) -> None:
    """Wait for any job that is sampling for this one, and keep others off from now on."""
    acquire(_lock(job.provenance), wait=True)


def for_each_waiting(job: Job, sample: Callable[[Job], object]) -> None:
    """Sample for each companion that has not begun. One that fails will try again by itself."""
    for provenance in job.companions:
        if (lock := acquire(_lock(provenance))) is None:
            continue
        try:
            if (file := job_file(provenance)).exists():
                guest = Job.model_validate_json(file.read_bytes())
                if guest.rule in _GUESTS:
                    check_as_planned(guest, file.stat().st_mtime)
                    log.info("the server goes on to sample for %s", guest.label)
                    sample(guest)
        except Exception as error:  # whatever it is, it must not cost this job its results
            log.info("that is left to its own job, since it failed here: %s", error)
        finally:
            os.close(lock)


def _lock(provenance: Path) -> Path:
    return job_file(provenance).with_suffix(".lock")
