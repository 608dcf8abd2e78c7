from collections import Counter
from itertools import combinations
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from winnow.records.evaluation import BenchmarkCounts, QuestionCounts
from winnow.results.tables.rl import measure_rows
from winnow.rl.metrics import both_at_k, effective_diversity, strategy_retention, unique_at_k
from winnow.util.stats import pass_at_k

ATTEMPTS = st.text("ABC.", min_size=2, max_size=8)  # a full stop is a wrong one


@given(ATTEMPTS, st.data())
def test_the_estimators_equal_an_enumeration_of_all_subsets(attempts, data):
    n, k = len(attempts), data.draw(st.integers(1, len(attempts)))
    counts = Counter(attempts.replace(".", ""))
    found = [set(subset) - {"."} for subset in combinations(attempts, k)]
    differ = [a != b and "." not in (a, b) for a, b in combinations(attempts, 2)]
    assert pass_at_k(n, counts.total(), k) == pytest.approx(fmean(map(bool, found)))
    assert unique_at_k(n, counts.values(), k) == pytest.approx(fmean(map(len, found)))
    assert effective_diversity(n, counts.values()) == pytest.approx(fmean(differ))
    both = fmean(subset >= {"A", "B"} for subset in found)
    assert both_at_k(n, (counts["A"], counts["B"]), k) == pytest.approx(both, abs=1e-12)


def test_the_worked_examples():
    assert unique_at_k(5, [2, 1], 2) == pytest.approx(1.1)
    assert effective_diversity(5, [2, 1]) == pytest.approx(0.2)
    assert strategy_retention("ABC", "ABD") == pytest.approx(2 / 3)


def test_what_cannot_be_estimated_is_undefined():
    assert unique_at_k(2, [], 3) is both_at_k(2, (1, 1), 3) is effective_diversity(1, [1]) is None
    assert strategy_retention("A", "A") is None


def count_strategies(*questions):
    tallies = [
        QuestionCounts(task=str(n), attempts=len(q), successes=c.total(), strategies={"coarse": c})
        for n, q in enumerate(questions)
        for c in [Counter(q.replace(".", ""))]
    ]
    return BenchmarkCounts(definitions=["coarse"], questions=tallies, left_out={})


def test_rows_name_their_definition_and_retention_needs_two_strategies_and_equal_attempts():
    first, now = (
        count_strategies("AB..", "A...", "ABC.", "AB.."),
        count_strategies("AAAA", "BBBB", "....", "AB."),
    )
    rows = {(r["measure"], r["definition"], r["k"]): r for r in measure_rows(now, first)}
    retention = rows["strategy_retention", "coarse", 4]
    assert (retention["questions"], retention["value"]) == (2, 0.25)
    assert rows["unique_at_k", "coarse", 4]["questions"] == 3
    passed = rows["pass_at_k", "none", 1]
    assert passed["change"] == pytest.approx(fmean([0.5, 0.75, -0.75, 2 / 3 - 0.5]))
    assert passed["change_low"] < 0 < passed["change_high"]
