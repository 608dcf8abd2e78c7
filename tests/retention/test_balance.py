from collections import Counter

from hypothesis import given
from hypothesis import strategies as st
from planted_history import histories, history, kept, sources, won


def shares(past, rows):
    return Counter((row.task_type, past.basins[row.source]) for row in rows)


def test_niches_get_equal_shares_and_so_do_the_basins_of_a_niche():
    past = history(
        [won("gzip", niche="log")] * 20, [won("rm")] * 200 + [won("find")] * 30, [won("rm")] * 99
    )
    assert shares(past, kept(past, balance=True, rows=40)) == {
        ("log", "gzip"): 20,
        ("cache", "rm"): 10,
        ("cache", "find"): 10,
    }


def test_a_small_basin_is_not_repeated_while_its_niche_has_other_episodes():
    past = history([won("rm")] * 50 + [won("find")] * 2)
    rows = kept(past, balance=True, rows=20)
    assert shares(past, rows) == {("cache", "rm"): 18, ("cache", "find"): 2}
    assert len(set(sources(rows))) == 20


def test_one_lucky_success_is_repeated_at_most_eight_times():
    past = history([won("rm")] * 99 + [won("gzip", niche="log")])
    assert shares(past, kept(past, balance=True)) == {("cache", "rm"): 92, ("log", "gzip"): 8}


def test_every_prompt_is_taken_before_any_is_taken_twice():
    past = history([won(prompt=0)] * 50 + [won(prompt=n) for n in range(1, 6)])
    assert len({row.group for row in kept(past, balance=True, rows=6)}) == 6


@given(histories(), st.integers(1, 40))
def test_it_keeps_whole_episodes_within_the_budget(past, budget):
    everything, rows = Counter(sources(kept(past))), kept(past, balance=True, rows=budget)
    assert len(rows) <= min(budget, everything.total())
    assert all(count % everything[source] == 0 for source, count in Counter(sources(rows)).items())
