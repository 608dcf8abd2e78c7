import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import row

from winnow.config import RehearsalSettings
from winnow.errors import WinnowError
from winnow.evaluation.probe import questions
from winnow.plan.lineages import rule_at
from winnow.retention import Export, History
from winnow.retention.rehearsal import rehearsal_prompts, with_rehearsal
from winnow.retention.rules import select

POOL = [row(source=f"rehearsal-{n // 4}", reason="rehearsal") for n in range(20)]


def history(*rates):
    exports = [
        Export(g, rate, [row(generation=g)] if rate else []) for g, rate in enumerate(rates, 1)
    ]
    return History(len(rates) + 1, exports)


def kept(rule, *rates):
    return [row.generation for row in select(rule, history(*rates))]


@pytest.mark.parametrize(
    ("rule", "generations"),
    [("all", [1, 2, 3, 4, 5]), ("window:3", [3, 4, 5]), ("window:1", [5]), ("top:3", [2, 3, 5])],
)
def test_each_rule_picks_its_generations(rule, generations):
    assert kept(rule, 0.1, 0.5, 0.4, 0.2, 0.3) == generations


def test_a_tie_goes_to_the_later_generation():
    assert kept("top:2", 0.3, 0.3, 0.3, 0.1) == [2, 3]


def test_an_empty_generation_takes_its_place_in_a_window():
    assert kept("window:2", 0.5, 0.0, None) == []
    assert kept("top:2", 0.5, 0.0, None) == [1]


@given(st.sampled_from(["window:3", "top:3", "top:1"]), st.lists(st.floats(0, 1), max_size=6))
def test_a_rule_shares_the_trunk_only_where_it_picks_the_same_rows(rule, rates):
    shared = rule_at({"a": {"retention": rule, "fork": None}}, "a", len(rates) + 1)
    assert kept(shared, *rates) == kept(rule, *rates)


def test_each_row_says_why_it_is_there():
    assert {row.reason for row in select("window:2", history(0.1, 0.2))} == {
        "among the last 2 generations"
    }


@pytest.mark.parametrize(("rows", "added"), [(0, 0), (45, 5), (900, 100)])
def test_a_tenth_of_the_rows_are_rehearsal(rows, added):
    result = with_rehearsal([row()] * rows, POOL, 0.1, seed=0)
    assert [r.reason for r in result] == ["verified"] * rows + ["rehearsal"] * added


def test_the_probe_is_held_out_from_rehearsal():
    assert len(rehearsal_prompts()) == RehearsalSettings().prompts
    assert not {question.messages[-1].content for question in questions()} & {*rehearsal_prompts()}


def test_a_rule_of_ones_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own_rules.py").write_text(
        "def oldest(history):\n    return history.exports[0].rows\n\ndef broken(history): ...\n"
    )
    (only,) = select("own_rules.oldest", history(0.1, 0.2))
    assert (only.generation, only.reason) == (1, "chosen by own_rules.oldest")
    with pytest.raises(WinnowError, match="must return rows"):
        select("own_rules.broken", history(0.1))
    with pytest.raises(WinnowError, match=r"own_rules\.py defines no `newest`"):
        select("own_rules.newest", history(0.1))
