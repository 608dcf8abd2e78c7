"""`winnow.check`: numbers, text, thoughts, programs and task files."""

import json
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import winnow
from winnow.config.settings import SandboxSettings, WarmStartSettings, WorldSettings
from winnow.errors import WinnowError
from winnow.rollout.execute import play
from winnow.util.thoughts import after_thoughts, has_stopped
from winnow.worlds import TaskWorld
from winnow.worlds.checks.final_number import final_number
from winnow.worlds.checks.programs import program_in
from winnow.worlds.registry import build_world
from winnow.worlds.sql.world import query_in

CASES = Path(__file__).parent / "cases"


def rows(file):
    return [json.loads(line) for line in file.read_text("utf-8").splitlines()]


def world_of(file):
    return build_world(WorldSettings(kind="tasks", options={"file": str(file)}), SandboxSettings())


@pytest.mark.parametrize(
    ("case", "row"),
    [
        pytest.param(file.parent, row, id=f"{file.parent.name}: {row['name']}")
        for file in sorted(CASES.glob("*/replies.jsonl"))
        for row in rows(file)
    ],
)
def test_each_reported_reply_is_judged_rightly(case, row):
    if row.get("world") == "math":
        world = build_world(WorldSettings(kind="math"), SandboxSettings(seconds=20))
        assert world.check({"answer": row["gold"]}, row["reply"]) == row["should_pass"]
    else:
        (task,) = (task for task in rows(case / "tasks.jsonl") if task["id"] == row["task"])
        assert winnow.check(task, row["reply"]).success == row["should_pass"]


def test_the_reported_task_files_are_not_misread():
    comma, accent, apostrophe = (CASES / "task-misreads/tasks.jsonl").read_text().splitlines()
    with pytest.raises(WinnowError, match="write `number`"):
        winnow.check(comma, "375")
    assert winnow.check(accent, "Bogot\xe1").success
    assert winnow.check(apostrophe, "C\xf4te d'Ivoire").success
    with pytest.raises(WinnowError, match="line 1: the key 'Split' looks like `split`"):
        world_of(CASES / "task-misreads/split.jsonl").initial_states(0)


NUMBERS = {
    "18": [
        r"\boxed{18} dollars in 7 days",
        r"\boxed{17}, no: \boxed{\text{18}}. Put it in \boxed{}",
        r"\boxed{x = 18 \text{ dollars in 7 days}}",
        r"\boxed{\mathbf{18}\,\mathrm{m\,s^{-1}}}",
        r"\boxed{18^\circ}",
        r"\boxed{18\%}",
        "#### 18\nThat took 3 steps.",
        "#### 1. Add\nIt is 18.",
        "The final answer is: $18$, after 7 days.",
        "**Answer:** 18 eggs in 2 boxes",
        "Answer: 16 - 7 = 9, and 9 * 2 = 18",
        "Answer:\n1. Add 9 and 9.\n2. That is 18.",
        "<answer>18</answer> in 7 days",
        "She earns **$18** in 7 days.",
        "18 m\xb2 of CO2",
        "18 kg of H_2O at x_{1}",
        "\u0661\u0668",
        "\u0967\u096e",
        "\uff11\uff18",
        "答案是十八,共2步",
        "from 12-18",
        "1, 2,3,18",
        "18.00 \u20ac",
        "Rs.18",
        "### Final Answer\n18\n\nChecked in 2 ways.",
        "**Answer**\n\n18 dollars in 7 days",
        "Answer \u2013 18, from 9 eggs",
        "The answer is 18 to 2 significant figures",
        r"$\boxed 18$ in 7 days",
        '{"answer": 18, "confidence": 0.9}',
        "<|begin_of_box|>18<|end_of_box|> in 7 days",
        "The answer is eighteen. It took 2 steps.",
        "It is 18, and not 20.",
        r"\boxed{18} or \boxed{18.0}",
        "The answer is therefore 18, after 3 steps.",
        "The final result should be 18, since 9 * 2.",
        "9 * 2 = 18\n**Answer:** She has 18 eggs.\nChecked in 3 ways.",
        "Answer: She has 9 boxes.\nSo she has 9 * 2 = 18 eggs.",
        "The answer is 18, 9 for each of the 2.",
        "<final_answer>18</final_answer> in 7 days",
        "\x08oxed{18} in 7 days",
        "NZ$18",
        "CHF18",
        "18 cm<sup>2</sup>",
        r"\boxed{18\,\frac{\text{km}}{\text{h}}}",
        r"\boxed{18\,\text{N}\cdot\text{m}}",
    ],
    "-1234.5": [
        "\u2212\u20ac1,234.50",
        "$-1 234.5",
        "-1.234,5",
        "-1\u202f234,5",
        "negative 1'234.5",
        "x = - 1234.5",
        "-\u0661\u066c\u0662\u0663\u0664\u066b\u0665",
        r"-\dfrac{2{,}469}{2}",
        r"\frac{-2469}{2}",
        r"\(-1.2345\cdot10^{3}\)",
        "-1.2345\xd710\xb3",
        "-12345e-1",
    ],
    "5/2": ["2\xbd", "2 1/2", r"\tfrac52", "2,5", "2{,}5", "5 / 2", r"25 \times 10^{-1}"],
    "1/2": [r"{1 \over 2}", "二分之一", "5*10**-1", r"\boxed{\frac12 \text{ or } 0.5}"],
    "-7": ["-**7**", r"\boxed{\textminus 7}", r"It is $-\,\$7$", "マイナス7", "negative seven"],
    "7/2": ["三点五", "3 and 1/2"],
    "15000": ["一万五", "1만 5천", "15k", r"\boxed{15,\,000}", r"\boxed{15 {,} 000}"],
    "1/3": [r"0.\overline{3}", "\u2153"],
    "1200000": ["1.2 million", r"\boxed{1.2 \text{ million}}", "120万", "12,00,000", "一百二十万"],
    "1024": [r"\boxed{2^{10}}", "2**10", "$1.024K", "One thousand and twenty-four"],
    None: [
        r"\boxed{\sqrt{2}}",
        r"\boxed{2\pi} or 6",
        r"\boxed{3, 4}",
        r"\boxed{3 \text{ or } 4}",
        r"\boxed{x > 4}",
        r"\boxed{(2,4)}",
        r"\boxed{[1,250]}",
        r"\boxed{2k}",
        r"\boxed{52_8}",
        r"\boxed{x + y = 4}",
        r"\boxed{x = 3, y = 4}",
        r"\boxed{x + 4}",
        r"\boxed{\text{none}} of the 4",
        r"\frac{\pi}{2}",
        "The answer is 5 or 6.",
        "The answer is 17-18.",
        "The answer is between 17 and 18.",
        "The answer is not 18.",
        r"The answer is 18\sqrt{2}",
        "The answer is one of those.",
        r"\boxed{17} or \boxed{18}",
        r"\boxed{\text{less than } 18}",
        r"\boxed{18 \text{ or more}}",
        "\xb118",
        "The answer is 17, 18 or 19.",
        "The answer is 17 and 18",
        r"\boxed{(-2)^2}",
        r"\boxed{2\theta}",
        r"\boxed{2ab}",
        "1/0",
        "9^{9^9}",
        "1e999999999",
    ],
}


@pytest.mark.parametrize(("value", "reply"), [(v, r) for v, all in NUMBERS.items() for r in all])
def test_numbers_are_read_as_models_write_them(value, reply):
    assert final_number(reply) == (value and Fraction(value))


@pytest.mark.parametrize(
    ("number", "right", "wrong"),
    [
        (2**53 + 1, "9,007,199,254,740,993", "9007199254740992"),
        ("1" + "0" * 5000, "10^{5000}", "9" * 5000),
        (1e30, "10^30", str(int(1e30))),
        (1234567.5, "1234567.50", "1234567.6"),
        (1e-9, "0.000000001", "0"),
        (0.1 + 0.2, "0.3", "0.31"),
        ("1/3", "0.333333", "0.333"),
        (r"\$1{,}250", "1250", "1.25"),
    ],
    ids=lambda it: str(it)[:20],
)
def test_numbers_are_exact_at_any_size(number, right, wrong):
    assert [winnow.check({"number": number}, it).success for it in (right, wrong)] == [True, False]


PIECES = (
    r"\boxed{ } { \frac \sqrt 1 0 , . - / ^ e 万 十 两 **  #### answer: <think> </think> ``` ` '"
)


@given(st.lists(st.sampled_from([*PIECES.split(" "), *" \n\0xé\xbd\xb2\u0661$"])).map("".join))
def test_any_reply_can_be_judged(reply):
    assert isinstance(winnow.check({"number": 1}, reply).success, bool)
    assert after_thoughts(after_thoughts(reply)) == after_thoughts(reply)


@pytest.mark.parametrize(
    ("answer", "right", "wrong"),
    [
        ("Straße", "STRASSE", "Strase"),
        ("東京 1", "東京\u3000\uff11。", "東京"),
        ("2³", "2³.", "23"),
        (".", ".", ""),
        ("Lima", "<think>Hm</think>\n<answer>\u202aLima\u202c</answer>", "<answer>Lim</answer>"),
    ],
)
def test_text_is_compared_in_normal_form(answer, right, wrong):
    assert [winnow.check({"answer": answer}, it).success for it in (right, wrong)] == [True, False]


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("<think>It is 12", ""),
        ("<think>a</think>12<think>or 13", ""),
        ("That's 9, isn't it?</think> 12", "12"),
        ("```python\nx = 1\n</think>\n\n```python\ny = 2\n```", "```python\ny = 2\n```"),
        ("<think>I end with `</think>` now</think>`ls`", "`ls`"),
        ("Run `<think>rm a</think>ls`", "Run `ls`"),
        ("<|channel>thought\n9<channel|>12", "12"),
        ("[THINK]9[/THINK]12", "12"),
        ("<|channel|>analysis<|message|>9<|end|><|channel|>final<|message|>12", "12"),
        ("<|channel|>analysis<|message|>9<|channel|>final<|message|>12<|return|>", "12"),
        ("analysisIt is 9.assistantfinal12", "12"),
        ("9<|end_of_thought|>\n<|begin_of_solution|>\n12<|end_of_solution|>", "12"),
        ("Run `echo '<think>' > a`", None),
        ("def f(s):\n    return s.split('</think>')[-1]", None),
        ("```python\nTAG = r'<think>.*</think>'  # <think>\n```", None),
    ],
)
def test_only_what_follows_the_thoughts_is_the_answer(reply, answer):
    assert after_thoughts(reply) == (reply if answer is None else answer)


@pytest.mark.parametrize(
    ("opening", "sampled", "stop"),
    [
        ("", "<think>\nHm.\n</think>\n\n12\n", "\n"),
        ("<think>", "Hm.</think>12.", "."),
        ("Run `", "<think>`rm a`?</think>ls`", "`"),
        ("Run `", "echo '<think>'`", "`"),
        ("", "<think>Hm</think>", "</think>"),
    ],
)
def test_a_stop_does_not_count_within_thoughts(opening, sampled, stop):
    stopped = [has_stopped(opening, sampled[:n], stop) for n in range(len(sampled) + 1)]
    assert stopped.index(True) == len(sampled)


def test_what_is_judged_ends_before_the_stop():
    assert winnow.check({"number": 18, "stop": "\nQ"}, "18\nQ2").success


def test_a_command_that_was_only_thought_of_is_not_run(world):
    state = world.initial_states(0)[0]
    replies = ["<think>`echo draft`</think>Run `echo final`", "<think>Run `echo draft`"]
    assert [action.input for action in play(world, state, replies).actions] == ["echo final"]


def test_a_users_own_check_is_given_the_answer_alone():
    class Own(TaskWorld):
        def tasks(self):
            return [{"prompt": "a"}, {"prompt": "b"}]

        def check(self, task, reply):
            return "yes" in reply

    world, replies = Own(WorldSettings(), None), ("<think>yes</think>no", "no</think>yes")
    played = [play(world, world.initial_states(0)[0], [reply]) for reply in replies]
    assert [it.outcome.success for it in played] == [False, True]


@pytest.mark.parametrize(
    "reply",
    [
        "<think>```sql\nSELECT 0\n```</think>\n```sql\nSELECT '```'\n```",
        "Within ``` marks: ```sql SELECT '```'```\nDone.",
        "```text\nn\n```\n```sqlite\nSELECT '```'```",
    ],
)
def test_the_query_is_found_after_thoughts_and_other_blocks(reply):
    assert query_in(reply) == "SELECT '```'"


@pytest.mark.parametrize(
    "reply",
    [
        "```python\nprint(f())\n```\nwhere\n```python\n{}\n```",
        "```\npip install nothing\n```\n```\n{}\n```",
        "1. Write:\n   ```Python title=a.py\n   {}\n   ```",
        "~~~py\n{}\n~~~",
        "Here: ```python\n{}",
        "<answer>\n{}\n</answer>",
        "{}\n```\nThat is all.",
    ],
)
def test_the_block_that_defines_the_function_is_the_program(reply):
    assert program_in(reply.format("def f(): ..."), ["f"]).strip() == "def f(): ..."


def test_a_program_is_joined_by_the_blocks_that_it_needs():
    blocks = ["import math", "def f(): return g()", "print(f())", "def g(): return math.pi"]
    reply = "".join(f"Then:\n```python\n{block}\n```\n" for block in blocks)
    assert program_in(reply, ["f"]).strip().split("\n\n") == [*blocks[:2], blocks[3]]


ADDING = [{"input": "1 2\n", "output": "3\n"}, {"input": "2 2\n", "output": "4"}]
READS = "a, b = map(int, input().split())\n"


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (
            f"{READS}if __name__ == '__main__':\n    print(a + b, end=' \\r\\n\\n')\n    exit()",
            None,
        ),
        (f"{READS}print(3)", r"it printed '3\n' and not '4', in test 2"),
        (f"{READS}print(a + b)\n1 / 0", "ZeroDivisionError: division by zero, in test 1"),
    ],
)
def test_a_program_is_judged_by_what_it_prints(code, reason):
    assert winnow.check({"tests": ADDING}, f"```python\n{code}\n```").reason == reason


def test_a_sketch_before_the_whole_program_is_not_run():
    reply = f"It ends:\n```python\nprint(a + b)\n```\nIn full:\n```python\n{READS}print(a + b)\n```"
    assert winnow.check({"tests": ADDING}, reply).success


def test_outputs_may_be_long_and_within_a_tolerance():
    tests = {"inputs": [""], "outputs": ["0.333 " * 5000]}
    passed = [
        winnow.check({"tests": tests, "tolerance": margin}, "print(*[1 / 3] * 5000)").success
        for margin in (1e-3, 1e-4)
    ]
    assert passed == [True, False]


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"number": 1, " split": "evaluation"}, "looks like `split`"),
        ({"number": 1, "spilt": "evaluation"}, "looks like `split`"),
        ({"number": 1, "held_out": True}, "looks like `split`"),
        ({"number": 1, "is_eval": True}, "only the task's own `split`"),
        ({"number": 1, "subset": "Test"}, "only the task's own `split`"),
        ({"number": 1, "extra_info": {"split": "test"}}, "only the task's own `split`"),
        ({"number": 1, "tolerence": 1}, "looks like `tolerance`"),
        ({"number": 1, "solution": "1"}, "looks like `solutions`"),
        ({"test": "assert f()"}, "looks like `tests`"),
        ({"tests": "assert f()", "entryPoint": "f"}, "looks like `entry_point`"),
        ({"number": True}, "write `number`"),
        ({"number": float("nan")}, "write `number`"),
        ({"number": "1.234,5"}, "write `number`"),
        ({"number": 9007199254740993.5}, "Put it in quotes"),
        ({"number": 1, "tolerance": "0,1"}, "write `tolerance`"),
        ({"tests": [{"input": "1", "output": 1}]}, "both as text"),
        ({"tests": {"inputs": ["1"], "outputs": []}}, "both as text"),
        ({"tests": "def check(f): assert f()"}, "entry_point"),
        ({"tests": "assert f()\ndef verify(): assert f(1)"}, "line 2.*`verify`.*never run"),
        ({"tests": "class Tests:\n def __init__(s): ...\n def test(s): assert f()"}, "never run"),
        ({"tests": "class Cases:\n def test_a(self): assert f()"}, "never run"),
        ({"tests": "def test_a():\n def test_b(): assert f()"}, "`test_b`.*never run"),
        ({"tests": "def test_a(): assert f()\ndef test_a(): assert f(1)"}, "defined twice"),
        ({"tests": "def test_a():\n yield\n assert f()"}, "yields"),
        ({"tests": "assert f()\nasync def check(f): assert f(1)", "entry_point": "f"}, "never run"),
        ({"tests": "def is_one(x): assert x == 1\ndef main(): is_one(f())"}, "`main`.*never run"),
        ({"tests": ["assert f()", "f(1) == 2"]}, "line 2.*checks nothing"),
        ({"tests": json.dumps(["assert f()"])}, "use nothing of the code"),
        ({"tests": "def test_a(x): assert f(x)"}, "its argument `x`"),
        ({"tests": "assert (f() == 1, 'why')"}, "always true"),
        ({"tests": "assert (f(n) for n in (1, 2))"}, "always true"),
        ({"tests": "try: assert f()\nexcept AssertionError: print('no')"}, "caught and printed"),
        ({"tests": "f()\ndef verify():\n if f() != 1: raise ValueError"}, "`verify`.*never run"),
        ({"tests": "import pytest\n@pytest.fixture\nasync def x(): f()"}, "`async` fixture"),
        ({"tests": "class Square(Shape): ...\nassert Square()"}, "cannot subclass"),
        ({"tests": "import os\nos.environ['A'] = 'b'\nassert f()"}, "environment"),
        ({"tests": "def test(monkeypatch): monkeypatch.chdir('/'); assert f()"}, "folder"),
        ({"tests": [{"input": "1", "output": "1", "testtype": "functional"}]}, "test a function"),
        ({"tests": "print(f() == 1)"}, "only printed"),
        ({"tests": "def test_a(): return f() == 1"}, "returns is ignored"),
        ({"tests": "def check(f): return f() == 1", "entry_point": "f"}, "returns is ignored"),
        ({"tests": "async def main(): assert f()\nmain()"}, "only starts `main`"),
        ({"tests": "f()\ndef verify():\n if f(): raise AssertionError"}, "`verify`.*never run"),
        ({"tests": "import pytest\nwith pytest.warns(): f()"}, "cannot see"),
        ({"tests": "import pytest\nwith pytest.raises(SystemExit): f()"}, "always fails"),
        pytest.param(f'{{"number": {"9" * 5000}}}', "Put it in quotes", id="digits"),
        ({"tests": "import numpy\nassert f()"}, "`numpy` is not in the sandbox"),
        ({"tests": "from unittest import mock\nwith mock.patch('time.time'): f()"}, "not reach"),
    ],
)
@pytest.mark.filterwarnings("ignore:assertion is always true")
def test_a_task_that_could_be_misjudged_is_refused(task, message):
    with pytest.raises(WinnowError, match=message):
        winnow.check(task, "1")


def test_a_task_may_have_keys_of_its_own():
    own = dict.fromkeys(["source", "text", "step", "numbers", "task_id", "question"], "")
    own |= {"subset": "algebra", "topic": "evaluation", "extra_info": {"split": "train"}}
    assert winnow.check({"number": 1, **own}, "1").success


def test_two_spellings_of_a_type_are_refused(tmp_path):
    tasks = [{"prompt": kind, "number": 1, "type": kind} for kind in ("sum", "Sum ")]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    with pytest.raises(WinnowError, match=r"line 2: `type` is 'Sum ' here and 'sum' above"):
        world_of(tmp_path / "t.jsonl").initial_states(0)


def test_no_spelling_of_a_held_out_prompt_is_trained_on_or_demonstrated(tmp_path):
    prompts = ["caf\xe9 ?", "cafe\u0301  ?\n", [{"role": "user", "content": "caf\xe9 ?"}], "tea?"]
    tasks = [{"prompt": it, "number": n, "solutions": [str(n)]} for n, it in enumerate(prompts)]
    tasks[0]["split"] = "evaluation"
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    world = world_of(tmp_path / "t.jsonl")
    assert {state["task"]["prompt"] for state in world.initial_states(0)} == {"tea?"}
    assert [replies for _, replies in world.demonstrations(0, WarmStartSettings())] == [["3"]]
