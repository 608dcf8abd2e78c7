from itertools import combinations
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import episode

from winnow.rollout.evaluation.probe import held_out
from winnow.rollout.evaluation.scores import evaluation
from winnow.util.stats import Estimate, mean_over_worlds, pass_at_k


@given(st.lists(st.booleans(), min_size=1, max_size=9), st.integers(1, 9))
def test_pass_at_k_equals_enumeration(outcomes, k):
    subsets = list(combinations(outcomes, k))
    expected = pytest.approx(fmean(map(any, subsets))) if subsets else None
    assert pass_at_k(len(outcomes), sum(outcomes), k) == expected


def test_scores_are_averaged_over_niches():
    assert mean_over_worlds([1, 1, 1, 0, None], ["easy"] * 3 + ["hard"] * 2).value == 0.5


def test_what_cannot_be_estimated_is_none():
    assert mean_over_worlds([None], ["a"]) == Estimate()
    assert mean_over_worlds([0.5], ["a"]) == Estimate(value=0.5)


def test_the_interval_covers_the_truth_about_as_often_as_it_says():
    rng = np.random.default_rng(0)
    samples = (rng.binomial(16, rng.beta(1, 2, 36)) / 16 for _ in range(200))
    intervals = [mean_over_worlds(list(sample), ["a"] * 36) for sample in samples]
    assert 0.89 <= fmean(each.low <= 1 / 3 <= each.high for each in intervals) <= 0.99


def test_infrastructure_errors_are_in_no_rate_and_can_leave_pass_at_k_undefined():
    won = episode(success=True, task_type="cache", metrics={"freed_bytes": 100})
    broken = episode(status="infrastructure_error", task_type="cache")
    group = [won, episode(task_type="cache"), broken, broken]
    result = evaluation([group], 3, {"cache": "delete", "records": "compress"}, [])
    assert (result.overall.pass_at_1.value, result.overall.freed_bytes.value) == (0.5, 50)
    assert (result.overall.pass_at_k.value, result.worlds_below_k) == (None, 1)
    assert result.infrastructure_errors == 2
    assert result.niches["records"].pass_at_1 == Estimate()


def test_the_base_model_is_above_chance_on_the_probe_with_room_to_move(base_policy):
    scores = held_out(base_policy.score)
    score = mean_over_worlds(scores, [None] * len(scores))
    assert 1 / 3 < score.low < score.high < 0.95
