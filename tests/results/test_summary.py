"""The sentences that say what happened in a study, and the table beneath them."""

import pandas as pd
import pytest
from planted_tables import plant
from released import TABLES, unpack

from winnow.results.tables.events import Fall, fall_in
from winnow.results.tables.io import Tables
from winnow.results.tables.story import story
from winnow.results.tables.summary import summary


def told(folder):
    return " ".join(story(Tables(folder)))


def test_planted_events_are_told_with_their_generations_and_lineages(tmp_path):
    text = told(plant(tmp_path / "retention", seeds=(1, 2), noise=0))
    for sentence in (
        "with 4 basins of strategies and a pass@8 of 80%",
        "from generation 2 in keep-all, last-3 and top-3.",
        "`empty (truncate)` (100%) in last-3",
        "at generation 3 to 4 (2 of 2 seeds) in keep-all, last-3 and top-3; never in balanced.",
        "`cache` ran out at generation 6 in every lineage.",
        "fell from 70% (generation 2) to 5% (generation 6) in keep-all, last-3 and top-3.",
        "It recovered to 50% (generation 8) in last-3, but not in keep-all and top-3.",
        "Only balanced",
        "means over 2 seeds",
    ):
        assert sentence in text


def test_a_world_that_never_runs_out_is_told_without_a_fall(tmp_path):
    text = told(plant(tmp_path / "retention_reset", seeds=(1,)))
    assert "ran out" not in text and "fell" not in text and "This is one seed" in text


def test_a_study_of_sums_is_told_in_its_own_words(tmp_path):
    text = told(unpack("finished", tmp_path) / "results/study")
    assert "unseen tasks" in text and "Success on training tasks began at" in text
    assert not any(word in text for word in ("host", "niche", "fell", "half"))


@pytest.mark.parametrize("generations", [1, 13])
def test_a_model_that_never_succeeds_is_not_said_to_keep_or_lose_anything(tmp_path, generations):
    file = plant(tmp_path / "retention_reset", seeds=(1,)) / "generations.csv"
    nothing = dict.fromkeys(("pass_at_1", "pass_at_k", "success_rate", "clusters"), 0)
    table = pd.read_csv(file).assign(**nothing, verdict="inconclusive")
    table[table.generation <= generations].to_csv(file, index=False)
    first, *rest = story(Tables(file.parent))
    assert first == "The start never succeeded on unseen hosts."
    assert bool(rest) == (generations > 1)
    assert not any(word in " ".join(rest) for word in ("basin", "points", "fell"))


@pytest.mark.parametrize(
    ("rates", "episodes", "fall"),
    [
        ([0.3, 0.7, 0.3, 0.05, 0.5, 0.6, 0.4], 288, Fall(2, 4, 6)),
        ([0.3, 0.7, 0.3, 0.05, 0.1, 0.0], 288, Fall(2, 6, None)),
        ([0.3, 0.7, 0.5, 0.6], 288, None),
        ([0.5, 0.25, 0.5], 8, None),  # two attempts of eight are no fall
    ],
)
def test_a_fall_and_a_recovery_are_found(rates, episodes, fall):
    success = pd.Series(rates, range(1, len(rates) + 1))
    assert fall_in(success, pd.Series(episodes, success.index)) == fall


def test_the_summary_has_rows_over_all_seeds_if_there_are_several(tmp_path):
    def lines(folder):
        tables = Tables(folder)
        rows = pd.read_csv(tables.path("generations")).to_dict("records")
        return [line.split() for line in summary(rows, "results/a", tables).splitlines()]

    over_all = [
        line for line in lines(plant(tmp_path / "retention", noise=0)) if line[:1] == ["all"]
    ]
    assert [line[1] for line in over_all] == ["start", "keep-all", "last-3", "top-3", "balanced"]
    assert "50.0%" in over_all[3] and over_all[3][-2:] == ["3", "collapse"]
    assert ["all", "start"] not in [line[:2] for line in lines(TABLES)]
