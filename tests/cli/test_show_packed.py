"""`winnow show` on a packed study. The study is a real one that ships with winnow."""

import json
import shutil
from collections import Counter

import pandas as pd
import pytest
from typer.testing import CliRunner

from winnow.cli import app
from winnow.config.load import ROOT
from winnow.errors import WinnowError

STUDY = ROOT / "results/reference/pilot_abrupt"


def winnow(command, options, study=STUDY):
    arguments = [command, str(study), *options.split()]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def shown(options, study=STUDY):
    lines = winnow("show", f"--json --limit 0 {options}", study).splitlines()
    return list(map(json.loads, lines))


def table(name):
    return pd.read_csv(STUDY / f"tables/{name}.csv").query("lineage == 'katalin'")


def test_the_successes_and_their_basins_are_those_of_the_tables():
    live = shown("--lineage katalin --generation 1 --worlds live --outcome success")
    assert len(live) == table("generations").set_index("generation").successes[1]
    points = table("strategies").query("generation == 6 and split == 'evaluation'")
    unseen = shown("--lineage katalin --generation 6 --worlds unseen")
    assert Counter(it["basin"] for it in unseen) == points.groupby("basin").attempts.sum().to_dict()


def test_a_generation_that_lineages_share_is_listed_once_but_followed_in_each():
    episodes = shown("--generation 1 --worlds unseen")
    assert {it["lineage"] for it in episodes} == {"miri"}
    followed = winnow("show", f"--generation 1 --follow {episodes[0]['task_id']}")
    assert "seed 102, miri:" in followed and "seed 102, katalin:" in followed


def test_a_studys_tables_stand_for_the_study():
    options = "--generation 1 --worlds unseen"
    assert shown(options, STUDY / "tables") == shown(options) != []


def test_packs_without_tables_have_episodes_and_no_basins(tmp_path):
    shutil.copytree(STUDY / "packs", tmp_path / "packs")
    assert {it["basin"] for it in shown("--generation 1 --worlds unseen", tmp_path)} == {None}


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("show", "--seed 1", "no seed `1`. Choose from: 102"),
        ("show", "--lineage x", "no lineage `x`. Choose from: miri, katalin"),
        ("show", "--set generations=2", "Remove --config and --set"),
        ("chat", "--lineage miri", "no weights. `winnow retrain`"),
    ],
)
def test_what_a_pack_lacks_is_named(command, options, message):
    with pytest.raises(WinnowError, match=message):
        winnow(command, options)
