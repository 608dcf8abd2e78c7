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
LADDER = ["widen", "sample", "cap", "reseed"]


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
    return guard(rule, Guard(), verdicts(letters), len(letters) + 1)


def levels(letters):
    return "".join(str(len(after(letters[: n + 1]).decision.measures)) for n in range(len(letters)))


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        ("isppi", "00000"),
        ("WCCCC", "12344"),
        ("WWpspppp", "12211000"),
        ("WpipWpp", "1111221"),
        ("WPPPpp", "111110"),
        ("Ciiii", "11111"),
    ],
)
def test_it_escalates_on_an_alarm_and_steps_back_only_after_healthy_verdicts(letters, expected):
    assert levels(letters) == expected


def test_its_measures_come_in_the_papers_order_and_each_has_its_reason():
    rule, decision = after("WCCC")
    assert decision.measures == LADDER
    assert decision.reason == "Generation 5 reads `collapse`, so it adds `reseed`. It fell."
    assert rule == Retention(
        generations="window:3", top_share=0.1, temperature=2, cap=0.5, reseed=4
    )


def test_it_wastes_no_generation_on_a_measure_that_changes_nothing():
    assert after("CCC", Retention()).decision.measures == ["cap", "reseed"]
    assert after("CC", Retention(generations="top:2")).decision.measures == ["cap", "widen"]
    assert after("C", Retention(cap=0.9)).rule.cap == 0.5


@given(st.text("WCpsi", max_size=12))
def test_a_recovered_lineage_is_back_on_its_own_rule(letters):
    assert after(letters + "p" * 8).rule == HARSH


def test_a_fork_ignores_the_verdicts_from_before_its_guard():
    past = replace(history(*[[won()]] * 4), verdicts=verdicts("CCW"))
    assert select(HARSH, past, guarded=Guard(), since=4).account.guard.measures == ["widen"]


def test_its_cap_stops_at_half_the_rows_and_it_changes_no_reward():
    past = replace(history([], [won()] * 99 + [won("gzip")]), verdicts=verdicts("C"))
    rows, account = select(Retention(), past, guarded=Guard())
    assert len(rows) == 50
    assert "it would drop over half the rows" in account.notes[0]
    assert {(row.reward, row.weight) for row in rows} == {(1, 1)}
