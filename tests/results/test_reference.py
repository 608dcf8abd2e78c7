"""Adding a study's seeds to the reference tables."""

import shutil

import pandas as pd
import pytest
from released import TABLES

from winnow.config.load import ROOT
from winnow.config.settings import LabelerSettings
from winnow.errors import WinnowError
from winnow.records import read_record, write_record
from winnow.results.tables.io import StudyInfo
from winnow.results.tables.reference import add_seeds
from winnow.util.hub import usual_revision

REFERENCE = ROOT / "results/reference"


def only_seed(seed, folder, **changes):
    shutil.copytree(REFERENCE / "elite_replay", folder)
    about = read_record(folder / "study.json", StudyInfo)
    ran = set(pd.read_csv(folder / "generations.csv").query(f"seed == {seed}").lineage)
    lineages = {name: it for name, it in about.settings["lineages"].items() if name in ran}
    about.settings.update({"seeds": [seed], "lineages": lineages} | changes)
    write_record(folder / "study.json", about)
    for file in folder.glob("*.csv"):
        lines = file.read_text().splitlines(keepends=True)
        if lines and lines[0].startswith("seed,"):
            file.write_text("".join(it for it in lines if it.startswith(("seed,", f"{seed},"))))
    return folder


def test_seeds_that_are_added_one_by_one_give_the_whole_study(tmp_path):
    kept = tmp_path / "kept"
    for number, seed in enumerate([13, 11, 12, 15, 14, 12]):
        seeds = add_seeds(only_seed(seed, tmp_path / str(number)), kept)
    assert seeds == [11, 12, 13, 14, 15]
    lineages = read_record(kept / "study.json", StudyInfo).settings["lineages"]
    assert len(lineages) == 6  # though the seed that was added last ran three
    renamed = dict.fromkeys(("grpo", "elite_replay", "plain_replay"), lineages["maxrl"])
    with pytest.raises(WinnowError, match="with another `lineages`"):
        add_seeds(only_seed(12, tmp_path / "renamed", lineages=renamed), kept)
    with pytest.raises(WinnowError, match="with another `training`"):
        add_seeds(only_seed(11, tmp_path / "other", training={"steps": 9}), kept)
    with pytest.raises(WinnowError, match=r"should have \d+ rows"):
        add_seeds(only_seed(11, tmp_path / "cut", generations=9), kept)
    for folder in (kept, tmp_path):
        with pytest.raises(WinnowError, match="something else than `quick`"):
            add_seeds(TABLES, folder)
    for file in (REFERENCE / "elite_replay").glob("*.csv"):
        assert (kept / file.name).read_text() == file.read_text()


def test_a_seed_may_run_fewer_lineages_but_never_replaces_one_that_ran_more(tmp_path):
    def only_grpo(seed):
        folder = only_seed(
            seed, tmp_path / f"grpo_{seed}", lineages={"grpo": {"objective": "grpo"}}
        )
        file = folder / "generations.csv"
        pd.read_csv(file).query("lineage == 'grpo'").to_csv(file, index=False)
        return folder

    kept = tmp_path / "kept"
    add_seeds(only_seed(11, tmp_path / "11"), kept)
    assert add_seeds(only_grpo(12), kept) == [11, 12]
    with pytest.raises(WinnowError, match="has the lineage `elite_replay`, which this run lacks"):
        add_seeds(only_grpo(11), kept)


def test_a_seed_is_added_by_the_commit_it_ran_on_whatever_the_config_called_it(tmp_path):
    kept, before = (
        tmp_path / "kept",
        read_record(REFERENCE / "elite_replay" / "study.json", StudyInfo),
    )
    add_seeds(only_seed(11, tmp_path / "1"), kept)
    named = before.settings["model"] | {"revision": before.model_revision}
    assert add_seeds(only_seed(12, tmp_path / "2", model=named), kept) == [11, 12]
    moved = only_seed(13, tmp_path / "3") / "study.json"
    moved.write_text(moved.read_text().replace(before.model_revision, "f" * 40))
    with pytest.raises(WinnowError, match="with another `model_revision`"):
        add_seeds(moved.parent, kept)


def test_a_labeler_with_no_revision_counts_as_the_commit_that_winnow_takes(tmp_path):
    kept, name = tmp_path / "kept", LabelerSettings().name

    def add(seed, revision):
        labeler = {"name": name, "revision": revision}
        return add_seeds(only_seed(seed, tmp_path / str(seed), labeler=labeler), kept)

    add(11, None)
    assert add(12, usual_revision(name)) == [11, 12]
    with pytest.raises(WinnowError, match="with another `labeler`"):
        add(13, "main")


@pytest.mark.parametrize("study", ["elite_replay_pilot", "elite_replay_base"])
def test_tables_that_are_empty_or_have_no_seeds_are_kept_as_they_are(study, tmp_path):
    add_seeds(REFERENCE / study, tmp_path)
    for file in (REFERENCE / study).glob("*.csv"):
        assert (tmp_path / file.name).read_bytes() == file.read_bytes()
