"""Reading one lineage of a packed study as logs. The study is a real one that ships with winnow."""

from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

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
