"""Configs on top of each other, the harness's TOML, and what a job is told."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from winnow.config.layers import read_study
from winnow.errors import WinnowError
from winnow.study import ROOT, Plan, gpus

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


def changed(*assignments, base=()):
    before, after = (
        {job.label: job for job in Plan(read_study([PAPER], [*base, *more]).settings).jobs()}
        for more in ((), assignments)
    )
    return {job.stage for name, job in after.items() if job != before.get(name)} - {"tables"}


def test_one_setting_swaps_the_sandbox_and_keeps_the_peers():
    paper, swapped = (read_study([PAPER], s).settings for s in ([], ["sandbox.kind=bubblewrap"]))
    assert swapped == paper | {"sandbox": paper["sandbox"] | {"kind": "bubblewrap"}}
    assert "offload" in swapped["world"]["regrowth"]


def test_one_setting_leaves_its_neighbours_alone():
    changes = ["lineages.miri.retention.cap=0.5", "world.regrowth.offload=0.2", "training.steps=9"]
    assert len(read_study([Path("config")], changes).settings["world"]["regrowth"]) == 7
    settings = read_study([PAPER], changes).settings
    assert settings["lineages"]["miri"]["retention"]["generations"] == "window:3"
    assert (settings["training"]["steps"], settings["training"]["epochs"]) == (9, None)


def test_how_a_server_is_reached_reruns_nothing_and_what_it_is_does():
    assert changed("server.url=http://127.0.0.1:1/v1", "server.seconds=9") == set()
    assert changed("server.kind=none") == {"rollout", "evaluate", "offline", "humaneval"}
    assert changed("humaneval.problems=3") == {"humaneval"}
    assert changed("summariser={url: 'http://127.0.0.1:1', model: m}") == {"embed"}


def test_the_costly_measures_can_skip_generations_and_still_take_the_last():
    sparse = ["offline.every=5", "humaneval.every=99"]
    labels = [job.label.split() for job in Plan(read_study([PAPER], sparse).settings).jobs()]
    taken = {
        name: {int(words[-2]) for words in labels if words[-1] == name}
        for name in ("offline", "humaneval")
    }
    assert taken == {"offline": {1, 6, 11, 13}, "humaneval": {1, 13}}
    assert changed(*sparse) == {"snapshot"}


def test_an_edit_to_the_file_of_tasks_is_noticed():
    Path("config.yaml").write_text("{name: a, lineages: {b: {retention: all}}}")

    def recipes(text):
        Path("t").write_text(text)
        settings = read_study([], ["world={kind: tasks, options: {file: t}}"]).settings
        return {job.recipe for job in Plan(settings).jobs() if job.stage == "rollout"}

    assert recipes("one") == recipes("one") != recipes("two")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_harnesss_toml_is_a_study_and_what_is_ignored_is_listed(encoding):
    (path := Path("my experiment.toml")).write_bytes(TOML.replace("\n", "\r\n").encode(encoding))
    for below in ([], [PAPER]):
        settings, ignored = read_study([*below, path])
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


def test_the_papers_preset_passes_a_dry_run():
    command = [Path(sys.executable).with_name("winnow"), "run", "--config", PAPER, "--dry-run"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    counts = dict(re.findall(r"(?m)^(\w+) +(\d+)$", result.stdout + result.stderr))
    assert (counts["humaneval"], counts["offline"], counts["train_lora"]) == ("31", "31", "30")
    assert read_study([PAPER, ROOT / "config/overrides/small.yaml"]).settings["generations"] == 2


def test_jobs_that_run_together_get_different_gpus():
    script = (
        "import os, winnow.plan.gpus as g; g.claim_gpu(); print(os.getenv(g._VISIBLE)); input()"
    )
    variables = os.environ | {"CUDA_VISIBLE_DEVICES": "3,5", gpus.WANTED: "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": variables}

    def start():
        job = subprocess.Popen([sys.executable, "-uc", script], **pipes)
        return job, job.stdout.readline().strip()

    (first, one), (second, other) = start(), start()
    first.communicate("\n")
    third, again = start()
    for job in (second, third):
        job.communicate("\n")
    assert (one, other, again) == ("3", "5", "3")
