"""Reasons for failure are grouped, counted, and answered with advice. The episodes are planted."""

import pytest

from winnow.records import Episode
from winnow.records.failures import Failures, failure_kind
from winnow.results.tables.failures import GenerationFailures, failure_columns, failure_rows


def episode(reason=None, status="ok"):
    outcome = {"success": reason is None, "reason": reason, "status": status}
    return Episode(id="e", generation=1, task_id="t", messages=[], **outcome)


@pytest.mark.parametrize(
    ("reason", "kind"),
    [
        ("NameError: name 'is_even' is not defined", "NameError: name ... is not defined"),
        ("AssertionError: ", "AssertionError"),
        ("AssertionError, at line 2 of the tests", "AssertionError"),
        ("TypeError: Box.area() takes 1 argument", "TypeError: ... takes ... argument"),
        ("TypeError: it has no len()", "TypeError: it has no len()"),
        ("x" * 81, "x" * 77 + "..."),
        ("it lost the content of /srv/a.csv", "it lost the content of ..."),
        ("the query failed: no such column: t1.age", "the query failed: no such column: ..."),
        ("it isn't 3, and isn't 4.5", "it isn't ..., and isn't ..."),
        ("", "no reason was given"),
    ],
)
def test_particulars_are_left_out_of_a_reason(reason, kind):
    assert failure_kind(episode(reason)) == kind


@pytest.mark.parametrize(
    ("reason", "setting"),
    [
        ("the reply was cut off", "sampling.max_new_tokens"),
        ("it ran out of tokens, and it freed too little", "agent.tokens"),
        ("it ran out of turns, and it freed too little", "agent.turns"),
    ],
)
def test_advice_names_the_setting_once_a_fifth_are_cut_off(reason, setting):
    attempts = [
        episode(reason, "truncated"),
        *[episode()] * 4,
        episode("x", "infrastructure_error"),
    ]
    advice = Failures.of(attempts).advice()
    assert advice.startswith("1 of 5 attempts (20%)") and f"Raise `{setting}`" in advice
    assert not Failures.of([*attempts, episode()]).advice()


def test_the_table_accounts_for_every_failure():
    failures = Failures.of([episode(), episode("a"), *map(episode, "abcdefghijkl"), episode("m")])
    generation = GenerationFailures({"seed": 0}, failures, Failures())
    rows = failure_rows(generation)
    assert [(row["reason"], row["attempts"]) for row in (rows[0], rows[-1])] == [
        ("a", 2),
        ("other reasons", 3),
    ]
    assert sum(row["share"] for row in rows) == pytest.approx(14 / 15)
    assert failure_columns(generation)["live_truncated"] is None
