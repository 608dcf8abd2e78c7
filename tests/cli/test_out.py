"""No `--out` replaces a file that the same command did not write."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from winnow.cli import app

TABLES = str(Path(__file__).parents[2] / "results/reference/elite_replay")
ROW = {"prompt": "p", "completion": "c", "success": True}
RETAIN = ["retain", "step_2.jsonl", "--rule", "all", "--out"]
FIGURES = ["figures", TABLES, "--only", "pass_at_k", "--out", "."]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("step_2.jsonl").write_text(json.dumps(ROW))


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ([*RETAIN, "step_1.jsonl"], "step_1.jsonl"),
        ([*RETAIN, "trainer_state.json"], "trainer_state.json"),
        (["compare", TABLES, "--out", "measures.csv"], "measures.csv"),
        (["compare", TABLES, "--out", "config.yaml"], "config.yaml"),
        (["diagnose", "step_2.jsonl", "--out", "."], "diagnosis.json"),
        (["diagnose", "step_2.jsonl", "--out", "."], "report.html"),
        (FIGURES, "pass_at_k.csv"),
        (FIGURES, "pass_at_k.png"),
    ],
)
def test_another_file_is_kept(command, file):
    Path(file).write_text(json.dumps(ROW))
    error = CliRunner().invoke(app, command).exception
    assert f"{file} was not written by `winnow {command[0]}`" in str(error)
    assert Path(file).read_text() == json.dumps(ROW)


@pytest.mark.parametrize("file", ["summary.json", "curves.csv", "curves.vega.json"])
def test_another_file_among_earlier_metrics_is_kept(file):
    command = ["metrics", TABLES, "--out", "."]
    assert [CliRunner().invoke(app, command).exception for _ in "12"] == [None, None]
    Path(file).write_text(json.dumps(ROW))
    assert f"{file} was not written" in str(CliRunner().invoke(app, command).exception)


@pytest.mark.parametrize(
    "command", [[*RETAIN, "rows.jsonl"], ["compare", TABLES, "--out", "a.csv"], FIGURES]
)
def test_a_command_replaces_its_own_output(command):
    assert [CliRunner().invoke(app, command).exception for _ in "12"] == [None, None]
