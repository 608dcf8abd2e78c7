"""Show a run's progress: in place on a terminal, and elsewhere as a plain line now and then."""

import sys
import time
from collections.abc import Iterator
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from winnow.study.progress import duration
from winnow.study.watch.state import RunningJob, RunState
from winnow.util.terminal import one_line

_SECONDS_BETWEEN_LINES = 60
_MOST_JOBS, _MOST_JOBS_IN_A_LINE = 8, 2
_BAR_WIDTH = 20


class Display:
    def __init__(self, state: RunState) -> None:
        self._state, self._last_line = state, float("-inf")
        self._console = Console(stderr=True, force_terminal=sys.stderr.isatty(), highlight=False)
        self._live = Live(console=self._console, auto_refresh=False, transient=True)

    def __enter__(self) -> Self:
        if self._console.is_interactive:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live.is_started:
            self._live.stop()

    def print(self, lines: list[str]) -> None:
        if lines:
            self._console.print(Text("\n".join(lines)), soft_wrap=True)

    def refresh(self) -> None:
        if self._console.is_interactive:
            self._live.update(Group(*self._rows()), refresh=True)
        elif self._state.jobs and time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            jobs = list(self._state.running.values())[:_MOST_JOBS_IN_A_LINE]
            own = [f"[{job.label}] {_activity(job)}".rstrip() for job in jobs]
            self.print(["  ".join([time.strftime("%X"), overall(self._state), *own])])

    def _rows(self) -> Iterator[Table | Text]:
        if not self._state.jobs:
            yield Text("Planning the run...")
            return
        heading = Table.grid(padding=(0, 1))
        heading.add_column(width=_BAR_WIDTH)
        heading.add_column(no_wrap=True, max_width=max(1, self._console.width - _BAR_WIDTH - 1))
        bar = ProgressBar(len(self._state.jobs), self._state.done, _BAR_WIDTH)
        heading.add_row(bar, Text(overall(self._state)))
        yield heading
        jobs = list(self._state.running.values())
        for job in jobs[:_MOST_JOBS]:
            minutes, seconds = divmod(int(job.seconds), 60)
            parts = (
                (f"{minutes:3}:{seconds:02} ", "dim"),
                job.label,
                ("  " + _activity(job), "cyan"),
            )
            yield Text.assemble(*parts, no_wrap=True, overflow="ellipsis")
        if len(jobs) > _MOST_JOBS:
            yield Text(f"       and {len(jobs) - _MOST_JOBS} more")


def overall(state: RunState) -> str:
    seconds, unknown_rules = state.time_left()
    if seconds:
        left = f"{'at least' if unknown_rules else 'about'} {duration(seconds)} left"
    else:
        left = "time left not yet known" if state.left.total() else "finishing"
    return f"{state.done} of {len(state.jobs)} jobs done, {left}"


def _activity(job: RunningJob) -> str:
    return one_line(job.activity, 100)
