"""A sweep from the config to the exported model. The model has random weights, and says digits."""

import json
from pathlib import Path

import pandas as pd
import pytest
import torch
from checkout import Checkout
from peft import PeftModel
from planning import due, planned
from released import unpack
from transformers import AutoModelForCausalLM

from winnow.config.load import ROOT

pytestmark = pytest.mark.study
RESULTS = Path("results/sweep")
SWEEP = """\
name: sweep
generations: 2
lineages:
  plain: {retention: all}
  strict: {retention: all, evaluation: {attempts: 4, k: 2}}
  warm: {retention: all, warm_start: {steps: 5, learning_rate: 0.02}}
sweep: {training.learning_rate: [1e-3, 2e-2]}
world: {kind: tasks, options: {file: tasks.jsonl}, hosts: 6}
"""


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(unpack("finished", tmp_path))


def winnow(*arguments):
    return Checkout(Path.cwd()).run("winnow", *arguments, PYTHONPATH=str(ROOT / "src"))


def test_another_k_samples_nothing_again_in_a_study_of_the_first_release():
    measuring = {"embed", "fit_projection", "diversity", "archive"}  # due after the upgrade anyway
    assert due(planned("evaluation.k=2")) == measuring


@pytest.mark.slow
def test_another_k_gives_the_scores_of_that_k():
    winnow("run", "--set", "evaluation.k=1")
    table = pd.read_csv("results/study/tables/generations.csv")
    assert set(table.k) == {1} and list(table.pass_at_k) == pytest.approx(list(table.pass_at_1))
    assert due(planned("evaluation.k=1")) == set()


@pytest.mark.slow
def test_a_sweep_runs_says_why_it_fails_and_exports_a_lineage_with_its_own_warm_start():
    tasks = (
        {"prompt": f"Say {n}", "answer": str(n % 3), "solutions": [str(n % 3)]} for n in range(30)
    )
    Path("tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    Path("sweep.yaml").write_text(SWEEP)
    said = winnow(
        "run",
        "--config",
        "config.yaml",
        "--config",
        "sweep.yaml",
        "--set",
        "world.options={file: tasks.jsonl}",
    )
    assert "Raise `sampling.max_new_tokens`" in said and "Why those attempts fail" in said
    assert len(list(RESULTS.glob("runs/*/*/generation_01/episodes.jsonl"))) == 2
    assert not list(RESULTS.glob("runs/*/strict*/*/adapter"))
    table = pd.read_csv(RESULTS / "tables/generations.csv")
    assert list(table.k) == [4] * 4 + [2] * 4 + [4] * 4
    assert list(table["training.learning_rate"][:4]) == [0.001, 0.001, 0.02, 0.02]
    failures = pd.read_csv(RESULTS / "tables/failures.csv").query("split == 'evaluation'")
    failed = failures.groupby(["lineage", "generation"], sort=False).share.sum()
    assert list(1 - failed) == pytest.approx(list(table.pass_at_1), abs=1e-4)
    assert "strict" in set(pd.read_csv(RESULTS / "figures/sweep.csv").series)

    winnow("export", str(RESULTS), "--lineage", "warm-learning_rate-0_02", "--out", "out")
    expected, seed = AutoModelForCausalLM.from_pretrained("model"), RESULTS / "runs/seed_0"
    for adapter in (
        "warm_start.warm-learning_rate-0_001",
        "warm-learning_rate-0_02/generation_02/adapter",
    ):
        expected = PeftModel.from_pretrained(expected, seed / adapter).merge_and_unload()
    exported = AutoModelForCausalLM.from_pretrained("out")
    torch.testing.assert_close(exported.state_dict(), expected.state_dict())
    assert "**It had a supervised warm start** of 5 steps" in Path("out/README.md").read_text()
