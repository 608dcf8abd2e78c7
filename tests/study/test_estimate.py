"""The doctor's trial, the work that it prices, and the requests that a cluster gets from it."""

import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from small_world import small_model

from winnow.config.layers import read_study
from winnow.config.load import ROOT
from winnow.config.overrides import settings_of
from winnow.errors import WinnowError
from winnow.study import doctor
from winnow.study.launch import snakemake_command
from winnow.study.trial import run_trial
from winnow.study.workload import (
    LabelerSize,
    Trial,
    Workload,
    stored_trial,
    time_in_all,
    trial_file,
)

UNITS = ("load", "episode", "prompt_token", "pass", "reply_token", "trained_token")
PLANTED = Trial(
    wall=dict.fromkeys(UNITS, 0.0) | {"trained_token": 0.5},
    cpu=dict.fromkeys(UNITS, 0.0),
    prompt_tokens=100,
    opening_tokens=20,
    reply_tokens=10,
    shares_prompts=True,
    niches=4,
    tasks=50,
    benchmarks={"spider": 1000},
    memory_mb=9000,
    gpu_memory_mb=0,
)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def first_lineage(config, assignments=""):
    study = read_study([Path(config)], assignments.split()).study
    return settings_of(study, next(iter(study.lineages)))


@pytest.mark.parametrize(
    ("config", "assignments", "rule", "unit", "count"),
    [
        ("smoke", "", "train_lora", "trained_token", 3 * 256),
        ("smoke", "rollout.rounds=3", "rollout", "prompt_token", 3 * 4 * 80),
        ("smoke", "rollout.episodes=100", "rollout", "prompt_token", 4 * 4 * 80),
        ("smoke", "rollout.shards=2", "rollout_shard", "prompt_token", 2 * 80),
        ("smoke", "rollout.shards=2", "rollout", "load", 0),
        ("smoke", "offline.runs=2", "offline", "reply_token", 2 * 100 * 10),
        ("smoke", "", "figures", "load", 0),
        ("elite_replay", "", "train_rl", "prompt_token", 20 * 6 * 80),
        ("elite_replay", "", "preserve", "prompt_token", 50 * 80),  # there are only 50 tasks
        ("elite_replay", "benchmarks.spider={}", "transfer", "episode", 1000 * 8),
    ],
)
def test_a_jobs_work_follows_from_the_studys_sizes(config, assignments, rule, unit, count):
    work = Workload(PLANTED, first_lineage(config, assignments), rule, 2)
    assert work.units[unit] == pytest.approx(count)


@pytest.mark.parametrize(
    ("starts", "side_by_side", "seconds"), [(0, 2, 20), (1, 2, 120), (4, 2, 220), (1, 1, 140)]
)
def test_jobs_share_the_time_unless_they_wait_for_the_only_start(starts, side_by_side, seconds):
    jobs = [("warm_start", 100)] * starts + [("rollout", 10)] * 4
    assert time_in_all(jobs, side_by_side) == seconds


def test_a_search_pays_for_the_size_of_a_labeler_that_it_loads():
    sizes = {
        name: LabelerSize(megabytes=500 * times, times_the_policy=times)
        for name, times in (("small", 1), ("large", 13))
    }
    trial = PLANTED.model_copy(update={"labelers": sizes})
    served, small, large = (
        Workload(trial, first_lineage("elite_replay", f"labeler={{{it}}}"), "search", 0)
        for it in ('"kind":"vllm","name":"large"', '"name":"small"', '"name":"large"')
    )
    sampling = served.units["prompt_token"]
    labelling = small.units["prompt_token"] - sampling
    assert large.units["prompt_token"] - sampling == pytest.approx(13 * labelling) and labelling > 0
    assert large.memory_mb - served.memory_mb == pytest.approx(6500)


def test_the_doctor_refuses_a_labeler_that_does_not_fit_beside_the_policy(tmp_path, monkeypatch):
    model = small_model(tmp_path / "model")
    asked = f"model.name={model} labeler.name={model} world.kind=small_world.Openings"
    study = read_study([Path("elite_replay")], asked.split()).study
    one = doctor.weight_bytes(study.model)
    monkeypatch.setattr(doctor, "_free_bytes", lambda study: 3 * one)
    assert "by likelihood" in doctor.CHECKS["labeler"](study)
    monkeypatch.setattr(doctor, "_free_bytes", lambda study: 2.5 * one)
    due = [SimpleNamespace(module="train_rl"), SimpleNamespace(module="search")]
    monkeypatch.setattr(doctor, "plan_of", lambda study: SimpleNamespace(due=due))
    with pytest.raises(WinnowError, match="kind: parse_tree"):
        doctor.CHECKS["labeler"](study)
    due.pop()  # the searches have finished
    assert "by likelihood" in doctor.CHECKS["labeler"](study)


def test_a_prompt_longer_than_a_pack_is_refused_only_where_its_row_would_be_dropped():
    asked = "training.pack_tokens=32 rl.rewrite_examples=0 rl.warm_start="
    assert "prompts of up to" in doctor.CHECKS["world"](first_lineage("elite_replay", asked + "0"))
    with pytest.raises(WinnowError, match=r"Raise training\.pack_tokens"):
        doctor.CHECKS["world"](first_lineage("elite_replay", asked + "2"))


def test_epochs_take_longer_as_a_lineage_keeps_more_but_not_beyond_its_window():
    own = settings_of(read_study([Path("paper_retention")]).study, "miri")
    one, *more = (Workload(PLANTED, own, "train_lora", n).units["trained_token"] for n in (2, 4, 9))
    assert more == pytest.approx([3 * one, 3 * one])


@pytest.mark.parametrize("start", [0, 2])
def test_a_trial_measures_every_unit_on_the_studys_own_prompts(tmp_path, start):
    model = small_model(tmp_path / "model")
    asked = f"model.name={model} world.kind=small_world.Openings rl.warm_start={start}"
    asked += " rl.rewrite_examples=0 sampling.max_new_tokens=6"
    study = read_study([Path("elite_replay")], asked.split()).study
    trial = run_trial(study)
    assert trial.wall.keys() == trial.cpu.keys() == set(UNITS)
    assert (trial.prompt_tokens, trial.niches, trial.gpu_memory_mb) == (3, 1, 0)
    assert trial.reply_tokens == 3 if start else 1 <= trial.reply_tokens <= 6  # `a d` and its end


def test_a_trial_holds_for_other_sizes_but_not_for_another_model():
    (file := trial_file(first_lineage("smoke"))).parent.mkdir(parents=True)
    file.write_text(PLANTED.model_dump_json())
    assert stored_trial(first_lineage("smoke", "world.hosts=99 training.steps=99")) == PLANTED
    assert stored_trial(first_lineage("smoke", "model.name=other")) is None


@pytest.mark.slow
def test_slurm_is_asked_for_twice_the_estimate():
    study = first_lineage("smoke", "training.steps=600")
    (file := trial_file(study)).parent.mkdir(parents=True)
    file.write_text(PLANTED.model_dump_json())
    command = snakemake_command(study, None)[:-3]  # which lists each job, without --quiet
    Path("Snakefile").write_text(  # a dry run is always local, so this one is told otherwise
        f"include: {str(ROOT / 'Snakefile')!r}\non_a_cluster = lambda: True\n"
    )
    command += ["--snakefile", "Snakefile", "--dry-run", "--cores", "8", "--", "all"]
    result = subprocess.run(command, capture_output=True, text=True)
    said = result.stdout + result.stderr
    asked = dict(re.findall(r"(?s)rule (\w+):.*?resources: (.*?)\n", said))
    assert f"runtime={30 + 2 * 600 * 256 // 2 // 60}" in asked["train_lora"], said
    assert "mem_mb=18000" in asked["train_lora"] and "mem_mb=4000" in asked["verify"]
