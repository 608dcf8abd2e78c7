"""The manual's links and commands. Those that take long are parsed and checked, but not run."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
import typer.main
import yaml
from typer.testing import CliRunner

from winnow.cli import app
from winnow.config.layers import read_study
from winnow.config.load import ROOT
from winnow.study.lineages import LineageTree

PAGES = [*ROOT.glob("*.md"), ROOT / "config/README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def commands(program):
    found = set()
    for page in PAGES:
        for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.S):
            for name, value in re.findall(r'^(\w+)="(.*)"$', block, re.M):
                block = block.replace(f"${name}", value)
            found |= set(
                re.findall(rf"(?:^|[ /]){program} ([^#&\n]*)", re.sub("#.*", "", block), re.M)
            )
    return sorted(line.strip() for line in found)


@pytest.mark.parametrize("line", commands("winnow"))
def test_each_winnow_command_is_understood(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("results").symlink_to(ROOT / "results")
    Path("config").symlink_to(ROOT / "config")
    Path("experiment.toml").write_text("[orchestration]\nnum_generations=2\ntraining_window_size=1")
    command, words = typer.main.get_command(app), shlex.split(line)
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    given = command.make_context("winnow", words).params
    if "config" in given:
        study = read_study([*map(Path, given["config"] or ())], [*(given["assignments"] or ())])
        assert LineageTree(study.study).folders()
    elif "results/reference" in line and not line.startswith("retrain"):
        result = CliRunner().invoke(
            app, shlex.split(line) + ["--only=buffer"] * ("figures" in line)
        )
        assert result.exit_code == 0, result.output


def test_each_make_target_and_dvc_stage_exists():
    text = "".join(page.read_text() for page in PAGES)
    targets = set(re.findall(r"(?:^|`|&& )make ([a-z-]+)", text, re.M))
    assert {"study", "test"} <= targets
    assert targets <= set(re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.M))
    stages = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
    assert set(re.findall(r"\bfigure_\w+", text)) == set(stages) - {"embed", "tables", "metrics"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_reference_for_commands_is_current():
    script = runpy.run_path(ROOT / "scripts/command_reference.py")
    assert script["PAGE"].read_text() == script["reference"](), "run `make schema`"


def test_the_training_set_guide_prints_what_it_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("results").symlink_to(ROOT / "results")
    guide = (ROOT / "docs/guides/training-set.md").read_text()
    exec(re.search(r"```python\n(.*?)```", guide, re.S)[1], {})
    assert_prints_what_it_shows(guide, "retain")


def test_the_elite_replay_guide_prints_what_it_shows(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert_prints_what_it_shows((ROOT / "docs/guides/elite-replay.md").read_text(), "compare")


def test_the_own_task_guide_prints_what_it_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    guide = (ROOT / "docs/guides/own-task.md").read_text()
    tasks, replies = re.findall(r"```json\n(.*?)```", guide, re.S)
    Path("tasks.jsonl").write_text(tasks)
    Path("replies.jsonl").write_text(replies)
    assert_prints_what_it_shows(guide, "check")


def assert_prints_what_it_shows(page, command):
    line, shown = re.search(rf"\$ winnow ({command} .*?)\n(.*?)```", page, re.S).groups()
    assert CliRunner().invoke(app, shlex.split(line)).stdout.split() == shown.split()
