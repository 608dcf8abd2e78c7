"""Run Snakemake as a child, with its output in a log, and show the study's progress instead."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from winnow.errors import strip_control_chars
from winnow.study.watch import channel
from winnow.study.watch.display import Display
from winnow.study.watch.state import RunState
from winnow.study.watch.tracker import Tracker

INTERRUPTED = "Stopped. What has finished is kept, and the same command goes on from there."
_SECONDS_BETWEEN_UPDATES = 0.5
_SECONDS_TO_STOP = 3.0  # before a signal that Snakemake may not have had itself is passed on
_LAST_LINES = 20
_NOTHING_TO_DO = "Nothing to be done"


def run_and_watch(command: list[str], tracker: Tracker) -> int:
    """Run a Snakemake command to its end, and return the exit code."""
    log = Path(".snakemake", "log", f"{datetime.now():%Y-%m-%dT%H%M%S.%f}.winnow.log")
    log.parent.mkdir(parents=True, exist_ok=True)
    with (
        _stop_signals() as signals,
        TemporaryDirectory(prefix="watch-", dir=".snakemake", ignore_cleanup_errors=True) as name,
        log.open("wb") as output,
        Display(state := RunState(folder := Path(name).absolute())) as display,
    ):
        (folder / channel.EVENTS).mkdir()
        variables = os.environ | {channel.FOLDER: str(folder)}
        child = subprocess.Popen(command, env=variables, stderr=output)
        try:
            _watch(child, state, display, tracker, signals)
        finally:
            _wait_for_the_end(child)
    *earlier, last = ["", *strip_control_chars(log.read_text("utf-8", "replace")).splitlines()]
    if not (signals or child.returncode or state.jobs):  # also after an option such as --report
        print(last, file=sys.stderr)
        if last.startswith(_NOTHING_TO_DO):
            tracker.start()
    tracker.finish()  # Ctrl-C works as usual again, in case W&B hangs
    display.print(tracker.take_messages())
    if signals:
        print("\r" * sys.stderr.isatty() + INTERRUPTED, file=sys.stderr)
        return 128 + signals[0]
    if child.returncode and not state.has_explained_an_error:
        _require_room(log.parent)
        stopped = f"error: the run failed. Those are the last lines of {log}."
        print(*filter(None, earlier[-_LAST_LINES:]), last, stopped, sep="\n", file=sys.stderr)
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _require_room(folder: Path) -> None:
    """Raise the error of a full disk, which nobody could write to a log."""
    with TemporaryFile(dir=folder) as probe:
        probe.write(bytes(1 << 20))


def _watch(
    child: "subprocess.Popen[bytes]",
    state: RunState,
    display: Display,
    tracker: Tracker,
    signals: list[int],
) -> None:
    while True:
        has_ended, lines = child.poll() is not None, state.update()
        if signals:  # the jobs that it stopped would be reported as failures
            return
        display.print([*lines, *tracker.take_messages()])
        if state.jobs and not tracker.has_started:
            display.print([f"For the study's curves: tensorboard --logdir {tracker.tensorboard}"])
            tracker.start()
        if has_ended:
            return
        display.refresh()
        time.sleep(_SECONDS_BETWEEN_UPDATES)


def _wait_for_the_end(child: "subprocess.Popen[bytes]") -> None:
    """Ctrl-C reaches Snakemake too, and a second one would stop it from cancelling its jobs."""
    with suppress(subprocess.TimeoutExpired):
        child.wait(_SECONDS_TO_STOP)
    child.terminate()
    child.wait()


@contextmanager
def _stop_signals() -> Iterator[list[int]]:
    """Collect Ctrl-C and SIGTERM in a list, so that the run can end in good order."""
    received: list[int] = []
    heeded = (
        it for it in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(it) != signal.SIG_IGN
    )
    before = {it: signal.signal(it, lambda number, _: received.append(number)) for it in heeded}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
