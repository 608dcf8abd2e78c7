"""What `winnow run` and `winnow fetch` hand to Snakemake, which a stand-in replaces."""

import errno
import os
import subprocess

import pytest
from typer.testing import CliRunner

from winnow import __version__
from winnow.cli import app, study
from winnow.config.load import ROOT
from winnow.errors import FULL_DISK, WinnowError, explain
from winnow.study.reruns.plan import Plan
from winnow.study.watch import run


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("options", "cores"),
    [("", "all"), ("--slurm", None), ("--profile mine", None), ("--profile=mine --cores 3", "3")],
)
def test_a_cluster_is_not_held_to_the_cores_of_the_machine_that_submits(
    monkeypatch, options, cores
):
    command = []
    monkeypatch.setattr(run, "run_and_watch", lambda words, tracker: command.extend(words) or 0)
    CliRunner().invoke(app, f"run --config smoke {options}", catch_exceptions=False)
    assert (command[command.index("--cores") + 1] if "--cores" in command else None) == cores


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--config smoke", "needs no network now"),
        ("--config smoke --set sandbox.kind=docker", "image is not fetched"),
        ("--config elite_replay --set benchmarks.spider={}", "is yours to download"),
    ],
)
def test_fetch_says_what_it_leaves_to_the_user(monkeypatch, tmp_path, options, words):
    monkeypatch.setenv("WINNOW_DATA", str(tmp_path))
    monkeypatch.setattr(subprocess, "call", lambda command: 0)
    monkeypatch.setattr(study, "plan_of", lambda _: Plan(results="results"))
    result = CliRunner().invoke(app, f"fetch {options}")
    assert words in (str(result.exception) if result.exception else result.output)
    assert ("needs no network" in result.output) == ("no network" in words)


def test_a_full_disk_is_recognised_also_behind_another_error():
    full, wrapped = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), RuntimeError("cannot save")
    wrapped.__context__ = full
    assert explain(full) == explain(wrapped) == FULL_DISK
    assert explain(WinnowError("something else")) == "something else"


def test_the_version_is_printed_and_has_its_entry_in_the_changelog():
    assert CliRunner().invoke(app, "--version").output == f"winnow {__version__}\n"
    assert f"## {__version__}\n" in (ROOT / "CHANGELOG.md").read_text()


@pytest.mark.parametrize(
    ("options", "words"),
    [("--config smoke", "nothing is undone"), (".", "is no folder of replaced work")],
)
def test_undo_with_nothing_to_put_back_says_so(options, words):
    assert words in str(CliRunner().invoke(app, f"undo {options}").exception)
