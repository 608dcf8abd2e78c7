"""Cores that others use too, and a home folder that cannot be written."""

import errno
import os
import subprocess
import sys

import pytest
from checkout import Checkout
from released import unpack

from winnow.config.load import ROOT
from winnow.errors import MOVE_CACHES, WinnowError, explain
from winnow.util import hub
from winnow.util.threads import share_cores


@pytest.mark.parametrize(("own", "policy"), [({}, "passive"), ({"OMP_WAIT_POLICY": "a"}, "a")])
def test_idle_threads_sleep_unless_the_user_says_otherwise(monkeypatch, own, policy):
    monkeypatch.setattr(os, "environ", dict(own))
    share_cores()
    assert os.environ["OMP_WAIT_POLICY"] == policy


@pytest.mark.slow
def test_the_policy_reaches_a_job_of_plain_snakemake(tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    rule = "rule own:\n    shell: 'echo policy=$OMP_WAIT_POLICY'"
    (unpack("finished", tmp_path) / "Snakefile").write_text(f"include: '{ROOT}/Snakefile'\n{rule}")
    command = "snakemake own --cores 1 --configfile config.yaml".split()
    assert "policy=passive" in Checkout(tmp_path).run(*command)


@pytest.mark.slow
def test_no_timer_wakes_the_scheduler_while_jobs_wait(tmp_path):
    rules = (
        "import threading\nthreading.Timer = None\n"
        "rule one:\n    output: touch('done_{n}')\n"
        "rule own:\n    input: expand('done_{n}', n=range(3))\n"
    )
    (unpack("finished", tmp_path) / "Snakefile").write_text(f"include: '{ROOT}/Snakefile'\n{rules}")
    command = "snakemake own --cores 1 --configfile config.yaml".split()
    Checkout(tmp_path).run(*command)
    assert len(list(tmp_path.glob("done_*"))) == 3


def test_a_home_folder_that_cannot_be_written_gets_a_message(tmp_path, monkeypatch):
    (home := tmp_path / "home").touch()  # a file, since permissions do not hold root back
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    command = [sys.executable, "-c", "from winnow.cli import main; main()", "run", "--config=smoke"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 2
    assert result.stderr.startswith(f"error: {home}") and MOVE_CACHES in result.stderr


def test_a_download_that_cannot_be_stored_blames_the_folder_and_not_the_model(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", "/home/me/.cache")
    refused = PermissionError(errno.EACCES, "Permission denied", "/home/me/.cache/huggingface")
    with pytest.raises(WinnowError, match="XDG_CACHE_HOME"), hub.explained("a/b", "", ""):
        raise refused
    assert MOVE_CACHES not in explain(PermissionError(errno.EACCES, "denied", "/data/tasks.jsonl"))
