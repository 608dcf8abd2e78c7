"""Reading one lineage of a packed study as logs. The study is a real one that ships with winnow."""

from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

import winnow
from winnow.config.load import ROOT
from winnow.errors import WinnowError
from winnow.logs.read.run import read_run
from winnow.study.reference.lineage_logs import other_run, with_packs_opened
from winnow.util.notes import Notes

STUDY = ROOT / "results/reference/pilot_abrupt"


def test_a_lineage_has_its_shared_generations_and_the_successes_of_the_tables():
    """`katalin` shares its first generations with `miri`, under whose name they are stored."""
    logs, episodes = other_run([Path("katalin")], [STUDY], "miri", None), []
    assert read_run(logs, episodes.append, Notes()).name == "katalin"
    table = pd.read_csv(STUDY / "tables/generations.csv").query("lineage == 'katalin'")
    for split, column in {"rollout": "successes", "evaluation": "unseen_successes"}.items():
        found = Counter(it.generation for it in episodes if it.success and it.split == split)
        assert found == dict(zip(table.generation, table[column], strict=True))


def diagnosis_of(lineage):
    logs = with_packs_opened([STUDY.with_name("retention")], lineage, 11)
    return winnow.diagnose(logs)


def test_hosts_that_get_harder_are_not_read_as_lost_ability():
    """Success halves on the live hosts of `balanced`, which ends with every niche."""
    diagnosis = diagnosis_of("balanced")
    assert diagnosis.judged_on == "evaluation" and diagnosis.verdict != "collapse"
    assert diagnosis.highlights[0].startswith("Success in training ended at 27%")


def test_the_checkpoint_to_keep_is_from_before_the_collapse():
    """`top-3` has its best score in the generation in which it collapses."""
    diagnosis = diagnosis_of("top-3")
    best = max(diagnosis.ability[0].points, key=lambda point: point.value)
    assert diagnosis.verdict == "collapse" and best.step == diagnosis.began
    assert diagnosis.checkpoint.step < diagnosis.began


@pytest.mark.parametrize(
    ("paths", "lineage", "seed", "message"),
    [
        ([STUDY], None, None, "Choose a lineage with --lineage: miri, katalin"),
        ([STUDY], "other", None, "no lineage `other`. Choose from: miri, katalin"),
        ([STUDY], "miri", 0, "no seed `0`. Choose from: 102"),
        ([STUDY, STUDY], None, None, "need one PATH"),
        ([STUDY / "tables"], "miri", None, "need one PATH"),
    ],
)
def test_a_wrong_choice_is_told_the_right_ones(paths, lineage, seed, message):
    with pytest.raises(WinnowError, match=message):
        with_packs_opened(paths, lineage, seed)
