"""No interval lacks a width or leaves its range, and one number has one interval."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import episode
from planted_tables import plant
from released import TABLES, unpack
from scipy import stats

from winnow.config.load import ROOT
from winnow.records import Episode, read_record, read_records
from winnow.records.evaluation import Evaluation
from winnow.results.claims import retention
from winnow.results.claims.judgement import judge
from winnow.results.claims.studies import LATE, Studies
from winnow.results.figures.draw import Look, drawn_on_canvas
from winnow.results.tables.compare import compare
from winnow.results.tables.io import Tables
from winnow.results.tables.scales import column_scale
from winnow.results.tables.selection import Selection
from winnow.rollout.evaluation.scores import evaluation, rescored
from winnow.util.intervals import AMOUNT, COUNT, DIFFERENCE, RATE, over_repeats, over_units
from winnow.util.stats import Estimate, mean_over_repeats, mean_over_worlds

REFERENCE = ROOT / "results/reference"
GAIN = RATE.over(36).difference()
rates = st.lists(st.integers(0, 8).map(lambda successes: successes / 8), min_size=2, max_size=12)


def drawn(name, folder):
    canvas = drawn_on_canvas(name, Selection([folder]), Look())
    return pd.DataFrame(canvas._rows()).query("not series.str.contains(', seed ')")


def test_no_success_in_32_attempts_at_4_worlds_leaves_room_for_many():
    scores = evaluation([[episode(task_type="a")] * 8] * 4, 4, {"a": "a"}, []).overall
    assert scores.pass_at_1 == Estimate(value=0, low=0, high=scores.pass_at_k.high)
    assert scores.pass_at_1.high == pytest.approx(0.717, abs=1e-3)


@given(rates)
def test_a_rate_always_has_an_interval_with_a_width_between_0_and_1(values):
    for found in (mean_over_worlds(values), mean_over_repeats(values, RATE.over(8))):
        assert 0 <= found.low <= found.value <= found.high <= 1
        assert found.high - found.low > 0.01


@given(rates, st.sampled_from([-1, 1]))
def test_a_difference_of_rates_stays_between_minus_1_and_1(values, sign):
    found = mean_over_repeats([sign * value for value in values], GAIN)
    assert -1 <= found.low < found.high <= 1


def test_an_amount_stays_above_zero_and_has_no_interval_if_nothing_shows_its_spread():
    assert mean_over_worlds([0, 0, 0, 900], scale=AMOUNT).low > 0
    assert mean_over_worlds([0, 0, 0, 0], scale=AMOUNT) == Estimate(value=0)
    assert mean_over_repeats([0, 0, 0], DIFFERENCE) == Estimate(value=0)


@pytest.mark.parametrize("scale", [GAIN, RATE.difference(), COUNT.difference(), DIFFERENCE])
@pytest.mark.parametrize("values", [[0.03, 0.03], [0.5, 0.5], [0.5, 0.51], [-1, -1], [0.1] * 3])
def test_a_few_seeds_that_agree_do_not_exclude_zero(values, scale):
    found = mean_over_repeats(values, scale)
    assert found.low < 0 < found.high


@pytest.mark.parametrize("values", [[0.3] * 6, [0.25, 0.3, 0.35] * 2, [0.28, 0.3, 0.33]])
def test_a_large_and_consistent_difference_is_decided(values):
    assert mean_over_repeats(values, GAIN).low > 0.15


@pytest.mark.parametrize("worlds", [4, 16, 48])
@pytest.mark.parametrize(("a", "b"), [(0.05, 0.95), (1, 2), (1.9, 0.1)])
def test_simulated_rates_are_covered(a, b, worlds):
    rng = np.random.default_rng(0)
    values = rng.binomial(16, rng.beta(a, b, (2000, worlds))) / 16
    low, high = over_units(values.mean(axis=1), stats.sem(values, axis=1), worlds, RATE)
    assert np.mean((low <= a / (a + b)) & (a / (a + b) <= high)) > 0.93


@pytest.mark.parametrize("seeds", [2, 3, 6])
@pytest.mark.parametrize("chance", [0.01, 0.3])
def test_simulated_lineages_that_are_alike_are_rarely_told_apart(chance, seeds):
    one, other = np.random.default_rng(0).binomial(36, chance, (2, 2000, seeds)) / 36
    low, high = over_repeats(one - other, GAIN)
    assert np.mean((low < 0) & (high > 0)) > 0.93


def test_episodes_of_the_first_release_give_their_stored_scores_with_a_width(tmp_path):
    folder = unpack("finished", tmp_path) / "results/study/runs/seed_0/recent/generation_03"
    stored = read_record(folder / "evaluation.json", Evaluation)
    episodes = read_records(folder / "evaluation_episodes.jsonl", Episode)
    old, new = stored.overall.pass_at_1, rescored(stored, episodes).overall.pass_at_1
    assert new.low < old.low == new.value == old.high < new.high


def test_tables_of_the_first_release_are_drawn_with_sound_intervals(tmp_path):
    folder = unpack("objectives", tmp_path) / "results/study"
    stored = pd.read_csv(folder / "tables/generations.csv")
    assert (stored.pass_at_1_low == stored.pass_at_1_high).any()
    success = drawn("diversity_curve", folder).query("panel == 'Success, unseen questions'")
    for points in (success, drawn("pass_at_k", folder)):
        assert ((points.low >= 0) & (points.low < points.high) & (points.high <= 1)).all()


def test_bands_over_seeds_keep_to_the_range_of_a_rate():
    points = drawn("pass_at_k", REFERENCE / "elite_replay_pilot")
    assert (points.low.min(), points.high.max()) == (0, 1)
    assert (points.low < points.high).all()


def test_a_lineage_that_ran_on_one_of_the_seeds_is_named_and_has_no_band():
    canvas = drawn_on_canvas("pass_at_k", Selection([REFERENCE / "elite_replay"]), Look())
    points = pd.DataFrame(canvas._rows())
    assert set(points[points.low.isna()].series) == {"maxrl", "dph_f", "setpo"}
    note = " ".join(canvas.figure.legends[0].get_title().get_text().split())
    assert note.endswith("over 5 seeds. Only 1 of them ran maxrl, dph_f, setpo.")


def test_seeds_that_meet_the_same_tasks_do_not_count_them_twice():
    own, shared = RATE.over(5), RATE.over(5)._replace(shares_units=True)
    assert over_repeats([0, 0], shared)[1] == pytest.approx(1 - 0.025 ** (1 / 5))
    assert over_repeats([0, 0], own)[1] == pytest.approx(1 - 0.025 ** (1 / 10))


def test_an_interval_with_no_neighbour_is_drawn_as_a_bar():
    tables = Selection([REFERENCE / "pilot_abrupt"], ["miri"], generations=[10])
    canvas = drawn_on_canvas("held_out", tables, Look())
    ((bottom, top),) = canvas.figure.axes[0].collections[-1].get_segments()
    last = canvas._rows()[-1]
    assert [*bottom, *top] == [10, last["low"], 10, last["high"]]


def test_two_seeds_that_agree_exclude_zero_in_no_measure_of_a_comparison(tmp_path):
    file = shutil.copytree(TABLES, tmp_path / "study") / "generations.csv"
    table = pd.read_csv(file)
    pd.concat([table, table.assign(seed=1)]).to_csv(file, index=False)
    assert all(
        found.low < 0 < found.high for found in compare(Tables(file.parent)) if found.difference
    )


def test_a_claim_has_the_interval_that_a_comparison_gives(tmp_path):
    claim = next(it for it in retention.CLAIMS if it.claim == "The window ends ahead of top-3")
    tables = Tables(plant(tmp_path / "retention"))
    judged = judge("", claim, "abrupt", Studies(tmp_path))
    (found,) = compare(tables, ["last-3", "top-3"], generations=LATE, measures=["success_rate"])
    assert (judged.low, judged.high) == pytest.approx((found.low, found.high))


@pytest.mark.parametrize(
    "file", sorted(REFERENCE.rglob("generations.csv")), ids=lambda f: str(f.relative_to(REFERENCE))
)
def test_the_reference_tables_hold_sound_intervals(file):
    table = pd.read_csv(file)
    for column in (name.removesuffix("_low") for name in table.filter(regex="_low$")):
        low, high = (table[f"{column}_{end}"].dropna() for end in ("low", "high"))
        scale = column_scale(column)
        assert ((scale.low <= low) & (low < high) & (high <= scale.high)).all(), column
