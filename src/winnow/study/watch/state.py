"""What the jobs of a run have reported so far."""

import json
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from winnow.errors import strip_control_chars
from winnow.study.progress import Pace
from winnow.study.watch.channel import EVENTS, JOB_LIST, MESSAGES, Tail


@dataclass
class RunningJob:
    rule: str
    label: str
    activity: str = ""
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started


class RunState:
    def __init__(self, folder: Path) -> None:
        self.jobs: dict[str, dict[str, Any]] = {}  # it is empty until Snakemake has planned the run
        self.running: dict[str, RunningJob] = {}
        self.left: Counter[str] = Counter()  # unfinished jobs, by rule
        self.has_explained_an_error = False
        self._folder, self._tail, self._pace = folder, Tail(), Pace()
        self._warnings: set[str] = set()  # those shown, without their numbers
        self._ended: dict[str, int] = {}  # exit codes

    @property
    def done(self) -> int:
        return len(self.jobs) - self.left.total()

    def time_left(self) -> tuple[float | None, list[str]]:
        running = [(job.rule, job.seconds) for job in self.running.values()]
        return self._pace.time_left(self.left, running)

    def update(self) -> list[str]:
        """Take in what is new, and return the lines to print, in the order of their writing."""
        is_planned = (self._folder / JOB_LIST).exists()
        messages = list(self._tail.new_lines(self._folder / MESSAGES))
        self.has_explained_an_error |= any(line.startswith("error: ") for line in messages)
        if self.jobs:
            return list(map(strip_control_chars, [*self._read_events(), *messages]))
        if is_planned:
            self._read_jobs()
        return list(map(strip_control_chars, [*messages, *self._read_events()]))

    def _read_jobs(self) -> None:
        for job in json.loads((self._folder / JOB_LIST).read_bytes()):
            self.jobs[job["key"]] = job
            self.left[job["rule"]] += job["is_due"]
            self._pace.add(job["rule"], Path(job["log"]))

    def _read_events(self) -> Iterator[str]:
        for file in sorted((self._folder / EVENTS).iterdir()):
            if (
                file.name in self.jobs and self._ended.get(file.name) != 0
            ):  # a failure may be retried
                for line in self._tail.new_lines(file):
                    with suppress(ValueError):  # a full disk cuts a line short
                        yield from self._take(self.jobs[file.name], json.loads(line))

    def _take(self, job: dict[str, Any], event: dict[str, Any]) -> Iterator[str]:
        key, rule, label = job["key"], job["rule"], job["label"]
        match event:
            case {"activity": activity}:
                self.running.setdefault(key, RunningJob(rule, label)).activity = activity
            case {"line": line}:
                yield f"[{label}] {line}"
            case {"warning": warning} if (
                kind := re.sub(r"\d+", "", warning)
            ) not in self._warnings:
                self._warnings.add(kind)
                yield f"[{label}] warning: {warning}"
            case {"exit_code": code}:
                self.running.pop(key, None)
                self._ended[key] = code
                if code:
                    yield f"[{label}] failed. Its log is {job['log']}."
                else:
                    self.left[rule] -= 1
                    self._pace.add(rule, Path(job["log"]))
