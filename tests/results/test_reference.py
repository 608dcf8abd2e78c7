"""Adding a study's seeds to the reference tables."""

import shutil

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
    about.settings.update(seeds=[seed], **changes)
    write_record(folder / "study.json", about)
    for file in folder.glob("*.csv"):
        lines = file.read_text().splitlines(keepends=True)
        if lines and lines[0].startswith("seed,"):
            file.write_text("".join(it for it in lines if it.startswith(("seed,", f"{seed},"))))
    return folder


def test_seeds_that_are_added_one_by_one_give_the_whole_study(tmp_path):
    kept = tmp_path / "kept"
    for number, seed in enumerate([3, 1, 2, 1]):
        seeds = add_seeds(only_seed(seed, tmp_path / str(number)), kept)
    assert seeds == [1, 2, 3]
    with pytest.raises(WinnowError, match="with another `training`"):
        add_seeds(only_seed(1, tmp_path / "other", training={"steps": 9}), kept)
    with pytest.raises(WinnowError, match=r"should have \d+ rows"):
        add_seeds(only_seed(1, tmp_path / "cut", generations=9), kept)
    for folder in (kept, tmp_path):
        with pytest.raises(WinnowError, match="something else than `quick`"):
            add_seeds(TABLES, folder)
    for file in (REFERENCE / "elite_replay").glob("*.csv"):
        assert (kept / file.name).read_text() == file.read_text()


def test_a_seed_is_added_by_the_commit_it_ran_on_whatever_the_config_called_it(tmp_path):
    kept, before = (
        tmp_path / "kept",
        read_record(REFERENCE / "elite_replay" / "study.json", StudyInfo),
    )
    add_seeds(only_seed(1, tmp_path / "1"), kept)
    named = before.settings["model"] | {"revision": before.model_revision}
    assert add_seeds(only_seed(2, tmp_path / "2", model=named), kept) == [1, 2]
    moved = only_seed(3, tmp_path / "3") / "study.json"
    moved.write_text(moved.read_text().replace(before.model_revision, "f" * 40))
    with pytest.raises(WinnowError, match="with another `model_revision`"):
        add_seeds(moved.parent, kept)


def test_a_labeler_with_no_revision_counts_as_the_commit_that_winnow_takes(tmp_path):
    kept, name = tmp_path / "kept", LabelerSettings().name

    def add(seed, revision):
        labeler = {"name": name, "revision": revision}
        return add_seeds(only_seed(seed, tmp_path / str(seed), labeler=labeler), kept)

    add(1, None)
    assert add(2, usual_revision(name)) == [1, 2]
    with pytest.raises(WinnowError, match="with another `labeler`"):
        add(3, "main")


@pytest.mark.parametrize("study", ["elite_replay", "elite_replay_base"])
def test_tables_that_are_empty_or_have_no_seeds_are_kept_as_they_are(study, tmp_path):
    add_seeds(REFERENCE / study, tmp_path)
    for file in (REFERENCE / study).glob("*.csv"):
        assert (tmp_path / file.name).read_bytes() == file.read_bytes()
