"""A study of all the objectives through Snakemake, with a model of random weights."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
from checkout import CONFIG, RESULTS
from small_world import small_checkout

from winnow.config.layers import read_study
from winnow.records import Episode, read_record, read_records
from winnow.records.archive import Archive
from winnow.records.training import Training
from winnow.results.figures.registry import figures_of
from winnow.util.files import content_hash

pytestmark = [pytest.mark.study, pytest.mark.slow]
KINDS = ["grpo", "elite_replay", "maxrl", "dph_f", "setpo"]
SEED = f"{RESULTS}/runs/seed_0"
STUDY = {
    "name": "smoke",
    "generations": 2,
    "lineages": {kind: {"objective": kind} for kind in KINDS}
    | {"dph_f": {"objective": {"kind": "dph_f", "solved": 0.5}}},
    "model": {"name": "model"},
    "labeler": {"name": "model", "labels": 3},
    "world": {"kind": "own.Openings", "hosts": 4},
    "sampling": {"temperature": 1, "max_new_tokens": 6},
    "rl": {"warm_start": 2, "rewrite_examples": 6, "steps": 3, "prompts": 4, "learning_rate": 0.01},
    "search": {"questions": 6, "seeds": 2, "rounds": 2},
    "rollout": {"rounds": 1, "attempts": 4, "first_attempts": 4},
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    checkout = small_checkout(tmp_path_factory.mktemp("objectives"), STUDY)
    checkout.built = checkout.run("winnow", "archive", "build", "--config", CONFIG)
    checkout.output = checkout.study()
    return checkout


def table(checkout, name):
    return pd.read_csv(checkout.folder / RESULTS / f"tables/{name}.csv")


def test_the_warm_start_trains_on_the_examples_of_rewrites_and_declares_them(finished):
    training = read_record(finished.folder / SEED / "warm_start.json", Training)
    assert training.rows == 20 * 3 + 6  # the training tasks' solutions, and the examples
    assert "6 examples of a rewrite" in finished.output


def test_archive_build_searches_and_the_study_uses_what_it_found(finished):
    searched, sampled = (
        read_record(finished.folder / SEED / f"{name}_archive.json", Archive).search.growth
        for name in ("searched", "sampled")
    )
    assert searched[0] == sampled[0] and searched[-1].attempts == sampled[-1].attempts == 60
    assert f"searched_archive.json: {searched[-1].cells} cells" in finished.built
    assert "train_rl" not in finished.built and "search]" not in finished.output
    assert "label" in finished.run("winnow", "archive", "show", RESULTS)


def test_every_objective_trains_a_model_of_its_own_which_gets_a_verdict_and_figures(
    finished, monkeypatch
):
    monkeypatch.chdir(finished.folder)  # the study's own world is looked for in the working folder
    hashes = set()
    for kind in KINDS:
        folder = finished.folder / SEED / kind / "generation_02"
        (acted,) = {e.adapter_hash for e in read_records(folder / "episodes.jsonl", Episode)}
        assert acted == content_hash(folder / "checkpoint/adapter_model.safetensors")
        hashes.add(acted)
    assert len(hashes) == 5
    generations, measures = table(finished, "generations"), table(finished, "measures")
    assert generations.verdict.notna().all() and len(table(finished, "steps")) == 15
    passed = measures.query("measure == 'pass_at_k' and k == 1")
    assert list(passed.value) == list(generations.pass_at_1)
    assert {path.stem for path in finished.files("figures/*")} == set(
        figures_of(read_study([finished.folder / CONFIG]).study)
    )
    assert "Nothing to be done" in finished.study()


def test_a_killed_run_goes_on_from_its_last_step_to_the_same_weights(finished, tmp_path):
    study = finished.copy(tmp_path)
    study.configure(lineages={"own": {"objective": "own.centred"}}, rl={"steps": 40})
    target = f"{SEED}/own/generation_02/steps.json"
    command = [sys.executable, "-m", "snakemake", target, "--configfile", CONFIG, "--cores", "1"]
    log = tmp_path / RESULTS / "logs/seed_0/own/generation_02/train_rl.log"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=tmp_path, start_new_session=True, **quiet) as first:
        while first.poll() is None and not (log.exists() and "step 3:" in log.read_text()):
            time.sleep(0.02)
        os.killpg(first.pid, signal.SIGSTOP)
        try:
            assert "is already running" in study.run(*command, exits=1)
        finally:
            os.killpg(first.pid, signal.SIGKILL)
    assert "steps are kept from an earlier try" in study.run(*command)
    resumed = study.files("runs/seed_0/own/generation_02/checkpoint/*")
    assert len(json.loads((tmp_path / target).read_text())["steps"]) == 40
    shutil.rmtree((tmp_path / target).parent)
    assert "step 1:" in study.run(*command)
    assert study.files("runs/seed_0/own/generation_02/checkpoint/*") == resumed


def test_labels_from_the_parse_tree_need_no_labeler(finished, tmp_path):
    study = finished.copy(tmp_path)
    study.configure(name="tree", labeler={"kind": "parse_tree", "name": "nowhere"})
    built = study.run("winnow", "archive", "build", "--config", CONFIG)
    archive = read_record(tmp_path / "results/tree/runs/seed_0/searched_archive.json", Archive)
    assert "pin_labeler" not in built and archive.elites
    assert all(it.basin == it.rows[0].messages[-1].content.split()[0] for it in archive.elites)


def test_the_papers_preset_passes_a_dry_run_also_with_the_ablations(finished):
    configs = ["--config", "paper_elite_replay", "--config", "config/overrides/ablations.yaml"]
    jobs = dict(
        words
        for words in map(str.split, finished.run("winnow", "run", "-n", *configs).splitlines())
        if len(words) == 2
    )
    assert (jobs["train_rl"], jobs["transfer"], jobs["search"]) == ("32", "9", "1")
