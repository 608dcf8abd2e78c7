"""The manual's links and commands. Those that take long are parsed and checked, but not run."""

import json
import re
import runpy
import shlex
from pathlib import Path

import pandas as pd
import pytest
import typer.main
import yaml
from typer.testing import CliRunner

from winnow.cli import app
from winnow.config.layers import read_study
from winnow.config.load import ROOT
from winnow.results.tables.io import Tables
from winnow.results.tables.summary import summary
from winnow.study.lineages import LineageTree

PAGES = [*ROOT.glob("*.md"), ROOT / "config/README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDES = ROOT / "docs/guides"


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


def case(line, *values):
    """Comparing two shipped lineages takes several seconds, so it is a slow test."""
    is_slow = "--against" in line and "results/reference" in line
    return pytest.param(line, *values, id=line, marks=[pytest.mark.slow] * is_slow)


def shown_on_shipped_studies():
    """The commands that the first pages show with their output, and that need no other input."""
    text = "".join(page.read_text() for page in [ROOT / "README.md", *sorted(GUIDES.glob("*.md"))])
    shown = re.findall(r"^\$ winnow ([^\n]*results/reference[^\n]*)\n(.*?)```", text, re.S | re.M)
    return [case(*pair) for pair in shown]


@pytest.mark.parametrize("line", [case(line) for line in commands("winnow")])
def test_each_winnow_command_is_understood(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("results").symlink_to(ROOT / "results")
    Path("config").symlink_to(ROOT / "config")
    Path("experiment.toml").write_text("[orchestration]\nnum_generations=2\ntraining_window_size=1")
    Path("mine.yaml").write_text(block((GUIDES / "elite-replay.md").read_text(), "yaml"))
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
    guide = (GUIDES / "training-set.md").read_text()
    exec(block(guide, "python"), {})
    assert_prints_what_it_shows(guide, "retain")


@pytest.mark.parametrize(("line", "shown"), shown_on_shipped_studies())
def test_a_command_on_a_shipped_study_prints_what_is_shown(line, shown, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")  # the width at which the pages' tables are wrapped
    monkeypatch.chdir(tmp_path)
    Path("results").symlink_to(ROOT / "results")
    assert_shows(shown, CliRunner().invoke(app, shlex.split(line)).stdout)


def test_the_diagnose_guide_reads_logs_of_the_shape_that_it_shows(tmp_path, monkeypatch):
    """In this scripted run, every attempt succeeds for two steps, and then none does."""
    monkeypatch.chdir(tmp_path)
    guide = (GUIDES / "diagnose.md").read_text()
    row = json.loads(block(guide, "json"))
    rows = [
        row | {"step": step, "task_id": f"t{task}", "success": step < 2}
        for step in range(4)
        for task in range(50)
    ]
    Path("path/to/run").mkdir(parents=True)
    Path("path/to/run/log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (line,) = re.findall(r"^winnow (.*--fail-on.*)", guide, re.M)
    result = CliRunner().invoke(app, shlex.split(line))
    assert (result.exit_code, "Verdict: collapse" in result.stdout) == (1, True)
    with pytest.raises(SystemExit):
        exec(block(guide, "python"), {})


def test_the_study_guide_shows_the_summary_of_the_default_study():
    """The default study is a part of a shipped one."""
    guide = (GUIDES / "run-the-study.md").read_text()
    study = read_study([ROOT / "config/config.yaml"], []).study
    folder = ROOT / "results/reference/retention/tables"
    table = pd.read_csv(folder / "generations.csv")
    is_default = table.seed.isin(study.seeds) & table.lineage.isin(study.lineages)
    table = table[is_default & (table.generation <= study.generations)]
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    assert block(guide, "text") in summary(rows, "", Tables(folder))


def test_the_fork_in_the_study_guide_adds_only_its_own_generations(tmp_path):
    default, edited = ROOT / "config/config.yaml", tmp_path / "config.yaml"
    fork = block((GUIDES / "run-the-study.md").read_text(), "yaml")
    edited.write_text(default.read_text().replace("\n\nmodel:", f"\n{fork}\nmodel:"))
    before, after = (
        {it.folder for it in LineageTree(read_study([config], []).study).folders()}
        for config in (default, edited)
    )
    assert before < after
    assert len(after - before) == len(range(7, 11))


def test_the_guides_and_concepts_can_be_read_in_one_sitting():
    pages = [ROOT / "docs/concepts.md", *GUIDES.glob("*.md")]
    assert sum(len(page.read_text().split()) for page in pages) < 8000


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {index.parent / link for link in re.findall(r"\]\((.*?)\)", index.read_text())}
    assert set(index.parent.rglob("*.md")) - listed == {index}


def test_the_own_task_guide_prints_what_it_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    guide = (GUIDES / "own-task.md").read_text()
    tasks, replies = re.findall(r"```json\n(.*?)```", guide, re.S)
    Path("tasks.jsonl").write_text(tasks)
    Path("replies.jsonl").write_text(replies)
    assert_prints_what_it_shows(guide, "check")


def assert_prints_what_it_shows(page, command):
    line, shown = re.search(rf"\$ winnow ({command} .*?)\n(.*?)```", page, re.S).groups()
    assert_shows(shown, CliRunner().invoke(app, shlex.split(line)).stdout)


def assert_shows(shown, printed):
    """Compare word by word. A line of three dots stands for any lines that are left out."""
    parts = (" ".join(part.split()) for part in re.split(r"^\.\.\.$", shown, flags=re.M))
    assert re.fullmatch(".*".join(map(re.escape, parts)), " ".join(printed.split())), printed


def block(page, language):
    return re.search(f"```{language}\n(.*?)```", page, re.S)[1]
