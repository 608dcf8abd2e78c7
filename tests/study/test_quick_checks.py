"""What a run checks before its first job."""

import subprocess
import sys
from pathlib import Path

import pytest
from stub_server import stub

from winnow.config.layers import read_study
from winnow.errors import WinnowError
from winnow.study.job import Job
from winnow.study.launch import snakemake_command
from winnow.study.quick_checks import check_jobs


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("WINNOW_DATA", str(tmp_path))


def faults(assignments, rule, *sections, conda=False):
    """Check three jobs of a rule that has some sections as its params."""
    study = read_study([Path("elite_replay")], assignments.split()).study
    unused = {"inputs": {}, "outputs": {}, "provenance": "", "log": "", "label": "", "version": 1}
    job = Job(rule=rule, module=rule, params=study.model_dump(include={*sections}), **unused)
    try:
        check_jobs(study, [job] * 3, conda)
    except WinnowError as error:
        return str(error)
    return ""


@pytest.mark.parametrize(
    ("assignments", "job", "words"),
    [
        ("model.device=cuda", "train_rl model", "lists a GPU"),
        ("benchmarks.spider={}", "transfer sandbox benchmarks", "spider is missing"),
        ("benchmarks.ambiqt={}", "transfer sandbox benchmarks", "spider is missing"),
        ("world.options.data=bird", "rollout sandbox world", "bird is missing"),
        ("labeler.kind=vllm", "search labeler", "`vllm` is not on the PATH"),
        ("server.kind=vllm", "rollout server", "`vllm` is not on the PATH"),
    ],
)
def test_a_fault_stops_only_a_run_whose_jobs_would_meet_it(
    monkeypatch, tmp_path, assignments, job, words
):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    assert faults(assignments, *job.split()).count(words) == 1
    assert not faults(assignments, "figures")


def test_what_a_conda_environment_installs_is_not_looked_for(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    job = "server.kind=vllm labeler.kind=vllm", "search", "server", "labeler", "sandbox", "world"
    assert "apt-get install bubblewrap" in faults(*job)
    assert not faults(*job, conda=True)


@pytest.mark.parametrize("answer", [{"message": "Hi"}, (404, "no such model")])
def test_an_endpoint_is_asked_once(answer):
    asked = []
    with stub(lambda *request: asked.append(request) or answer) as url:
        found = faults(f"summariser.url={url} summariser.model=m", "embed", "summariser")
    assert (len(asked), "no such model" in found) == (1, isinstance(answer, tuple))


def test_a_run_lists_every_fault_and_starts_no_job():
    asked = [
        "model.device=cuda",
        "benchmarks.bird={}",
        "generations=2",
        "lineages={a: {objective: grpo}}",
    ]
    study = read_study([Path("elite_replay")], asked).study
    result = subprocess.run(snakemake_command(study, 1), capture_output=True, text=True)
    assert result.returncode == 1 and not Path("results").exists()
    assert "lists a GPU" in result.stderr and "bird is missing" in result.stderr
