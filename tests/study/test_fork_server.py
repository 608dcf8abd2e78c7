"""Jobs as forks of a process that has their libraries."""

import os
import subprocess
import sys

import pytest

from winnow.study import fork_server
from winnow.study.fork_server import run_in_fork

SERVER = """
import os, socket, sys
from pathlib import Path
from winnow.study import fork_server

def job(file):
    Path(file).write_text(f"{os.getppid()} {os.environ['ASKED']}")
    return 3

fork_server._cuda_has_started = lambda: sys.argv[2] == "True"
fork_server._serve(socket.socket(fileno=int(sys.argv[1])), os.getppid(), job)
"""


@pytest.fixture
def servers(monkeypatch):
    """Starts the real server, around a job that says whose child it is."""
    started, popen = [], subprocess.Popen

    def serve(cuda_has_started):
        def start(command, **options):
            mine = [sys.executable, "-c", SERVER, command[3], str(cuda_has_started)]
            started.append(popen(mine, **options))

        monkeypatch.setattr(subprocess, "Popen", start)
        return started

    monkeypatch.delenv(fork_server.COLD, raising=False)
    fork_server.allow_forks()
    yield serve
    fork_server.stop_forks()
    assert [server.wait(10) for server in started] == [0]


def test_jobs_are_forks_of_one_process_each_with_its_own_environment(
    servers, tmp_path, monkeypatch
):
    started = servers(cuda_has_started=False)
    for name in ("first", "second"):
        monkeypatch.setenv("ASKED", name)
        assert run_in_fork(os.fspath(tmp_path / name)) == 3
        assert (tmp_path / name).read_text() == f"{started[0].pid} {name}"


def test_once_cuda_has_started_a_job_is_handed_back(servers, tmp_path):
    servers(cuda_has_started=True)
    assert run_in_fork(os.fspath(tmp_path / "job")) is None
    assert not (tmp_path / "job").exists()
