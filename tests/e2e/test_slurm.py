import os
import shutil

import pytest
from checkout import CONFIG, RESULTS, Checkout

from winnow.config.load import ROOT


@pytest.mark.slow
@pytest.mark.study
@pytest.mark.skipif(
    not os.environ.get("WINNOW_TEST_SLURM") or not shutil.which("slurmctld"),
    reason="it starts Slurm as root, so only `make test-slurm` runs it, with Slurm installed",
)
def test_the_smoke_study_runs_through_a_real_slurm(tmp_path):
    study = Checkout.fresh(tmp_path)
    study.run("winnow", "fetch", "--config", CONFIG)
    # With no accounting database, only squeue knows of jobs.
    polling = "--slurm-status-command squeue --slurm-init-seconds-before-status-checks 3"
    script = f"""winnow run --config {CONFIG} --slurm --max-threads 2 {polling} &&
        squeue --states all --noheader --format '%T %k' >jobs"""
    study.run("sh", ROOT / "scripts/one_node_slurm.sh", "sh", "-c", script, HF_HUB_OFFLINE="1")
    jobs = (tmp_path / "jobs").read_text()
    assert {line.split()[0] for line in jobs.splitlines()} == {"COMPLETED"}
    assert "rule_rollout" in jobs and "train" in jobs
    assert "rule_train_lora" not in jobs and "pin_model" not in jobs  # one is grouped, one local
    assert (tmp_path / RESULTS / "tables/generations.csv").exists()
    assert study.pending() == set()
