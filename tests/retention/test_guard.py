from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted_history import history, won

from winnow.config.settings import Guard, Retention
from winnow.records.diagnosis import VerdictSummary
from winnow.retention.guard import guard
from winnow.retention.select import select

HARSH = Retention(generations="window:1", top_share=0.1)
NAMES = {"W": "warning", "C": "collapse", "p": "pruning", "s": "steady", "i": "inconclusive"}


def verdicts(letters):
    """A capital P is pruning with no variance left."""
    return [
        VerdictSummary(
            generation=number,
            verdict=NAMES.get(letter, "pruning"),
            reasons=["It fell."],
            collapsing=["variance"] * letter.isupper(),
            lost=[],
            basins={},
        )
        for number, letter in enumerate(letters, 2)
    ]


def after(letters, rule=HARSH):
    return guard(rule, Guard(), verdicts(letters))


def levels(letters):
    return "".join(str(len(after(letters[: n + 1]).decision.measures)) for n in range(len(letters)))


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        ("isppi", "00000"),
        ("WCCCC", "11111"),
        ("WWpspp", "111000"),
        ("WpipWpp", "1111110"),
        ("WPPPpp", "111110"),
        ("Ciiii", "11111"),
        ("WppCpppp", "11011110"),
    ],
)
def test_it_acts_on_an_alarm_and_waits_longer_to_step_back_each_time(letters, expected):
    assert levels(letters) == expected


def test_it_sets_the_rule_aside_but_for_its_screens_and_budgets_and_says_why():
    budgets = {"rows": 32, "steps": 5, "rehearsal": 0.1, "drop_degenerate": True}
    rule, decision = after("pW", HARSH.model_copy(update=budgets))
    assert rule == Retention(balance=True, **budgets)
    assert decision.reason == (
        "Generation 3 reads `warning`, so the guard balances the successes of all generations. "
        "It fell."
    )


@given(st.text("WCpsi", max_size=12))
def test_a_recovered_lineage_is_back_on_its_own_rule(letters):
    assert after(letters + "p" * 16).rule == HARSH


def test_a_fork_ignores_the_verdicts_from_before_its_guard():
    past = replace(history(*[[won()]] * 4), verdicts=verdicts("CCp"))
    assert select(HARSH, past, guarded=Guard()).account.guard.measures == ["balance"]
    assert select(HARSH, past, guarded=Guard(), since=4).account.guard.measures == []


@pytest.mark.parametrize("own", [None, lambda history: history.exports[-1].rows[:1]])
def test_it_fills_the_budget_and_brings_back_what_the_rule_dropped(own):
    past = history([won("gzip", niche="log")] * 5, [won()] * 99)
    past = replace(past, verdicts=verdicts("C"))
    rows, _ = select(HARSH.model_copy(update={"rows": 32}), past, guarded=Guard(), own=own)
    assert Counter(row.task_type for row in rows) == {"log": 16, "cache": 16}
    assert {(row.reward, row.weight) for row in rows} == {(1, 1)}


def test_a_guard_of_the_first_release_still_opens():
    stored = {"patience": 3, "temperature": 5, "cap": 0.3, "reseed": 8}
    assert Guard(**stored) == Guard(patience=3)
