"""What `winnow run` shows. A script that reports as jobs do stands in for Snakemake."""

import json
import logging
import os
import pty
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import pytest

from winnow.errors import FULL_DISK, explain
from winnow.study.job import spent_file
from winnow.study.progress import Pace
from winnow.study.watch import channel, run
from winnow.util import activity

WORKFLOW = """
import json, os, sys, time
from pathlib import Path
from winnow.study.watch import channel

print("Snakemake's noise", file=sys.stderr, flush=True)
channel.connect_workflow()
jobs = [
    dict(key=channel.key_of(name), rule="rollout", label=name, log=name, is_due=name != "old")
    for name in ("old", "first", "second")
]
channel.begin_job("first")
print("a library's noise", flush=True)
channel.send("first", activity="token 3 of [red]9")
Path("jobs").write_text(json.dumps(jobs))
os.rename("jobs", Path(os.environ[channel.FOLDER], channel.JOB_LIST))
"""
WATCHER = """
import signal, sys
from unittest.mock import Mock
from winnow.study.watch.run import run_and_watch
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
sys.exit(run_and_watch([sys.executable, "-c", sys.argv[1]], Mock(take_messages=list)))
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "_SECONDS_BETWEEN_UPDATES", 0.01)


def watch(script):
    return run.run_and_watch([sys.executable, "-c", script], Mock(take_messages=list))


def test_a_pipe_gets_plain_lines_each_warning_once_and_no_noise(capfd):
    ending = """
for name in ("first", "second"):
    channel.send(name, warning=f"cut \\x1b[2J off: {len(name)}")
    channel.send(name, line="half succeeded")
    channel.send(name, exit_code=0)
print("The summary", file=sys.stderr)
"""
    assert watch(WORKFLOW + ending) == 0
    said = "".join(capfd.readouterr())
    assert "noise" not in said and "\x1b" not in said
    assert said.count("warning: cut") == 1 and said.count("jobs done") <= 1
    assert "[second] half succeeded\n" in said and "The summary\n" in said
    (log,) = Path(".snakemake/log").iterdir()
    assert log.read_text() == "Snakemake's noise\na library's noise\n"


def test_snakemakes_own_words_are_shown_only_if_nothing_else_explains_a_failure(capfd):
    assert watch(WORKFLOW + "sys.exit(1)") == 1
    assert "Snakemake's noise" in capfd.readouterr().err
    assert watch(WORKFLOW + "channel.send('first', exit_code=2); sys.exit('error: no room')") == 1
    said = capfd.readouterr().err
    assert "[first] failed" in said and "error: no room" in said and "noise" not in said


def test_a_full_disk_is_named_although_no_log_could_say_so(monkeypatch):
    monkeypatch.setattr(run, "TemporaryFile", lambda dir: Path("/dev/full").open("wb"))  # noqa: SIM115
    with pytest.raises(OSError) as raised:
        watch("raise SystemExit(1)")
    assert explain(raised.value) == FULL_DISK


def test_a_terminal_shows_each_job_and_ctrl_c_leaves_one_line():
    screen, terminal = pty.openpty()
    command = [sys.executable, "-c", WATCHER, WORKFLOW + "time.sleep(60)"]
    variables = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    how = {"stdout": terminal, "stderr": terminal, "start_new_session": True}
    with subprocess.Popen(command, env=variables, **how) as watcher:
        os.close(terminal)
        before = after = b""
        while b"token 3 of [red]9" not in before:
            before += os.read(screen, 4096)
        os.killpg(watcher.pid, signal.SIGINT)
        with suppress(OSError):  # which is how a terminal ends
            while more := os.read(screen, 4096):
                after += more
    os.close(screen)
    assert b"1 of 3 jobs done" in before and watcher.returncode == 130
    assert after.rpartition(b"\x1b[2K")[2].decode().strip() == run.INTERRUPTED
    assert b"noise" not in before + after and b"Traceback" not in after


def test_a_job_reports_its_loops_its_warnings_and_its_results(tmp_path, monkeypatch):
    monkeypatch.setenv(channel.FOLDER, str(tmp_path))
    monkeypatch.setattr(channel, "_SECONDS_BETWEEN_REPORTS", 0.001)
    (file := Path(channel.EVENTS, channel.key_of("job"))).parent.mkdir()
    file.touch()
    log = logging.Logger("own")
    log.addHandler(reporter := channel.Reporter("job"))
    with activity.part("round 2"):
        for _ in activity.counted("abc", "token"):
            while "round 2, token 1 of 3" not in file.read_text():
                time.sleep(0.001)
            break
    assert activity.current() == ""
    log.warning("cut off")
    log.info("a result", extra=activity.PRINTED)
    reporter.close()
    events = [json.loads(line) for line in file.read_text().splitlines()]
    assert [it for it in events if "activity" not in it] == [
        {"warning": "cut off"},
        {"line": "a result"},
    ]


def test_the_time_left_follows_each_rules_pace_and_falls_while_a_job_runs():
    pace = Pace()
    for name in ("a", "b"):  # two jobs of 100 seconds, side by side
        spent_file(Path(name)).write_text(json.dumps({"started": 3, "ended": 100}))
        pace.add("rollout", Path(name))
    assert pace.time_left(Counter(rollout=4, embed=1), []) == (200, ["embed"])
    assert pace.time_left(Counter(rollout=4, embed=0), [("rollout", 40)]) == (180, [])
    assert pace.time_left(Counter(rollout=1), [("rollout", 40)]) == (60, [])
