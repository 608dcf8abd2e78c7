"""Each rule against its definition, on planted histories."""

import math
from collections import Counter
from dataclasses import replace
from itertools import product

import planted
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted_history import POOL, histories, history, kept, sources, won

from winnow.config.retention_spec import generations_in_effect
from winnow.config.settings import RehearsalSettings, Retention
from winnow.errors import WinnowError
from winnow.results.figures.curves import CHANCE
from winnow.retention import History
from winnow.retention.select import select, with_rehearsal
from winnow.rollout.evaluation.probe import questions
from winnow.rollout.rehearsal import rehearsal_prompts

FIRST_STEPS = ["all", "window:2", "top:2", "adaptive", "timescales:1", "revalidated"]
SHARES = st.sampled_from([0.1, 0.25, 0.3, 0.5, 0.75, 1.0])
RULES = st.fixed_dictionaries(
    {"generations": st.sampled_from(FIRST_STEPS)},
    optional={
        "best_per_prompt": st.integers(1, 3),
        "top_share": SHARES,
        "temperature": st.just(1.0),
        "cap": SHARES,
        "coreset": st.integers(1, 9),
        "reseed": st.integers(1, 5),
        "rehearsal": st.sampled_from([0.1, 0.5]),
    },
)


def generations(rows):
    return sorted({row.generation for row in rows})


def rated(*rates):
    return history(*([won()] if rate else [] for rate in rates), rates=rates)


def everything(history):
    return [row for export in history.exports for row in export.rows]


@given(st.sampled_from([1, 3, 13]), st.integers(0, 12))
def test_a_window_picks_the_papers_generations(size, end):
    """The paper counts from 0, and takes max(0, end - size + 1) to end."""
    picked = generations(kept(rated(*[0.1] * (end + 1)), f"window:{size}"))
    assert picked == [number + 1 for number in range(max(0, end - size + 1), end + 1)]


@given(st.lists(st.sampled_from([0.1, 0.2, 0.3]), min_size=1, max_size=8), st.integers(1, 4))
def test_top_picks_the_best_rates_and_a_tie_goes_to_the_later_generation(rates, size):
    picked = generations(kept(rated(*rates), f"top:{size}"))
    assert len(picked) == min(size, len(rates))
    for taken, left in product(picked, set(range(1, len(rates) + 1)) - set(picked)):
        assert (rates[taken - 1], taken) > (rates[left - 1], left)


def test_an_empty_generation_takes_its_place_in_a_window():
    assert generations(kept(rated(0.5, 0.0, None), "window:2")) == []
    assert generations(kept(rated(0.5, 0.0, None), "top:2")) == [1]


@pytest.mark.parametrize(
    ("reach_today", "window"),
    [
        ([0.5, 0.5, 0.5, 0.5], [1, 2, 3, 4]),
        ([0.5, 0.5, 0.5, 0.5, 0.6, 0.4], [1, 2, 3, 4, 5, 6]),
        ([0.1, 0.2, 0.4, 0.5], [3, 4]),
        ([0.5, 0.1, 0.5, 0.5], [3, 4]),
        ([0.0, 0.0, 0.0, 0.0], [4]),
        ([0.5, None, 0.5], [1, 3]),
    ],
)
def test_the_adaptive_window_grows_in_a_still_world_and_shrinks_in_a_drifting_one(
    reach_today, window
):
    past = history(*([] if reach is None else [won(today=reach)] for reach in reach_today))
    assert generations(kept(past, "adaptive")) == window


def test_each_slower_timescale_keeps_half_as_much_and_nothing_comes_back():
    def buffer(length):
        return kept(history(*[[won()] * 16] * length, seed=length), "timescales:2")

    counts = Counter(row.generation for row in buffer(15))
    assert [counts[n] for n in range(15, 0, -1)] == [16] * 2 + [8] * 4 + [4] * 8 + [2]
    assert {row.source for row in buffer(9) if row.generation < 9} < set(sources(buffer(8)))


@given(histories())
def test_revalidated_keeps_just_what_still_succeeds_today(past):
    for rule, least in (("revalidated", 0), ("revalidated:0.5", 0.25)):
        working = [row for row in everything(past) if past.replays[row.source].today > least]
        assert sources(kept(past, rule)) == sources(working)


@given(histories(turns=1), st.integers(1, 3))
def test_best_of_n_keeps_the_best_of_each_prompt(past, count):
    def scores(rows, prompt):
        return sorted(row.reward for row in rows if (row.generation, row.group) == prompt)

    rows = kept(past, best_per_prompt=count)
    for prompt in {(row.generation, row.group) for row in everything(past)}:
        assert scores(rows, prompt) == scores(everything(past), prompt)[-count:]


@given(histories(turns=1), st.integers(1, 100))
def test_the_top_share_is_rounded_up_and_nothing_better_is_left(past, percent):
    scores = sorted((row.reward for row in everything(past)), reverse=True)
    rows = kept(past, top_share=percent / 100)
    assert sorted(row.reward for row in rows)[::-1] == scores[: -(-percent * len(scores) // 100)]


@given(histories(), SHARES, st.integers(10, 99))
def test_ties_break_the_same_way_whatever_the_seed(past, share, seed):
    for steps in ({"top_share": share}, {"best_per_prompt": 1}):
        assert kept(past, **steps) == kept(replace(past, seed=seed), **steps)


def test_tied_scores_favour_the_later_generation_but_not_the_first_prompts():
    rows = kept(history([won()] * 100, [won()] * 100), top_share=0.1)
    assert generations(rows) == [2]
    assert 5 <= sum(int(name.partition("-")[2]) < 50 for name in sources(rows)) <= 15


@pytest.mark.parametrize("temperature", [0.01, 1, 4, 1000])
def test_sampling_draws_in_proportion_to_the_exponential_of_the_score(temperature):
    past = history([won(score=100), won(score=300)])  # two standard deviations apart
    draws = [
        kept(replace(past, seed=seed), top_share=0.5, temperature=temperature)[0].reward
        for seed in range(1000)
    ]
    chance = 1 / (1 + math.exp(-2 / temperature))
    assert draws.count(300) / 1000 == pytest.approx(chance, abs=0.04)


def largest_share(past, rows):
    held = Counter(past.basins[row.source] for row in rows if row.reason != "rehearsal")
    return max(held.values(), default=0) / max(1, held.total())


@settings(max_examples=150)
@given(histories(), RULES, SHARES, st.none() | st.integers(1, 30))
def test_the_cap_holds_or_says_why_it_cannot(past, rule, cap, budget):
    rows, account = select(Retention(**rule | {"cap": cap, "rows": budget}), past, POOL)
    said = any("cannot hold, as" in note for note in account.notes)
    assert said == (largest_share(past, rows) > cap + 1e-9)


@given(st.lists(st.integers(1, 7), min_size=1, max_size=4), SHARES)
def test_the_cap_keeps_the_most_rows_that_it_can(counts, cap):
    past = history([won(basin=str(b)) for b, count in enumerate(counts) for _ in range(count)])
    bound = max(cap, 1 / len(counts)) + 1e-9
    subsets = product(*(range(count + 1) for count in counts))
    rows = kept(past, cap=cap)
    assert len(rows) == max(sum(some) for some in subsets if max(some) <= bound * sum(some))
    assert largest_share(past, rows) <= bound


def test_a_cap_on_a_single_basin_drops_nothing_and_says_so():
    rows, account = select(Retention(cap=0.5), history([won()] * 9))
    assert len(rows) == 9
    assert account.notes == [
        "the cap of 50% cannot hold, as the successes lie in only 1 basin: `rm` has 100%"
    ]


@settings(max_examples=150)
@given(histories(), RULES, st.integers(1, 30))
def test_every_rule_keeps_its_budget_and_whole_episodes_and_repeats_itself(past, rule, budget):
    rows = kept(past, **rule, rows=budget)
    assert len(rows) <= budget
    assert rows == kept(past, **rule, rows=budget)
    turns = Counter(sources(everything(past)))
    taken = Counter(row.source for row in rows if row.reason != "rehearsal")
    assert all(count % turns[source] == 0 for source, count in taken.items())
    assert all(row.reason and row.reason != "verified" and row.weight > 0 for row in rows)


@pytest.mark.parametrize("steps", [{}, {"cap": 0.5}, {"reseed": 4}, {"rehearsal": 0.1}])
def test_a_budget_is_spent_in_full(steps):
    past = history([won("gzip")] * 30, [won()] * 60 + [won("scp")] * 30)
    assert len(kept(past, "window:1", rows=40, **steps)) == 40


@given(RULES, st.integers(1, 3))
def test_a_history_with_no_success_gives_no_rows(rule, length):
    assert kept(history(*[[]] * length), **rule, rows=5) == []


def test_a_history_cannot_hold_its_own_generation():
    with pytest.raises(WinnowError, match="must all precede it"):
        History(2, rated(0.1, 0.2).exports)


@given(histories(), st.sampled_from([*FIRST_STEPS, "top:1", "timescales:3", "window:3"]))
def test_a_rule_shares_the_trunk_only_where_it_picks_the_same_rows(past, rule):
    shared = generations_in_effect(rule, past.generation)
    assert sources(kept(past, shared)) == sources(kept(past, rule))


def test_a_dissipated_basin_is_reseeded_only_when_its_niche_returns():
    once = [won("gzip", score, niche="log") for score in (1, 5, 2)] + [won("fluke")]
    lineage = (once + [won()] * 9, [won()] * 9)
    assert len(kept(history(*lineage, niches=["cache"]), "window:1", reseed=4)) == 9
    added = kept(history(*lineage), "window:1", reseed=4)[9:]
    assert [(row.reward, row.reason) for row in added] == [
        (5, "re-seeds the basin `gzip` from the archive")
    ] * 4
    assert len(kept(history(*lineage), "all", reseed=4)) == 22 + 1  # three are still there
    thriving = history(once + [won()] * 9, once + [won(score=9)] * 9)
    assert len(kept(thriving, "window:1", top_share=0.2, reseed=4)) == 3


def test_each_row_says_why_it_is_there():
    assert {row.reason for row in kept(rated(0.1, 0.2), "window:2", top_share=0.5)} == {
        "among the last 2 generations; in the top 50% by score"
    }


@pytest.mark.parametrize(("rows", "added"), [(0, 0), (45, 5), (900, 100)])
def test_a_tenth_of_the_rows_are_rehearsal(rows, added):
    result = with_rehearsal([planted.row()] * rows, POOL, 0.1, seed=0)
    assert [r.reason for r in result] == ["verified"] * rows + ["rehearsal"] * added


def test_the_probe_is_held_out_from_rehearsal():
    assert len(rehearsal_prompts()) == RehearsalSettings().prompts
    assert not {question.messages[-1].content for question in questions()} & {*rehearsal_prompts()}


def test_chance_on_the_probe_is_what_the_figures_mark():
    assert {1 / len(question.options) for question in questions()} == {CHANCE}


def test_a_rule_of_ones_own_is_a_function_or_a_class_and_other_steps_follow_it(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own_rules.py").write_text(
        "def oldest(history):\n    return history.exports[0].rows\n\ndef broken(history): ...\n"
        "class Oldest:\n    __call__ = staticmethod(oldest)\n"
    )
    past = history([won(score=1), won(score=2)], [won(score=3)])
    assert {row.reason for row in kept(past, "own_rules.oldest")} == {"chosen by own_rules.oldest"}
    assert sources(kept(past, "own_rules.Oldest", top_share=0.5)) == ["g1-1"]
    with pytest.raises(WinnowError, match="must return rows"):
        kept(past, "own_rules.broken")
    with pytest.raises(WinnowError, match=r"own_rules\.py defines no `newest`"):
        kept(past, "own_rules.newest")
