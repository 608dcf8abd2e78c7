"""Lineages share all the jobs that their overrides leave the same, and no others."""

import json
from collections import Counter
from pathlib import Path

import pytest
from planning import planned

from winnow.config.layers import read_study
from winnow.config.settings import OVERRIDABLE
from winnow.errors import WinnowError
from winnow.study.lineages import LineageTree
from winnow.study.recipes import rollout_params
from winnow.study.stage_files import GENERATION_STAGES

RETAINING = ["generations=2", "warm_start.steps=1", "offline.runs=1", "humaneval.problems=1"]
ON_POLICY = ["generations=2", "benchmarks={bird: {}}"]
OTHER_WORDS = {
    "model.name": "other/model",
    "model.dtype": "bfloat16",
    "embedder.name": "other/embedder",
    "labeler.name": "other/labeler",
    "server.kind": "transformers",
    "world.mode": "reset",
    "rehearsal.source": "stack_exchange",
    "benchmarks.bird.attempts": 3,
}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def counts(*assignments):
    return Counter(it.job.rule for it in planned(*assignments, config="smoke").jobs)


def test_a_sweep_of_learning_rates_shares_generation_1_of_each_seed():
    jobs = counts("seeds=[0,1]", "sweep.training.learning_rate=[0.1,0.2,0.3]")
    assert (jobs["rollout"], jobs["evaluate"], jobs["train_lora"]) == (2 + 6, 2 + 6, 6)
    assert (jobs["pin_model"], jobs["rehearse"], jobs["fit_projection"]) == (1, 2, 2)


def test_lineages_that_are_evaluated_otherwise_share_their_training_and_rollouts():
    jobs = counts("sweep.evaluation={attempts: [8, 16], k: [1, 2]}")
    assert (jobs["train_lora"], jobs["rollout"], jobs["evaluate"], jobs["diversity"]) == (
        1,
        2,
        4,
        8,
    )


def test_shared_work_stays_where_it_is_when_another_lineage_gets_further():
    lineages = "lineages={new: {retention: all, evaluation: {attempts: 9}}, old: {retention: all}}"
    for lineage, rules in (("old", "rollout"), ("new", "evaluate embed diversity archive")):
        (folder := Path(f"results/smoke/runs/seed_0/{lineage}/generation_01/provenance")).mkdir(
            parents=True
        )
        for rule in rules.split():
            (folder / f"{rule}.json").write_text('{"settings": {}}')
    first = LineageTree(read_study([Path("smoke")], [lineages]).study).generation(0, "new", 1)
    owners = [first.file(name).parts[-3] for name in ("episodes.jsonl", "evaluation.json")]
    assert owners == ["old", "new"]


def test_a_lineage_whose_override_is_removed_takes_the_work_that_has_todays_settings():
    for lineage, temperature in (("a", 0.1), ("b", 0.7)):
        (folder := Path(f"results/smoke/runs/seed_0/{lineage}/generation_01/provenance")).mkdir(
            parents=True
        )
        stored = {"settings": {"sampling": {"temperature": temperature}}}
        (folder / "rollout.json").write_text(json.dumps(stored))
    study = read_study(
        [Path("smoke")], ["lineages={a: {retention: all}, b: {retention: all}}"]
    ).study
    assert LineageTree(study).folder(0, "a", 1).parent.name == "b"


def other_values(config, assignments):
    """Another value for each numeric setting, and for some others."""
    study = read_study([Path(config)], assignments).study.model_dump()
    numbers = {
        f"{section}.{key}": value + 1 if type(value) is int else value / 2
        for section in OVERRIDABLE
        for key, value in study[section].items()
        if type(value) in (int, float)
    }
    return numbers | OTHER_WORDS


def check_sharing(config, assignments, rule, settings=None):
    """Give each setting a lineage that overrides it, and hold every planned job to its users."""
    values, assignments = (
        other_values(config, assignments),
        [*assignments, f"lineages={{plain: {rule}}}"],
    )
    every = list(assignments)
    for setting in settings or values:
        name = setting.replace(".", "-")
        own = [f"lineages.{name}={rule}", f"lineages.{name}.{setting}={values[setting]}"]
        try:
            read_study([Path(config)], [*assignments, *own])
            every += own
        except WinnowError:
            assert not settings
    study = read_study([Path(config)], every).study
    tree, jobs = LineageTree(study), [it.job for it in planned(*every, config=config).jobs]
    writers = {file: job for job in jobs for file in job.output_files}
    files = " ".join(stage.files for stage in GENERATION_STAGES.values()).split()
    for at in tree.folders():
        pending, seen = [writers[at.file(it)] for it in files if at.file(it) in writers], set()
        assert pending
        while pending:
            if (job := pending.pop()).label not in seen:
                seen.add(job.label)
                assert_has_settings(job, tree.settings(at.lineage))
                pending += [writers[file] for file in job.input_files]
    sampled = [job for job in jobs if job.rule in ("rollout", "evaluate", "offline", "warm_start")]
    sampled += [job for job in jobs if job.rule in ("rehearse", "search", "humaneval", "train_rl")]
    work = Counter(
        json.dumps([it.rule, it.generation, it.params, it.inputs], default=str) for it in sampled
    )
    assert max(work.values()) == 1
    return len(study.lineages)


def assert_has_settings(job, own):
    expected = own.model_dump(mode="json") | {
        "rollout": rollout_params(own.rollout, job.generation)
    }
    if job.module == "evaluate":
        del expected["evaluation"]["k"]
    if job.rule == "warm_start":
        del expected["world"]["regrowth"]
    for section in job.params.keys() & set(OVERRIDABLE):
        for key in job.params[section].keys() & expected[section].keys():
            assert job.params[section][key] == expected[section][key], (job.label, section, key)


def test_each_job_has_the_settings_of_every_lineage_that_uses_it():
    some = (
        "model.name warm_start.rank sampling.temperature rollout.shards embedder.name offline.runs"
    )
    assert check_sharing("smoke", RETAINING, "{retention: {cap: 0.5}}", some.split()) == 7


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "assignments", "rule"),
    [
        ("smoke", RETAINING, "{retention: {coreset: 4, reseed: 1}}"),
        ("elite_replay", ON_POLICY, "{objective: elite_replay}"),
        ("elite_replay", ON_POLICY, "{objective: dph_f}"),
    ],
)
def test_that_holds_for_every_numeric_setting(config, assignments, rule):
    assert check_sharing(config, assignments, rule) > 60
