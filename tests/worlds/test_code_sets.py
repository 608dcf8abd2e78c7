"""`winnow.check` on MBPP and HumanEval, against plain Python in the same sandbox."""

import io
import json
import tokenize
from random import Random

import pytest

import winnow
from winnow.sandbox.python_tests import ProgramFailed, outputs_of
from winnow.util import datasets

LIMITS = {"seconds": 5, "memory_mb": 1024}
SWAPS = "+ -, * +, // *, % //, < <=, > >=, == !=, += -=, and or, True False, min max, 0 1, 1 2, 2 3"
OTHER_TOKEN = dict(map(str.split, SWAPS.split(",")))
OTHER_TOKEN = {new: old for old, new in OTHER_TOKEN.items()} | OTHER_TOKEN


@pytest.fixture
def problems(public_data, monkeypatch):
    """Each problem's task and reference solution. MBPP's have no `entry_point`, as published."""
    monkeypatch.setenv("WINNOW_DATA", str(public_data("humaneval").parent))
    found = []
    for row in json.loads((public_data("mbpp") / "sanitized-mbpp.json").read_bytes()):
        task = {"id": row["task_id"], "tests": row["test_imports"] + row["test_list"]}
        found.append((task, row["code"]))
    for it in datasets.humaneval():
        task = {"id": it.task_id, "tests": [it.test], "entry_point": it.entry_point}
        found.append((task, it.prompt + it.canonical_solution))
    return found


def mutated(code, rng):
    """Replace one operator, constant or keyword. Return None if the code has none to replace."""
    tokens = tokenize.generate_tokens(io.StringIO(code).readline)
    if not (candidates := [token for token in tokens if token.string in OTHER_TOKEN]):
        return None
    token, lines = rng.choice(candidates), code.split("\n")
    (row, start), (_, end) = token.start, token.end
    lines[row - 1] = lines[row - 1][:start] + OTHER_TOKEN[token.string] + lines[row - 1][end:]
    return "\n".join(lines)


def passes_in_plain_python(sandbox, task, code):
    call = [f"check({task['entry_point']})"] if "entry_point" in task else []
    try:
        return bool(list(outputs_of(sandbox, "\n".join([code, *task["tests"], *call]), [""], 0)))
    except ProgramFailed:
        return False


@pytest.mark.parametrize("every", [100, pytest.param(1, marks=pytest.mark.slow)])
def test_reference_solutions_pass(problems, every):
    reasons = {
        task["id"]: winnow.check(task, f"```python\n{code}\n```").reason
        for task, code in problems[::every]
    }
    assert len(problems) == 427 + 164
    assert {name: reason for name, reason in reasons.items() if reason} == {}


@pytest.mark.parametrize("count", [4, pytest.param(300, marks=pytest.mark.slow)])
def test_one_token_mutations_are_judged_as_in_plain_python(problems, limited, count):
    rng = Random(0)
    changed = ((task, mutated(code, rng)) for task, code in rng.sample(problems, len(problems)))
    mutants = [(task, code) for task, code in changed if code][:count]
    plain = {
        task["id"]: passes_in_plain_python(limited(**LIMITS), task, code) for task, code in mutants
    }
    judged = {
        task["id"]: winnow.check(task, f"```python\n{code}\n```", sandbox=LIMITS).success
        for task, code in mutants
    }
    print(f"{sum(plain.values())} of {len(plain)} mutations pass in plain Python")
    assert (len(judged), judged) == (count, plain)
    assert not all(plain.values())
