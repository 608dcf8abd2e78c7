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

from winnow.errors import FULL_DISK, WinnowError, says_disk_is_full
from winnow.study import Job
from winnow.study.gpus import claim_gpu
from winnow.study.progress import spent_file
from winnow.study.provenance import check_unchanged, record
from winnow.util import timing

log = logging.getLogger("winnow")
_NO_ROOM = 1 << 20


class _Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.said: dict[str, None] = {}

    def emit(self, record: logging.LogRecord) -> None:
        self.said[record.getMessage()] = None


def main(log_file: str, job_json: str) -> int:
    job, warnings = Job.from_json(job_json), _Warnings()
    try:
        _log_to(log_file, job, warnings)
        claim_gpu()
        stage = import_module(f"winnow.study.stages.{job.stage}")
        started = time.time()
        check_unchanged(map(Path, job.input_files))
        fingerprint = job.fingerprint()
        facts = stage.run(job) or {}
        record(job, fingerprint, facts | {"warnings": list(warnings.said)})
        job.journal(fingerprint).unlink(missing_ok=True)
        _note_spent(Path(log_file), started)
    except Exception as error:
        if _is_a_full_disk(error, job):
            log.error("error: %s", FULL_DISK)
        elif isinstance(error, WinnowError | OSError):
            log.error("error: %s", error)
        else:
            log.exception("error: this is a fault in winnow or in code that the config names")
            return 1
        return 2
    return 0


def _log_to(file: str, job: Job, warnings: _Warnings) -> None:
    """The lock on the file tells `winnow status` that the job is running."""
    log.setLevel(logging.INFO)
    log.propagate = logging.raiseExceptions = False
    stored = logging.FileHandler(file, "w", "utf-8")
    for handler in (logging.StreamHandler(), stored, warnings):
        handler.setFormatter(logging.Formatter(f"%(asctime)s [{job.label}] %(message)s", "%X"))
        log.addHandler(handler)
    with suppress(OSError):  # some network file systems have no locks
        fcntl.flock(stored.stream.fileno(), fcntl.LOCK_EX)  # type: ignore[union-attr]


def _is_a_full_disk(error: Exception, job: Job) -> bool:
    """torch reports one as a position that it did not expect."""
    if says_disk_is_full(error):
        return True
    folder = next(folder for folder in Path(job.provenance).parents if folder.exists())
    return not isinstance(error, WinnowError) and shutil.disk_usage(folder).free < _NO_ROOM


def _note_spent(log_file: Path, started: float) -> None:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (
        20 if sys.platform == "darwin" else 10
    )
    spent = {"format": 1, "started": started, "ended": time.time(), "peak_mb": peak}
    spent_file(log_file).write_text(json.dumps(spent | {"loading": timing.spans}) + "\n")
