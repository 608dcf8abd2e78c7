"""Run one job, and record what its outputs were made from."""

import fcntl
import json
import logging
import resource
import shutil
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from winnow.errors import FULL_DISK, WinnowError, explain, says_disk_is_full
from winnow.study.gpus import claim_gpu
from winnow.study.job import Job, job_file, spent_file
from winnow.study.reruns.format_1 import take_over_journal
from winnow.study.reruns.provenance import (
    check_as_planned,
    check_inputs_undamaged,
    code_found_at_run_time,
    journal_file,
    write_provenance,
)
from winnow.study.watch.channel import Reporter
from winnow.util import timing
from winnow.util.files import remove_drafts

log = logging.getLogger("winnow")
_NO_ROOM = 1 << 20


class _Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.said: dict[str, None] = {}

    def emit(self, record: logging.LogRecord) -> None:
        self.said[record.getMessage()] = None


def main(provenance: str) -> int:
    """Run the job that writes a provenance file, and return its exit code."""
    file, warnings = job_file(Path(provenance)), _Warnings()
    job, planned_at = Job.model_validate_json(file.read_bytes()), file.stat().st_mtime
    reporter = Reporter(provenance)
    try:
        _log_to(job, warnings, reporter)
        claim_gpu()
        stage = import_module(f"winnow.study.stages.{job.module}")
        started = time.time()
        check_inputs_undamaged(job.input_files)
        check_as_planned(job, planned_at)
        take_over_journal(job)
        for output in (*job.output_files, job.provenance):
            remove_drafts(output)
            remove_drafts(output.parent)  # an adapter is written as a folder
        stage.run(job)
        _finish(job, planned_at, job.facts | {"warnings": list(warnings.said)})
        _note_spent(job.log, started)
        file.unlink()
    except Exception as error:
        if _is_a_full_disk(error, job):
            log.error("error: %s", FULL_DISK)
        elif isinstance(error, WinnowError | OSError):
            log.error("error: %s", explain(error))
        else:
            log.exception("error: this is a fault in winnow or in code that the config names")
            return 1
        return 2
    finally:
        reporter.close()
    return 0


def _finish(job: Job, planned_at: float, facts: dict[str, Any]) -> None:
    try:
        check_as_planned(job, planned_at)
        more_code = code_found_at_run_time(job, planned_at)
    except WinnowError:
        journal_file(job).unlink(missing_ok=True)  # its episodes may have met either version
        raise
    write_provenance(job, more_code, facts)
    journal_file(job).unlink(missing_ok=True)


def _log_to(job: Job, *others: logging.Handler) -> None:
    """Log to the terminal and the job's file, whose lock tells `winnow status` that it runs."""
    log.setLevel(logging.INFO)
    log.propagate = logging.raiseExceptions = False
    stored = logging.FileHandler(job.log, "w", "utf-8")
    handlers: list[logging.Handler] = [logging.StreamHandler(), stored, *others]
    for handler in handlers:
        handler.setFormatter(logging.Formatter(f"%(asctime)s [{job.label}] %(message)s", "%X"))
        log.addHandler(handler)
    with suppress(OSError):  # some network file systems have no locks
        fcntl.flock(stored.stream.fileno(), fcntl.LOCK_EX)  # type: ignore[union-attr]


def _is_a_full_disk(error: Exception, job: Job) -> bool:
    """Whether the disk is full, which torch reports only as an unexpected position."""
    if says_disk_is_full(error):
        return True
    folder = next(folder for folder in job.provenance.parents if folder.exists())
    return not isinstance(error, WinnowError) and shutil.disk_usage(folder).free < _NO_ROOM


def _note_spent(log_file: Path, started: float) -> None:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (
        20 if sys.platform == "darwin" else 10
    )
    spent = {"format": 1, "started": started, "ended": time.time(), "peak_mb": peak}
    spent_file(log_file).write_text(json.dumps(spent | {"loading": timing.spans}) + "\n")
