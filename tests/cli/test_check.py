"""`winnow check`, and the doctor's check of a study's solutions."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from winnow.cli import app
from winnow.config.settings import Study
from winnow.errors import WinnowError
from winnow.worlds.registry import build_world

TASKS = [
    {"id": 1, "prompt": "1 + 1?", "number": 2, "solutions": ["2", "<think>3</think>2"]},
    {"id": 2, "prompt": "2 + 2?", "number": 5, "solutions": ["4"], "split": "evaluation"},
]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("tasks.jsonl", TASKS)


def write(name, rows):
    Path(name).write_text("\r\n".join(map(json.dumps, rows)), encoding="utf-8-sig")


def check(*arguments):
    return CliRunner().invoke(app, ["check", "tasks.jsonl", *arguments], catch_exceptions=False)


def test_each_reply_gets_an_outcome_and_out_replaces_only_its_own_file():
    write("replies.jsonl", [{"task": "2", "reply": "5"}, {"task": 1, "reply": "3"}])
    for _ in range(2):
        result = check("replies.jsonl", "--out", "out.jsonl")
    assert (result.exit_code, result.output.splitlines()[-1]) == (0, "1 of 2 replies pass.")
    written = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert [(row["task"], row["reason"]) for row in written] == [(2, None), (1, "its answer is 3")]
    with pytest.raises(WinnowError, match="was not written by `winnow check`"):
        check("replies.jsonl", "--out", "replies.jsonl")


def test_with_no_replies_the_solutions_are_judged():
    result = check()
    assert result.exit_code == 1
    assert "line 2, solution 1: its answer is 4 (it should pass)" in result.output


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"task": 3, "reply": "2"}, "no task has the `id` 3"),
        ({"reply": "2"}, "no `task`"),
        ({"task": 1, "reply": 2}, "needs a `reply`"),
        ({"task": 1, "Reply": "2"}, "looks like `reply`"),
        ({"task": 1, "reply": "2", "should_pass": "FALSE"}, "true or false"),
    ],
)
def test_a_bad_reply_names_its_line(row, message):
    write("replies.jsonl", [row])
    with pytest.raises(WinnowError, match=f"replies.jsonl, line 1.*{message}"):
        check("replies.jsonl")


def test_the_doctor_names_a_task_whose_solution_fails():
    from winnow.study.doctor import CHECKS, checked_solutions

    world = {"kind": "tasks", "options": {"file": "tasks.jsonl"}}
    study = Study(name="a", lineages={"a": {"retention": "all"}}, world=world)
    with pytest.raises(WinnowError, match=r"1 of 3 solutions fail.*\n2: "):
        CHECKS["world"](study)
    write("tasks.jsonl", [TASKS[0], TASKS[1] | {"number": 4}])
    assert checked_solutions(study, build_world(study.world, study.sandbox)) == 3
