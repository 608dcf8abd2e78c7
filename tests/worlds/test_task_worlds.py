import json

import pytest

from winnow.config.settings import SandboxSettings, WorldSettings
from winnow.errors import WinnowError
from winnow.rollout.execute import play
from winnow.worlds import TaskWorld
from winnow.worlds.registry import build_world

SUMS = [{"prompt": f"{n} + 1", "number": n + 1, "type": "ab"[n % 2]} for n in range(20)]
ADD = ["assert add(1, 2) == 3", "assert add(0, 0) == 0"]
ADDS = "def add(a, b): return a + b"
UNITTEST = """import unittest
class T(unittest.TestCase):
    def test(self): self.assertEqual(add(1, 2), 3)
if __name__ == "__main__": unittest.main()"""


@pytest.fixture
def from_file(tmp_path):
    def build(tasks, hosts=4):
        text = tasks if isinstance(tasks, bytes) else "\n".join(map(json.dumps, tasks)).encode()
        (tmp_path / "t.jsonl").write_bytes(text)
        settings = WorldSettings(
            kind="tasks", hosts=hosts, options={"file": str(tmp_path / "t.jsonl")}
        )
        return build_world(settings, SandboxSettings(seconds=10))

    return build


@pytest.mark.parametrize(
    ("check", "right", "wrong"),
    [
        ({"answer": "New York"}, [" new  york. "], ["York", "not New York", ""]),
        ({"answer": ["a", "b"], "prefill": "It is `", "stop": "`"}, ["It is `B`."], ["It is `c`"]),
        ({"number": 1234.5}, ["2 of them: 1,234.50.", "2469/2"], ["1234.5 or 2", "-1234.5", "no"]),
        ({"number": 5}, ["12-5", "5.0", "x = 5."], ["-5", "0.5", ".5", "15"]),
        ({"number": 7006652}, ["$7,006,652"], ["7006657", "-$7006652"]),
        ({"number": 0.5}, [r"\boxed{\frac{1}{2}}"], [r"\frac{1}{0.5}x \frac{1}{4}"]),
        ({"tests": f"def test_add(): {ADD[0]}"}, [ADDS], ["", "add = max"]),
        (
            {"tests": "def check(f): assert f(1, 2) == 3", "entry_point": "add"},
            [ADDS],
            ["add = max"],
        ),
        ({"tests": UNITTEST}, [ADDS], ["add = max"]),
        ({"tests": "assert pow(2, 3) == 8"}, [], ["def pow(a, b): return 0"]),
        ({"number": "0", "tolerance": 0.1}, ["-.05"], ["0.2", "1e999"]),
        (
            {"tests": ADD},
            ["Sure:\n```python\ndef add(a, b):\n    return a + b\n```", "add = lambda a, b: a + b"],
            ["def add(a, b): return 3", "Here it is", ""],
        ),
    ],
)
def test_each_kind_of_check(from_file, check, right, wrong):
    world = from_file([{"prompt": prompt, **check} for prompt in "pq"])
    results = [play(world, world.initial_states(0)[0], [reply]) for reply in right + wrong]
    assert [r.outcome.success for r in results] == [True] * len(right) + [False] * len(wrong)
    assert not any(result.error for result in results)


def test_rounds_pass_over_every_task_and_never_meet_a_held_out_one(from_file):
    world = from_file(SUMS + SUMS[:6])
    states, met = world.initial_states(0), []
    for seed in range(7):
        met += [state["task"]["prompt"] for state in states]
        states = [world.advance(state, seed, 1, False) for state in states]
    held_out = {state["task"]["prompt"] for state in world.evaluation_states(0, 99)}
    assert (len(held_out), len(set(met)), held_out & set(met)) == (4, 16, set())
    assert [world.task(state).task_type for state in world.evaluation_states(0, 1)] == ["a", "b"]


def test_a_users_own_split_is_kept(from_file):
    world = from_file([SUMS[0] | {"split": "evaluation"}, *SUMS[1:]])
    assert [state["task"]["prompt"] for state in world.evaluation_states(0, 9)] == ["0 + 1"]


def test_a_file_reads_as_people_save_it(from_file):
    clean = from_file(SUMS).initial_states(0)
    saved = "\r\n\r\n".join(map(json.dumps, SUMS)).encode("utf-8-sig")
    assert from_file(saved).initial_states(0) == clean


def test_a_file_in_utf_16_is_refused_with_its_cure(from_file):
    with pytest.raises(WinnowError, match=r"t\.jsonl.*UTF-8"):
        from_file("\n".join(map(json.dumps, SUMS)).encode("utf-16")).initial_states(0)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"question": "q", "number": 1}', "needs a `prompt`"),
        ("[1]", "needs a `prompt`"),
        ('{"prompt": "q"}', "exactly one of"),
        ('{"prompt": "q", "number": "many"}', "write `number`"),
        ('{"prompt": "q", "tests": ""}', "not empty"),
        ('{"prompt": "q", "tests": "assert ("}', "not Python"),
        ('{"prompt": "q", "number": 1, "split": "test"}', "train or evaluation"),
        ('{"prompt": "q", "number": 1, "id": 7}', "has the `id`"),
        ('{"prompt": "q", "num', "cut short"),
    ],
)
def test_a_bad_task_names_its_line(from_file, line, message):
    with pytest.raises(WinnowError, match=rf"t\.jsonl, line 2.*{message}"):
        from_file(f"{json.dumps(SUMS[0] | {'id': 7})}\n{line}".encode()).initial_states(0)


def test_a_check_that_crashes_is_no_failure_of_the_model():
    class Crashing(TaskWorld):
        def tasks(self):
            return SUMS

        def check(self, task, reply):
            return int(reply) == task["number"]

    world = Crashing(WorldSettings(), None)
    assert play(world, world.initial_states(0)[0], ["five"]).error
    world.check = lambda task, reply: (False, "wrong")
    with pytest.raises(WinnowError, match="Return True, False"):
        play(world, world.initial_states(0)[0], ["5"])


@pytest.mark.parametrize(
    ("parent", "lacks"), [("TaskWorld", "check"), ("World", "families"), ("object", "families")]
)
def test_a_class_that_is_no_world_is_explained(tmp_path, monkeypatch, parent, lacks):
    source = f"from winnow.worlds import *\nclass W({parent}):\n    def tasks(self): ...\n"
    (tmp_path / f"lacking_{parent}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(WinnowError, match=f"lacks .*{lacks}"):
        build_world(WorldSettings(kind=f"lacking_{parent}.W"), SandboxSettings())
