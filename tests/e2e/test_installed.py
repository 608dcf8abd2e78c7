"""The wheel, installed outside any checkout, as a user with a task of their own meets it."""

import re
import subprocess
import sys

import pandas as pd
import pytest
from checkout import Checkout

from winnow.cli import require_extra
from winnow.config.load import ROOT
from winnow.errors import WinnowError
from winnow.records import TrainingRow, read_records

pytestmark = pytest.mark.study


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, ROOT], check=True)
    return site


@pytest.fixture
def winnow(installed, tmp_path):
    def command(*arguments, exits=0):
        program = installed / "bin" / "winnow"
        return Checkout(tmp_path).run(program, *arguments, exits=exits, PYTHONPATH=str(installed))

    command("init", ".")
    return command


def test_init_overwrites_nothing_and_doctor_finds_what_is_wrong(winnow, tmp_path):
    assert "is not overwritten" in winnow("init", ".", exits=2)
    with (tmp_path / "tasks.jsonl").open("a") as tasks:
        tasks.write('{"prompt": "no check"}\n')
    report = winnow(
        "doctor",
        "--set",
        "server.kind=other",
        "--set",
        "server.command=[absent, '{model}{port}']",
        exits=1,
    )
    found = dict(reversed(line.split()[:2]) for line in report.splitlines() if line[:1].strip())
    assert {name for name, word in found.items() if word == "FAILED"} == {"world", "server"}
    assert {"sandbox", "model", "embedder", "device", "disk", "data"} <= found.keys()
    assert "tasks.jsonl, line 101" in report


def test_a_command_whose_extra_is_missing_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "snakemake", None)
    require_extra("diagnose")
    require_extra("figures")
    with pytest.raises(WinnowError, match=r"`winnow run` needs snakemake.*'\.\[study\]'"):
        require_extra("run")


def test_set_up_succeeds_with_no_sandbox_and_a_study_does_not(tmp_path):
    check = [sys.executable, "-m", "winnow.sandbox"]
    assert "still work" in Checkout(tmp_path).run(*check, "--optional", PATH="")
    assert "apt-get install bubblewrap" in Checkout(tmp_path).run(*check, PATH="", exits=1)


@pytest.mark.slow
def test_the_world_in_the_docs_runs(winnow, installed, tmp_path):
    manual = (ROOT / "docs/guides/own-task.md").read_text().partition("## A class of your own")[2]
    source, config = (
        re.search(f"```{kind}\n(.*?)```", manual, re.S)[1] for kind in ("python", "yaml")
    )
    assert len(source.splitlines()) < 40
    (tmp_path / "letters.py").write_text(source)
    (tmp_path / "letters.yaml").write_text(config)
    export = "results/letters/runs/seed_0/recent/generation_01/exports/sft/rows.jsonl"
    winnow(
        "run", "--config", "config.yaml", "--config", "letters.yaml", "--set=world.hosts=6", export
    )
    rows = read_records(tmp_path / export, TrainingRow)
    assert {row.task_type for row in rows} & {"starts", "ends"}
    (link,) = tmp_path.glob(".snakemake/package/*/winnow")
    assert link.resolve() == installed / "winnow"


@pytest.mark.slow
def test_the_study_that_init_writes_runs_to_its_tables(winnow, tmp_path):
    winnow("run", "--set=generations=2")
    table = pd.read_csv(tmp_path / "results/study/tables/generations.csv")
    assert list(table.episodes) == [256, 128]
    assert table.training_rows[1] >= table.successes[0] > 0
    assert table.freed_bytes_mean.isna().all()
