"""Studies that are killed, split or tampered with. The quick ones have random weights."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from random import Random

import pandas as pd
import pytest
from checkout import CONFIG, RESULTS, RUN, Checkout
from released import assert_same_tables
from small_world import small_checkout

pytestmark = pytest.mark.study
WINNOW = Path(sys.executable).with_name("winnow")
COMMAND = [WINNOW, "run", "--config", CONFIG, "--cores", "2"]
STUDY = {
    "name": "smoke",
    "generations": 2,
    "lineages": {"miri": {"retention": "window:3"}},
    "model": {"name": "model", "dtype": "float32"},
    "world": {"kind": "own.Openings", "hosts": 5},
    "agent": {"batch": 8},
    "sampling": {"temperature": 1, "max_new_tokens": 6},
    "rollout": {"rows": 40, "episodes": 240, "attempts": 8, "first_attempts": 8},
    "rehearsal": {"share": 0},
    "training": {"steps": 30},
}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    checkout = small_checkout(tmp_path_factory.mktemp("unbroken"), STUDY)
    checkout.run(*COMMAND)
    return checkout


def killed(checkout, seconds):
    """Whether the run was still going, that long after it began."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(COMMAND, cwd=checkout.folder, start_new_session=True, **quiet) as run:
        with suppress(subprocess.TimeoutExpired):
            assert run.wait(seconds) == 0, checkout.run(*COMMAND)
            return False
        os.killpg(run.pid, signal.SIGKILL)
    return True


@pytest.mark.slow
def test_a_sharded_study_that_is_killed_gives_the_tables_of_a_plain_one(unbroken, tmp_path):
    study = small_checkout(tmp_path, STUDY)
    study.configure(rollout={"shards": 2}, evaluation={"shards": 2})
    assert "0 of " in study.run(WINNOW, "status", "--config", CONFIG)
    assert killed(study, 6) and killed(study, 15)
    study.run(*COMMAND, f"{RESULTS}/tables/generations.csv")
    assert_same_tables(study.folder / RESULTS, unbroken.folder / RESULTS, atol=1e-3)
    log = tmp_path / RESULTS / "logs/seed_0/miri/generation_02/rollout.log"
    played = pd.read_csv(tmp_path / RESULTS / "tables/generations.csv").episodes[1]
    assert int(re.search(r"(\d+) episodes are kept from its shards", log.read_text())[1]) >= played


@pytest.mark.slow
def test_the_smoke_study_gives_the_same_tables_through_twenty_kills(tmp_path):
    whole, rng, kills, started = Checkout.fresh(tmp_path / "whole"), Random(0), 0, time.monotonic()
    whole.run(*COMMAND)
    longest = (time.monotonic() - started) / 3
    while kills < 20:
        study = Checkout.fresh(tmp_path / f"from_kill_{kills}")
        while kills < 20 and killed(study, rng.uniform(0, longest)):
            kills += 1
        study.run(*COMMAND)
        assert_same_tables(study.folder / RESULTS, whole.folder / RESULTS)


def test_status_counts_what_is_left_and_estimates_its_time(unbroken, tmp_path):
    status = [WINNOW, "status", "--config", CONFIG]
    assert "The study is finished" in unbroken.run(*status)
    study = unbroken.copy(tmp_path)
    study.configure(generations=3)
    said = study.run("flock", f"{RESULTS}/logs/seed_0/miri/generation_02/embed.log", *status)
    assert "Running: seed 0 miri generation 2 embed" in said
    rows = {words[0]: words[1:] for words in map(str.split, said.splitlines()) if words}
    assert (rows["rollout"], rows["train_lora"]) == (["2", "1"], ["1", "1"])
    assert "min left at the pace so far" in said


def test_an_artifact_that_is_cut_short_is_named_and_costs_nothing(unbroken, tmp_path):
    file = "generation_02/adapter/adapter_model.safetensors"
    study, path = unbroken.copy(tmp_path), tmp_path / RUN / file
    before = study.files("runs/**/*")
    path.write_bytes(path.read_bytes()[:100])
    said = study.run(*COMMAND, exits=1)
    assert f"{file} was cut short or edited" in said and "Traceback" not in said
    path.unlink()
    study.restore()
    assert study.files("runs/**/*") == before
    assert study.pending() == set()


@pytest.mark.slow
def test_a_damaged_file_that_no_job_reads_is_kept_out_of_dvc(unbroken, tmp_path):
    study = unbroken.copy(tmp_path)
    (tmp_path / RESULTS / "runs.dvc").unlink()
    (tmp_path / RUN / "generation_02/standing.json").write_text("{")
    assert "standing.json was cut short" in study.run(*COMMAND, exits=1)


@pytest.mark.slow
def test_an_unfinished_study_survives_a_damaged_record_and_a_mistaken_restore(unbroken, tmp_path):
    study, proof = unbroken.copy(tmp_path), f"{RUN}/generation_01/provenance/verify.json"
    (tmp_path / RESULTS / "runs.dvc").unlink()
    (tmp_path / proof).write_text('{"format"')
    assert f"{proof} was cut short" in study.run(*COMMAND, exits=1)
    (tmp_path / proof).unlink()
    study.run(*COMMAND, proof)
    mistaken = study.run(WINNOW, "restore", "--config", CONFIG, "--set", "model.device=cuda")
    assert "1 train_lora" in mistaken
    assert "The next run will do: 1 snapshot\n" in study.restore()


@pytest.mark.slow
def test_a_full_disk_is_named_and_costs_nothing(unbroken, tmp_path):
    """The results lie on a small disk, which lasts as long as the script."""
    study = unbroken.copy(tmp_path)
    study.configure(generations=3)
    shutil.move(tmp_path / "results", tmp_path / "before")
    run = f"winnow run --config {CONFIG} --cores 2 {RUN}/generation_03/training.json"
    script = f"""cp -a before/smoke results; cat /dev/zero >results/filler; ! {run} || exit
        rm results/filler; {run} && cp -a results/smoke after"""
    disk = ["--dev-bind", "/", "/", "--size", str(64 << 20), "--tmpfs", tmp_path / "results"]
    said = study.run("bwrap", *disk, "sh", "-c", script)
    assert "the disk is full. Make room and run again" in said and "Traceback" not in said
    for file, content in unbroken.files("runs/**/*").items():
        assert (tmp_path / "after" / file.relative_to(RESULTS)).read_bytes() == content


@pytest.mark.slow
def test_after_a_fetch_the_smoke_study_runs_with_no_network(tmp_path):
    study, empty = Checkout.fresh(tmp_path / "study"), {"HF_HOME": str(tmp_path / "models")}
    assert "needs no network now" in study.run(WINNOW, "fetch", "--config", CONFIG, **empty)
    study.run("unshare", *["--map-current-user"] * bool(os.geteuid()), "--net", *COMMAND, **empty)
    assert study.files("tables/generations.csv")
