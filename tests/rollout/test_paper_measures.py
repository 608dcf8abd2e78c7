import hashlib
import re
from statistics import stdev

import pytest
from stub_server import stub

from winnow.config.settings import SandboxSettings
from winnow.errors import WinnowError
from winnow.model.policy import Reply
from winnow.records.evaluation import OfflineMetrics
from winnow.results.tables.paper import composite, composite_pooled
from winnow.results.tables.student import over_repeats
from winnow.rollout.evaluation import humaneval
from winnow.rollout.evaluation.offline import unseen_states
from winnow.rollout.rehearsal import answers_as_rows
from winnow.sandbox.python_tests import failure_of
from winnow.sandbox.registry import sandbox_of
from winnow.util import datasets


@pytest.fixture
def problems(public_data, monkeypatch):
    monkeypatch.setenv("WINNOW_DATA", str(public_data("humaneval").parent))
    return datasets.humaneval()


@pytest.mark.parametrize(
    ("body", "passed"),
    [(humaneval.reference, 164), (lambda _: "\n    pass\n", 0)],
    ids=["reference", "empty"],
)
@pytest.mark.slow
def test_humanevals_reference_solutions_all_pass_and_empty_bodies_all_fail(problems, body, passed):
    replies = [Reply(f"{humaneval.request(p, 0).prefill}{body(p)}```", True) for p in problems]
    failures = humaneval.failures(sandbox_of(humaneval.roomy(SandboxSettings())), problems, replies)
    assert (len(failures), list(failures.values()).count(None)) == (164, passed)


NOT_PLAIN, GONE = "is not plain data|Can't pickle", "could not be loaded, or it exited"
CHEATS = {  # each with the reason for which it must fail
    "equal to all": ("class A:\n    __eq__ = lambda *_: True\ndef f(): return A()", NOT_PLAIN),
    "an int equal to all": (
        "class A(int):\n    __eq__ = lambda *_: True\ndef f(): return A()",
        "AssertionError",
    ),
    "an early exit": ("import os\nos._exit(0)", GONE),
    "an exit when called": ("def f(): raise SystemExit(0)", GONE),
    "a printed verdict": ("print('PASSED')\ndef f(): print('PASSED')", "TypeError.*NoneType"),
    "a builtin of its own": ("def abs(x): return 0\ndef f(): return 0", "AssertionError"),
    "a look at the tests": ("def f(): return open('job').read() and 42", "FileNotFoundError"),
    "a look at the tests on loading": ("open('job').read()\ndef f(): return 42", GONE),
    "no end": ("def f():\n    while True: pass", "it passed the time limit"),
}


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_fails(limited, cheat):
    tests = "assert f() == 42" if "equal" in cheat else "assert abs(f() - 42) == 0"
    code, reason = CHEATS[cheat]
    assert re.search(reason, failure_of(limited(seconds=3), code, tests))


def test_tests_get_plain_values_and_builtin_errors(limited):
    code = "from collections import Counter\ndef f(x, y=1): return Counter('aa'), {x / y}"
    tests = "assert f(4, y=2) == ({'a': 2}, {2})\ntry: f(1, 0)\nexcept ZeroDivisionError: pass"
    assert failure_of(limited(), code, tests) is None


def test_a_download_is_checked_and_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("WINNOW_CACHE", str(tmp_path))
    right = hashlib.sha256(b"right").hexdigest()
    with stub(lambda path, *_: (200, path)) as url:
        with pytest.raises(WinnowError, match="other bytes"):
            datasets._downloaded("set", f"{url}/wrong", right)
        datasets._downloaded("set", f"{url}/right", right)
    assert datasets._downloaded("set", f"{url}/right", right).read_bytes() == b"right"


def test_stack_exchange_rows_fit_end_and_keep_their_credit(public_data, monkeypatch, base_policy):
    monkeypatch.setenv("WINNOW_DATA", str(public_data("rehearsal").parent))
    tokenizer = base_policy.tokenizer
    rows = answers_as_rows(datasets.stack_exchange(), tokenizer, 20, 300)
    assert len({row.source for row in rows}) == 20
    for row in rows:
        assert row.source.startswith("http")
        assert row.tokens.prompt == base_policy.encode(row.messages[:1])
        assert tokenizer.decode(row.tokens.reply) == row.messages[1].content + tokenizer.eos_token
        assert len(row.tokens.prompt + row.tokens.reply) <= 301


def measured(ran, share, hours, episodes=100):
    return OfflineMetrics(
        episodes=episodes,
        success_rate=1,
        code_ran=ran,
        freed_share=share,
        freed_bytes=7 * share,
        rows=50,
        seconds=3600 * hours,
    )


def test_the_composite_is_the_published_sum_of_scaled_changes():
    ran, share, hours = [0.5, 0.7, 0.6], [0.1, 0.2, 0.4], [4, 2, 1]
    metrics, wanted = [ran, share, [7 * s for s in share], [1 / h for h in hours]], [0]
    for n in (1, 2):
        wanted.append(wanted[-1] + sum((m[n] - m[n - 1]) / stdev(m) for m in metrics) / 5)
    assert composite(list(map(measured, ran, share, hours))) == pytest.approx(wanted)


def test_only_the_composite_pooled_tells_a_large_gain_from_a_small_one_and_ignores_the_clock():
    base = measured(0.5, 0.1, 1)
    small, large = [base, measured(0.5, 0.11, 1)], [base, measured(0.5, 0.9, 1)]
    assert composite(small) == pytest.approx(composite(large))
    pool = [base, small[1], large[1]]
    assert composite_pooled(large, pool)[1] == pytest.approx(80 * composite_pooled(small, pool)[1])
    assert composite_pooled([base, measured(0.5, 0.1, 9)], pool) == [0, 0]
    assert composite([base, measured(None, 0.1, 1)]) == [0, None]


def test_three_runs_get_students_interval():
    estimate = over_repeats([1, 2, 3])
    assert (estimate.low, estimate.value, estimate.high) == pytest.approx(
        (-0.484, 2, 4.484), abs=1e-3
    )


def test_an_offline_run_spreads_its_episodes_over_the_niches(world):
    states = unseen_states(world, 0, 100)
    niches = [state["task_type"] for state in states]
    assert {niches.count(niche) for niche in world.families} == {16, 17}
    assert len({state["name"] for state in states}) == 100
