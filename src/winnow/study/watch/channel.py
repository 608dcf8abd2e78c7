"""How Snakemake and its jobs report to `winnow run`: through files in a folder of the run's own.

Files also reach it from a cluster's nodes. Each has one writer, which appends a line of JSON for
each event. Under plain `snakemake` there is no such folder, and nothing here does anything.
"""

import json
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from winnow.util import activity
from winnow.util.files import replacing
from winnow.util.seeds import digest

FOLDER = "WINNOW_WATCH"
JOB_LIST, MESSAGES, EVENTS = "jobs.json", "messages.txt", "events"
_SECONDS_BETWEEN_REPORTS = 0.5


def _folder() -> Path | None:
    return Path(os.environ[FOLDER]) if FOLDER in os.environ else None


def connect_workflow() -> None:
    """Set what the workflow prints apart from Snakemake's log, and stop if `winnow run` dies."""
    if not (folder := _folder()):
        return
    sys.stderr = (folder / MESSAGES).open("a", buffering=1, encoding="utf-8", errors="replace")
    parent = os.getppid()

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=follow, daemon=True).start()


def announce_jobs(dag: Any) -> None:
    """List the run's jobs. By now, the work that it replaces has been moved away."""
    from winnow.study.job import job_file  # here, so that a job's client need not import it

    if not (folder := _folder()):
        return
    due, jobs = set(dag.needrun_jobs()), []
    for job in dag.jobs:
        if provenance := job.output.get("provenance"):
            planned = json.loads(job_file(Path(provenance)).read_bytes()) if job in due else {}
            names = {"key": key_of(provenance), "rule": job.name, "log": str(job.log[0])}
            jobs.append(names | {"label": planned.get("label", ""), "is_due": job in due})
    with replacing(folder / JOB_LIST) as draft:
        draft.write_text(json.dumps(jobs), encoding="utf-8")


def key_of(provenance: str) -> str:
    return digest(str(Path(provenance)))


def send(provenance: str, **event: object) -> None:
    """Report on a job: its `activity`, a `line` to print, a `warning`, or its `exit_code`."""
    if folder := _folder():
        file = folder / EVENTS / key_of(provenance)
        with suppress(OSError), file.open("a", encoding="utf-8") as events:  # the job matters more
            events.write(json.dumps(event) + "\n")


def begin_job(provenance: str) -> None:
    if _folder():
        os.dup2(2, 1)  # so that what a library prints goes to the run's log too
        send(provenance, activity="starting")


class Reporter(logging.Handler):
    """Passes on what a job logs, and how far it has got."""

    def __init__(self, provenance: str) -> None:
        super().__init__()
        self._provenance, self._logged = provenance, ""
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._report_activity, daemon=True)
        if _folder():
            self._thread.start()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.WARNING:  # the workflow repeats an error when the run ends
            send(self._provenance, warning=record.getMessage())
        elif activity.PRINTED.items() <= vars(record).items():
            send(self._provenance, line=record.getMessage())
        elif record.levelno == logging.INFO:
            self._logged = record.getMessage()

    def close(self) -> None:
        self._ended.set()
        if self._thread.is_alive():
            self._thread.join()
        super().close()

    def _report_activity(self) -> None:
        last = None
        while not self._ended.wait(_SECONDS_BETWEEN_REPORTS):
            if (now := activity.current() or self._logged) != last:
                send(self._provenance, activity=(last := now))


class Tail:
    """Reads the whole lines that have been added to some files since it last read them."""

    def __init__(self) -> None:
        self._read: dict[Path, int] = {}

    def new_lines(self, file: Path) -> Iterable[str]:
        with suppress(FileNotFoundError), file.open("rb") as opened:
            opened.seek(start := self._read.get(file, 0))
            whole, end, _ = opened.read().rpartition(b"\n")
            self._read[file] = start + len(whole + end)
            return whole.decode(errors="replace").split("\n") if end else []
        return []
