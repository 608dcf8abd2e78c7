"""Configs on top of each other, and the harness's TOML."""

import re
from pathlib import Path

import pytest

from winnow.config.layers import read_study
from winnow.errors import WinnowError

PAPER = Path("paper_retention")
TOML = """container_ids = ["a"]
[orchestration]
num_generations = 13
training_window_size = 3 # keep three
[training]
lora_rank = 16
export_format = "gguf"
"""


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_one_setting_swaps_the_sandbox_and_keeps_the_peers():
    paper, swapped = (
        read_study([PAPER], s).study.model_dump() for s in ([], ["sandbox.kind=bubblewrap"])
    )
    assert swapped == paper | {"sandbox": paper["sandbox"] | {"kind": "bubblewrap"}}
    assert "offload" in swapped["world"]["regrowth"]


def test_one_setting_leaves_its_neighbours_alone():
    changes = ["lineages.miri.retention.cap=0.5", "world.regrowth.offload=0.2", "training.steps=9"]
    assert len(read_study([Path("config")], changes).study.model_dump()["world"]["regrowth"]) == 5
    settings = read_study([PAPER], changes).study.model_dump()
    assert settings["lineages"]["miri"]["retention"]["generations"] == "window:3"
    assert (settings["training"]["steps"], settings["training"]["epochs"]) == (9, None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_harnesss_toml_is_a_study_and_what_is_ignored_is_listed(encoding):
    (path := Path("my experiment.toml")).write_bytes(TOML.replace("\n", "\r\n").encode(encoding))
    for below in ([], [PAPER]):
        study, ignored = read_study([*below, path])
        settings = study.model_dump()
        assert (settings["name"], settings["generations"]) == ("my_experiment", 13)
        assert [it["retention"]["generations"] for it in settings["lineages"].values()] == [
            "window:3"
        ]
        assert (settings["training"]["rank"], settings["training"]["four_bit"]) == (16, bool(below))
        assert ignored == {path: ["container_ids", "training.export_format"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [("[orchestration\n", "line 1"), (TOML.replace("= 3", "= 0"), "`training_window_size`")],
)
def test_a_bad_toml_is_explained(text, message):
    Path("e.toml").write_text(text)
    with pytest.raises(WinnowError, match=rf"e\.toml: .*{message}"):
        read_study([Path("e.toml")])


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        ("seeds", "write KEY=VALUE"),
        ("sampling.max_new_tokens=2048", "no room for a prompt"),
        ("world.options.since=2020-01-01", "in quotes"),
        ("agent.phases=[plan]", "has no `act`"),
        ("server.kind=other", "{port}"),
        ("server.kind=transformers server.url=http://a/v1", "only a running vLLM"),
        ("summariser.model=m", "go together"),
        ("world.kind=tasks", "Name a JSONL file"),
        ("server.url=http://me:swordfish@a/v1", "environment variable"),
        ("server.key_variable=swordfish", "environment variable"),
    ],
)
def test_a_bad_setting_is_explained_and_no_key_is_repeated(assignments, message):
    with pytest.raises(WinnowError, match=re.escape(message)) as caught:
        read_study([PAPER], assignments.split())
    assert "swordfish" not in str(caught.value)


def test_a_toml_in_another_encoding_names_the_cause():
    Path("e.toml").write_bytes(TOML.encode("utf-16"))
    with pytest.raises(WinnowError, match=r"e\.toml, byte 0: this is not UTF-8"):
        read_study([Path("e.toml")])
