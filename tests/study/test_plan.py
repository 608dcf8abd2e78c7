"""The jobs that Snakemake plans for a study, and the files and settings that each one gets."""

import re
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
import yaml
from planning import planned

from winnow.config.layers import read_study
from winnow.config.load import ROOT
from winnow.results.figures.registry import FIGURES
from winnow.study.lineages import LineageTree

PAPER, PLAIN = Path("paper_retention"), ROOT / "tests/support/three_lineages.yaml"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def jobs(*assignments, config=PLAIN):
    return {it.job.label: it.job for it in planned(*assignments, config=config).jobs}


@pytest.fixture(scope="module")
def unchanged():
    """The jobs of each shipped study that a test has asked for."""
    return {}


@pytest.fixture
def changed(unchanged):
    def labels(*assignments, config=PLAIN):
        if config not in unchanged:
            unchanged[config] = jobs(config=config)
        before, after = unchanged[config], jobs(*assignments, config=config)
        return {label for label in after if after[label] != before.get(label)} - {"tables"}

    return labels


def models(labels):
    return sorted({" ".join(label.split()[2:5:2]) for label in labels if "generation" in label})


def rules(labels):
    return {label.split()[-1] for label in labels}


def test_three_lineages_share_a_trunk_to_generation_4():
    forks = [f"{name} {g}" for name in ("katalin", "miri") for g in (5, 6)]
    assert models(jobs()) == forks + [f"terese {g}" for g in range(1, 7)]


def test_a_new_generation_adds_only_its_jobs(changed):
    assert models(changed("generations=7")) == ["katalin 7", "miri 7", "terese 7"]


def test_a_new_lineage_adds_only_its_jobs_even_when_it_is_listed_first(changed):
    assert not changed()
    for job in jobs().values():
        job.provenance.parent.mkdir(parents=True, exist_ok=True)
    old = "terese: {retention: all}, miri: {retention: 'window:3'}, katalin: {retention: 'top:3'}"
    lineages = f"lineages={{new: {{retention: 'window:2'}}, {old}}}"
    assert models(changed(lineages)) == ["new 4", "new 5", "new 6"]


def test_a_fork_shares_all_before_it_and_a_guard_starts_from_the_verdict_before_it(changed):
    forks = [
        "lineages.widened={retention: all, fork: {lineage: miri, generation: 6}}",
        "lineages.guarded={retention: 'top:3', guard: true}",
        "lineages.guarded.fork={lineage: katalin, generation: 6}",
    ]
    assert models(changed(*forks)) == ["guarded 6", "widened 6"]
    after = jobs(*forks)
    assert "miri/generation_05" in str(after["seed 0 widened generation 6 rollout"].input("fleet"))
    assert after["seed 0 guarded generation 6 retain"].settings.guard_since == 5


def test_a_rule_waits_only_for_what_it_reads_and_never_sees_the_future():
    reads = {
        "{generations: 'top:2', top_share: 0.5, rows: 9}": "",
        "adaptive": "replays",
        "'revalidated:0.5'": "replays",
        "{cap: 0.5}": "standing",
        "{coreset: 8}": "gradients",
        "{generations: 'window:1', reseed: 4}": "standing archive replays",
        "'window:2', guard: true": "standing",
        "{balance: true}": "standing",
    }
    after = jobs(*(f"lineages.new{n}={{retention: {rule}}}" for n, rule in enumerate(reads)))
    for n, expected in enumerate(reads.values()):
        inputs = after[f"seed 0 new{n} generation 6 retain"].inputs
        read = {name for name, files in inputs.items() if files}
        assert read == {"export", "verification", "rehearsal", *expected.split()}
    assert sum(job.rule == "gradients" for job in after.values()) == 5
    for job in (job for job in after.values() if job.rule == "retain"):
        generations = re.findall(r"generation_(\d+)", str(job.input_files))
        assert max(map(int, generations)) == job.generation - 1


def test_a_rules_step_budget_reaches_its_own_training_alone():
    after = jobs("lineages.new.retention.steps=5", "lineages.same.retention.steps=24")
    trainings = (after[f"seed 0 {name} generation 2 train_lora"] for name in ("new", "terese"))
    assert [job.settings.training.steps for job in trainings] == [5, 24]
    assert not any("same" in label for label in after)


@pytest.mark.parametrize(
    ("config", "assignments", "expected"),
    [
        (PLAIN, "training.steps=5", "train_lora"),
        (PLAIN, "evaluation.k=2", "evaluate diversity"),
        (PLAIN, "diversity.basin_share=0.2", "diversity"),
        (PLAIN, "embedder.name=other/embedder", "pin_embedder"),
        (PLAIN, "model.name=other/model", "pin_model"),
        (PLAIN, "model.dtype=float32", "rehearse train_lora rollout evaluate"),
        (PLAIN, "world.min_gain=1", "rollout verify replay evaluate"),
        (PLAIN, "rehearsal.share=0.2", "retain"),
        (PLAIN, "sandbox.seconds=2 generations=6.0 training=", ""),
        ("elite_replay", "search.rounds=9", "search sample_archive"),
        ("elite_replay", "rl.learning_rate=0.1", "train_rl"),
        ("elite_replay", "labeler.retries=9", ""),
        ("elite_replay", "lineages.elite_replay.objective.mu=0.2", "train_rl"),
        (PAPER, "server.url=http://127.0.0.1:1/v1 server.seconds=9", ""),
        (PAPER, "server.kind=none", "rollout evaluate offline humaneval"),
        (PAPER, "humaneval.problems=3", "humaneval"),
        (PAPER, "summariser.url=http://127.0.0.1:1 summariser.model=m", "embed"),
    ],
)
def test_a_setting_reaches_only_the_rules_that_use_it(changed, config, assignments, expected):
    assert rules(changed(*assignments.split(), config=config)) == set(expected.split())


def test_a_job_cannot_read_a_setting_that_its_rule_does_not_declare():
    job = jobs()["seed 0 terese generation 1 verify"]
    assert job.settings.world.hosts == 16
    with pytest.raises(AttributeError, match="training"):
        _ = job.settings.training


def test_the_costly_measures_can_skip_generations_and_still_take_the_last():
    after = jobs("offline.every=5", "humaneval.every=99", config=PAPER).values()
    taken = {
        rule: {job.generation for job in after if job.rule == rule}
        for rule in ("offline", "humaneval")
    }
    assert taken == {"offline": {1, 6, 11, 13}, "humaneval": {1, 13}}


def test_every_job_that_loads_the_model_gets_the_warm_start_which_ignores_the_live_hosts(changed):
    more = ["lineages.new.retention.coreset=8", "rehearsal.share=0.1", "humaneval.problems=1"]
    after = jobs(*more, "offline.runs=1", config="pilot_abrupt").values()
    loading = [job for job in after if "dtype" in job.params.get("model", ())]
    assert {job.rule for job in loading if not job.input_list("warm_start")} == {"warm_start"}
    assert len({job.rule for job in loading}) == 8
    live = ["world.mode=reset", "world.initial_items.cache=[0,7]", "world.regrowth.cache=1"]
    assert "warm_start" not in rules(changed(*live, config="pilot_abrupt"))


def test_objectives_share_their_start():
    after = jobs("benchmarks={bird: {}}", config="elite_replay")
    counts = Counter(job.rule for job in after.values())
    assert [counts[r] for r in ("warm_start", "evaluate", "train_rl", "transfer")] == [1, 13, 12, 7]


def test_seeds_can_share_one_warm_start_which_teaches_rewrites():
    after = jobs("seeds=[1,2]", config="elite_replay_spider").values()
    (start,) = (job for job in after if job.rule == "warm_start")
    assert (start.seed, start.params["rl"]) == (100, {"rewrite_examples": 400})
    used = {str(file) for job in after for file in job.input_list("warm_start")}
    assert used == {
        "results/elite_replay_spider/runs/seed_100/warm_start/adapter_model.safetensors"
    }


def test_the_interventions_share_their_narrowed_trunk():
    tree = LineageTree(read_study([Path("interventions")]).study)
    assert len({generation.folder for generation in tree.folders()}) == 5 * (8 + 6 * 4)


def test_a_users_own_snakemake_rule_can_read_a_studys_tables():
    own = 'rule own:\n    input: rules.tables.output.summary\n    output: "x"\n    shell: "true"\n'
    Path("Snakefile").write_text(f'include: "{ROOT}/Snakefile"\n{own}')
    options = ["--dry-run", "--configfile", ROOT / "config/smoke.yaml", "--", "x"]
    said = subprocess.run([sys.executable, "-m", "snakemake", *options], capture_output=True)
    assert said.returncode == 0 and b"rule own:" in said.stdout + said.stderr


def test_the_rule_graph_shows_the_loop():
    command = [Path(sys.executable).with_name("winnow"), "run", "--config", "config", "--rulegraph"]
    graph = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    edges = {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", graph)}
    loop = ["retain", "train_lora", "rollout", "verify", "retain"]
    to_a_figure = ["verify", "embed", "diversity", "tables", "figures"]
    assert {*pairwise(loop), *pairwise(to_a_figure)} <= edges


def test_the_papers_preset_passes_a_dry_run():
    command = [Path(sys.executable).with_name("winnow"), "run", "--config", PAPER, "--dry-run"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    counts = dict(re.findall(r"(?m)^(\w+) +(\d+)$", result.stdout + result.stderr))
    assert (counts["humaneval"], counts["offline"], counts["train_lora"]) == ("31", "31", "30")
    assert read_study([PAPER, ROOT / "config/overrides/small.yaml"]).study.generations == 2


def dry_run(config, *options):
    """Each job that Snakemake lists, as its rule's name and the fields below it."""
    command = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile", "--dry-run"]
    result = subprocess.run(
        [*command, "--configfile", config, *options], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    listed = re.findall(
        r"(?m)^(?:local)?rule (\w+):\n((?:    .*\n)+)", result.stdout + result.stderr
    )
    return [
        {"rule": rule, **dict(re.findall(r"(?m)^    (\w+): (.*)", body))} for rule, body in listed
    ]


def test_an_earlier_seed_and_then_an_earlier_generation_goes_first():
    ranks = {}
    for job in dry_run(PLAIN, "--cores", "2", "--config", "seeds=[7,3]", "generations=3"):
        if job["rule"] == "evaluate":
            at = dict(re.findall(r"(\w+)=(\w+)", job["wildcards"]))
            ranks[int(at["seed"]), int(at["generation"])] = int(job["priority"])
    in_turn = [ranks[seed, generation] for seed in (3, 7) for generation in (1, 2, 3)]
    assert all(first > second for first, second in pairwise(in_turn))


@pytest.mark.slow
@pytest.mark.parametrize(("size", "threads", "memory"), [("135M", "2", 4000), ("1.7B", "4", 11000)])
def test_searches_that_load_a_large_labeler_take_turns(size, threads, memory):
    config = {
        "format": 1,
        "name": "search",
        "lineages": {"only": {"objective": "elite_replay"}},
        "world": {"kind": "sql"},
        "model": {"device": "cpu"},
        "labeler": {"name": f"HuggingFaceTB/SmolLM2-{size}-Instruct"},
    }
    Path("search.yaml").write_text(yaml.safe_dump(config))
    listed = dry_run("search.yaml", "--cores", "4")
    (search,) = (job for job in listed if job["rule"] == "search")
    assert search["threads"] == threads and f"mem_mb={memory}," in search["resources"]


@pytest.mark.slow
def test_a_job_gets_the_cores_that_lineages_waiting_for_the_gpu_leave_idle(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    target = "results/paper_elite_replay/runs/seed_0/searched_archive.json"
    listed = dry_run(ROOT / "config/paper_elite_replay.yaml", "--cores", "8", "--", target)
    assert [job["threads"] for job in listed if job["rule"] == "search"] == ["8"]


@pytest.mark.parametrize("path", sorted((ROOT / "envs").glob("*.yaml")), ids=lambda p: p.name)
def test_the_conda_environments_pin_what_the_lock_file_does(path):
    pins = yaml.safe_load(path.read_text())["dependencies"][-1]["pip"]
    assert set(pins) - {"vllm==0.35.0", "flash-linear-attention==0.6.0"} <= set(
        (ROOT / "requirements.lock").read_text().splitlines()
    )


def test_every_figure_has_a_dvc_stage():
    stages = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
    drawn = set(FIGURES) - {"sweep"}  # no reference study has a sweep
    drawn.add("interventions")  # when_rules_fail, drawn from that study
    assert drawn == {name[7:] for name in stages if name.startswith("figure_")}
    manual = (ROOT / "docs/figures.md").read_text()
    assert all(f"`figure_{name}`" in manual and f"images/{name}.png" in manual for name in drawn)
