from statistics import stdev

import pytest

from winnow.records.evaluation import OfflineMetrics
from winnow.results.tables.paper import composite, composite_pooled
from winnow.util.intervals import Scale
from winnow.util.stats import mean_over_repeats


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
    estimate = mean_over_repeats([1, 2, 3], Scale())
    assert (estimate.low, estimate.value, estimate.high) == pytest.approx(
        (-0.484, 2, 4.484), abs=1e-3
    )
