import json
import re
import runpy
from collections import Counter
from pathlib import Path

import pytest
import yaml

from winnow.config.layers import read_study
from winnow.config.settings import Study
from winnow.errors import WinnowError
from winnow.study import ROOT, Plan, code, complete_settings, layout, read_config

CONFIG = read_config(ROOT / "config" / "config.yaml")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def jobs(**changes):
    plan = Plan(complete_settings(CONFIG | changes, "study.yaml"))
    return {job.label: job for job in plan.jobs()}


def changed(**changes):
    before = jobs()
    after = jobs(**changes)
    return {label for label in after if after[label] != before.get(label)} - {"tables", "snapshot"}


def models(labels):
    return sorted({" ".join(label.split()[2:5:2]) for label in labels if "generation" in label})


def with_lineage(**lineage):
    return {"lineages": {"new": lineage} | CONFIG["lineages"]}


def test_three_lineages_share_a_trunk_to_generation_4():
    forks = [f"{name} {g}" for name in ("katalin", "miri") for g in (5, 6)]
    assert models(jobs()) == forks + [f"terese {g}" for g in range(1, 7)]


def test_each_job_comes_after_those_it_needs():
    written = set()
    for job in jobs(seeds=[0, 1]).values():
        assert written >= set(job.input_files)
        assert not written & set(job.output_files)
        written |= set(job.output_files)


def test_a_new_generation_adds_only_its_jobs():
    assert models(changed(generations=7)) == ["katalin 7", "miri 7", "terese 7"]


def test_a_new_lineage_adds_only_its_jobs_even_when_it_is_listed_first(tmp_path):
    for job in jobs().values():
        (tmp_path / job.provenance).parent.mkdir(parents=True, exist_ok=True)
    assert models(changed(**with_lineage(retention="window:2"))) == ["new 4", "new 5", "new 6"]


def test_a_fork_shares_all_before_it():
    fork = {"retention": "all", "fork": {"lineage": "miri", "generation": 6}}
    after = jobs(lineages=CONFIG["lineages"] | {"widened": fork})
    assert models(after.keys() - jobs().keys()) == ["widened 6"]
    assert "miri/generation_05" in after["seed 0 widened generation 6 rollout"].inputs["fleet"][0]


RULES = [
    "window:2",
    "adaptive",
    "revalidated:0.5",
    {"cap": 0.5},
    {"coreset": 8},
    {"generations": "window:1", "reseed": 4},
]


@pytest.mark.parametrize("guard", [False, True])
@pytest.mark.parametrize("rule", RULES, ids=str)
def test_no_rule_sees_the_future_and_all_that_it_reads_is_made_first(rule, guard):
    written = set()
    for job in jobs(**with_lineage(retention=rule, guard=guard)).values():
        assert written >= set(job.input_files)
        written |= set(job.output_files)
        if job.stage == "retain":
            read = re.findall(r"generation_(\d+)", " ".join(job.input_files))
            assert max(map(int, read)) == job.settings["generation"] - 1


@pytest.mark.parametrize(
    ("rule", "reads"),
    [
        ({"generations": "top:2", "top_share": 0.5, "rows": 9}, ""),
        ("adaptive", "replays"),
        ({"cap": 0.5}, "standing"),
        ({"coreset": 8}, "gradients"),
        ({"reseed": 4}, "standing archive replays"),
    ],
)
def test_a_rule_waits_only_for_what_it_reads(rule, reads):
    planned = jobs(**with_lineage(retention=rule))
    inputs = planned["seed 0 new generation 6 retain"].inputs
    assert inputs.keys() - {"export", "verification", "rehearsal"} == set(reads.split())
    assert sum(job.stage == "gradients" for job in planned.values()) == 5 * (reads == "gradients")


def test_a_guarded_fork_computes_only_what_is_new_and_starts_from_the_verdict_before_it():
    fork = {"retention": "top:3", "guard": True, "fork": {"lineage": "katalin", "generation": 6}}
    after = jobs(lineages=CONFIG["lineages"] | {"guarded": fork})
    assert models(after.keys() - jobs().keys()) == ["guarded 6"]
    assert after["seed 0 guarded generation 6 retain"].settings["guard"]["since"] == 5


def test_a_rules_step_budget_reaches_its_own_training_alone():
    planned = jobs(**with_lineage(retention={"steps": 5}))
    trainings = (planned[f"seed 0 {name} generation 2 train_lora"] for name in ("new", "terese"))
    assert [job.settings["training"]["steps"] for job in trainings] == [5, 24]
    assert len(jobs(**with_lineage(retention={"steps": 24}))) == len(jobs())


@pytest.mark.parametrize(
    ("change", "stages"),
    [
        ({"training": {"steps": 5}}, {"train_lora"}),
        ({"evaluation": {"k": 2}}, {"evaluate"}),
        ({"diversity": {"basin_share": 0.2}}, {"diversity"}),
        ({"embedder": {"name": "other/embedder"}}, {"pin_embedder"}),
        ({"model": {"name": "other/model"}}, {"pin_model"}),
        ({"model": {"dtype": "float32"}}, {"rehearse", "train_lora", "rollout", "evaluate"}),
        ({"world": {"min_gain": 1}}, {"rollout", "verify", "replay", "evaluate"}),
        ({"rehearsal": {"share": 0.2}}, {"retain"}),
        ({"sandbox": {"seconds": 2}, "generations": 6.0, "training": None}, set()),
    ],
)
def test_a_setting_reaches_only_the_stages_that_use_it(change, stages):
    assert {label.split()[-1] for label in changed(**change)} == stages


@pytest.mark.parametrize(
    ("file", "stages"),
    [
        ("rollout/play.py", {"rollout", "verify", "evaluate"}),
        ("rollout/dialogue.py", {"rollout", "evaluate"}),
        ("policy/server.py", {"rollout", "evaluate"}),
        ("sandbox/toolbox.ssh", {"rollout", "verify", "evaluate"}),
        ("sandbox/disk_image.py", {"rollout", "verify", "evaluate"}),
        ("worlds/disk/judge.py", {"rollout", "verify", "evaluate"}),
        ("policy/loading.py", {"rehearse", "train_lora", "rollout", "evaluate"}),
        ("retention/rehearsal.txt", {"rehearse"}),
        ("evaluation/probe.txt", {"evaluate"}),
        ("training/packing.py", {"train_lora"}),
        ("rollout/verify.py", {"verify"}),
        ("figures/style.py", set()),
        ("config.py", set()),
    ],
)
def test_a_file_joins_the_fingerprint_of_the_costly_stages_that_run_it(file, stages):
    costly = ("rehearse", "train_lora", "rollout", "verify", "evaluate")
    assert {stage for stage in costly if code.PACKAGE / file in code.stage_files(stage)} == stages


def objective_jobs(*assignments):
    plan = Plan(read_study([Path("elite_replay")], assignments).settings)
    return {job.label: job for job in plan.jobs()}


def test_objectives_share_their_start_and_each_job_comes_after_those_it_needs():
    written, planned = set(), objective_jobs("benchmarks={bird: {}}")
    for job in planned.values():
        assert written >= set(job.input_files)
        written |= set(job.output_files)
    stages = Counter(job.stage for job in planned.values())
    assert [stages[s] for s in ("warm_start", "evaluate", "train_rl", "transfer")] == [1, 11, 10, 6]


@pytest.mark.parametrize(
    ("assignment", "stages"),
    [
        ("search.rounds=9", {"search", "sample_archive"}),
        ("rl.learning_rate=0.1", {"train_rl"}),
        ("labeler.retries=9", set()),
        ("lineages.elite_replay.objective.mu=0.2", {"train_rl"}),
    ],
)
def test_a_setting_of_objectives_reaches_only_the_stages_that_use_it(assignment, stages):
    before, after = objective_jobs(), objective_jobs(assignment)
    assert {job.stage for n, job in after.items() if job != before[n]} - {"tables"} == stages


def test_a_stages_code_has_its_data_and_the_rules_defaults_but_no_editors_copy(
    tmp_path, monkeypatch
):
    assert code.PACKAGE / "plan/rules.py" in code.stage_files("retain")
    (tmp_path / "stages").mkdir()
    for name in ("own.py", "own.txt", "own.py~", "own.py.orig"):
        (tmp_path / "stages" / name).touch()
    monkeypatch.setattr(code, "PACKAGE", tmp_path)
    assert [file.name for file in code.stage_files("own")] == ["own.py", "own.txt"]


def test_a_rule_of_ones_own_joins_the_fingerprint_but_its_comments_do_not(tmp_path):
    def retain_with(source):
        (tmp_path / "mine.py").write_text(source)
        for remembered in (code._parse, code._meaning, code._code_of):
            remembered.cache_clear()
        return jobs(**with_lineage(retention="mine.rule"))["seed 0 new generation 2 retain"]

    first = retain_with("def rule(history):\n    return []\n")
    assert retain_with('def rule(history):\n    """None."""\n\n    return [ ]  # none\n') == first
    assert retain_with("def rule(history):\n    return history.exports[0].rows\n") != first


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"generatons": 3}, "`generatons` is not a setting. Did you mean `generations`?"),
        ({"training": {"stepz": 3}}, "`training.stepz` is not a setting. Did you mean `steps`?"),
        ({"training": {"steps": 0}}, "`training.steps`: 0 is less than the minimum of 1"),
        ({"training": {"learning_rate": ".nan"}}, "`training.learning_rate`"),
        ({"training": {"learning_rate": float("nan")}}, "`training.learning_rate`"),
        ({"model": "gpt2"}, "`model`: 'gpt2' is not of the form `key: value`"),
        ({"world": {"mode": "persistant"}}, "is not one of ['persistent', 'reset']"),
        ({"world": {"regrowth": {"cash": 0.1}}}, "'cash' is not one of ['cache'"),
        ({"world": {"kind": "dsik"}}, "`world.kind`: `dsik` is unknown"),
        ({"sandbox": {"kind": "none"}}, "`sandbox.kind`: `none` is unknown"),
        ({"evaluation": {"k": 99}}, "pass@k is undefined"),
        ({"seeds": [1, 1]}, "non-unique"),
        ({"name": "../up"}, "only letters, digits"),
        ({"name": "reference"}, "Choose another name"),
        ({"lineages": {"a b": {"retention": "all"}}}, "only letters, digits"),
        (with_lineage(), "`lineages.new` needs a `retention` or an `objective`"),
        (with_lineage(objective="grpo"), "retention rules or objectives"),
        ({"lineages": {"a": {"objective": "grpo"}}}, "needs a world of tasks"),
        ({"lineages": {"a": {"objective": "gpro"}}}, "`gpro` is unknown"),
        ({"lineages": {"a": {"objective": {"mu": 5}}}}, "`lineages.a.objective.mu`: 5.0 is"),
        ({"world": {"kind": "sql", "options": {"data": "brid"}}}, "Choose from: own, bird"),
        ({"lineages": {"a": {"objective": {"mu": 0.2}}}}, "Add `kind: elite_replay`"),
        ({"lineages": {"a": {"objective": "dph_f"}}, "rl": {"updates": 9}}, "rows` leaves some"),
        ({"lineages": {"a": {"objective": "elite_replay"}}, "world": {"kind": "math"}}, "features"),
        (
            {
                "lineages": {"a": {"objective": "grpo"}},
                "world": {"kind": "math"},
                "benchmarks": {"math500": {}},
            },
            "that `math` trains on",
        ),
        ({"benchmarks": {"bird": {}}}, "are for lineages with an `objective`"),
        (with_lineage(retention="window:0"), "N at least 1"),
        (with_lineage(retention="adaptive:1.5"), "with or without a share"),
        (with_lineage(retention={"top_shar": 0.1}), "Did you mean `top_share`?"),
        (with_lineage(retention={"cap": 50}), "`lineages.new.retention.cap`: 50.0 is greater"),
        (with_lineage(retention={"temperature": 1}), "has nothing to draw"),
        (with_lineage(retention="all", guard={"patiense": 1}), "Did you mean `patience`?"),
        ({"world": {"absent": {"cache": [5, 3]}}}, "must be [first, last]"),
        (with_lineage(retention="absent.rule"), "names no Python file"),
        (with_lineage(retention="all", fork={"lineage": "new", "generation": 3}), "listed above"),
        (with_lineage(retention="all", fork={"linage": "miri"}), "Did you mean `lineage`?"),
    ],
)
def test_a_bad_config_names_the_file_the_place_and_the_cure(change, message):
    with pytest.raises(WinnowError, match=rf"study\.yaml: .*{re.escape(message)}"):
        jobs(**change)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_reads_as_people_save_it(tmp_path, encoding):
    text = "name: a\r\nlineages: {b: {retention: all}}\r\n\r\ntraining: {learning_rate: 1e-4}\r\n"
    (tmp_path / "a.yaml").write_bytes(text.encode(encoding))
    settings = complete_settings(read_config(tmp_path / "a.yaml"), "a.yaml")
    assert settings["training"]["learning_rate"] == 1e-4


@pytest.mark.parametrize(
    ("text", "message"),
    [("name: a\nname: b", "line 2 repeats `name`"), ("a:\n\tb: 1", "line 2"), ("", "no settings")],
)
def test_broken_yaml_is_explained(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(WinnowError, match=rf"a\.yaml.*{message}"):
        read_config(tmp_path / "a.yaml")


@pytest.mark.parametrize("path", sorted((ROOT / "config").glob("*.yaml")), ids=lambda p: p.name)
def test_the_schema_and_the_models_read_each_study_alike(path):
    config = read_config(path)
    assert complete_settings(config, path.name) == Study(**config).model_dump()


def test_the_schema_is_that_of_the_models():
    stored = json.loads((ROOT / "workflow/schemas/config.schema.json").read_text())
    assert stored == Study.model_json_schema(), "run `make schema`"


def test_the_config_reference_is_that_of_the_models(capsys):
    runpy.run_path(ROOT / "scripts" / "config_reference.py", run_name="__main__")
    assert capsys.readouterr().out == (ROOT / "config/README.md").read_text(), "run `make schema`"


@pytest.mark.parametrize("path", sorted((ROOT / "envs").glob("*.yaml")), ids=lambda p: p.name)
def test_the_conda_environments_pin_what_the_lock_file_does(path):
    pins = yaml.safe_load(path.read_text())["dependencies"][-1]["pip"]
    assert set(pins) - {"vllm==0.35.0"} <= set(
        (ROOT / "requirements.lock").read_text().splitlines()
    )


def test_every_figure_has_a_dvc_stage():
    from winnow.results.figures.draw import FIGURES

    stages = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
    assert list(FIGURES) == [stage.removeprefix("figure_") for stage in stages]
    assert set(FIGURES) == {*layout.figures_of(True), *layout.figures_of(False)}
    manual = (ROOT / "docs/figures.md").read_text()
    assert all(f"`figure_{name}`" in manual and f"images/{name}.png" in manual for name in FIGURES)
