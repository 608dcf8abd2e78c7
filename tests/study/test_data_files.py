"""Which local files a job's results depend on."""

from pathlib import Path

import pytest

from winnow.study.job import Job
from winnow.study.reruns import data_files


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WINNOW_DATA", str(tmp_path / "public"))
    names = "a.txt config.yaml data/b.txt data/deep/c.txt data/.hidden data/b.txt~ results/x.json"
    names += " public/spider/dev.json public/spider/database/d.sqlite"
    for name in map(Path, [*names.split(), "public/rehearsal/stackexchange_qa.jsonl"]):
        name.parent.mkdir(parents=True, exist_ok=True)
        name.write_text("one")


def hashes(**params):
    data_files._hashes.cache_clear()
    return data_files.data_files_of(Job.model_construct(module="rollout", params=params))


def of_world(kind="own.World", **options):
    return hashes(world={"kind": kind, "options": options})


def test_files_and_folders_are_found_at_any_depth_of_the_options_however_they_are_spelt():
    found = of_world(sets=[{"train": {"files": ["./a.txt"]}}], more="./data/")
    assert set(found) == {"a.txt", "data/b.txt", "data/deep/c.txt"}


def test_a_file_may_be_named_by_a_key_or_a_pattern():
    found = of_world(mix={"a.txt": 0.5, "data": 1}, more="data/**/c.*")
    assert set(found) == {"a.txt", "data/deep/c.txt"}


def test_other_text_names_no_file():
    assert (
        of_world(a="", b="/", c="..", d="x" * 5000, e="a\0b", f=3, g="absent.txt", h=".", i="*")
        == {}
    )


def test_the_studys_own_folder_counts_without_its_results_and_its_configs():
    assert {name.partition("/")[0] for name in of_world(folder=".")} == {"a.txt", "data", "public"}


def test_a_link_back_to_its_folder_is_not_followed():
    Path("data/deep/up").symlink_to("..")
    assert set(of_world(folder="data")) == {"data/b.txt", "data/deep/c.txt"}


def test_a_large_folder_has_one_hash_which_follows_its_content():
    for number in range(200):
        Path(f"data/{number}").write_text("one")
    before = of_world(folder="data")
    Path("data/7").write_text("one")
    assert list(before) == ["data"] and of_world(folder="data") == before
    Path("data/7").write_text("two")
    assert of_world(folder="data") != before


def test_a_public_set_counts_with_its_databases_wherever_it_lies(monkeypatch):
    spider = of_world("sql", data="spider")
    assert set(spider) == {f"$WINNOW_DATA/spider/{it}" for it in ("dev.json", "database/d.sqlite")}
    Path("public").rename("moved")
    monkeypatch.setenv("WINNOW_DATA", "moved")
    assert hashes(benchmarks={"spider": {}}) == spider
    assert len(hashes(rehearsal={"source": "stack_exchange"})) == 1
