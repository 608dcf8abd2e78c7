"""The smoke study through Snakemake and DVC, with the real model and sandbox."""

import hashlib
import json
import re
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from browser import click_a_point, opened
from checkout import RESULTS, RUN, Checkout

import winnow
from winnow.config.load import ROOT
from winnow.records import Episode, TrainingRow, read_record, read_records
from winnow.records.archive import Archive
from winnow.retention.select import Retained
from winnow.util.files import content_hash

pytestmark = pytest.mark.study
STAGES = "retain train_lora rollout verify replay evaluate embed diversity archive".split()
AFTER_VERIFY = ["verify", "replay", "embed", "diversity", "archive"]
COLUMNS = """seed lineage generation episodes success_rate freed_bytes_mean training_rows variance
clusters pass_at_1 pass_at_k entropy held_out verdict"""


def jobs(model, stages=STAGES):
    return {f"{model} {stage}" for stage in stages}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    checkout = Checkout.fresh(tmp_path_factory.mktemp("smoke"))
    checkout.output = checkout.study()
    return checkout


@pytest.fixture
def study(finished, tmp_path):
    return finished.copy(tmp_path)


def test_the_study_ends_with_tables_figures_and_a_summary(finished):
    table = pd.read_csv(finished.folder / RESULTS / "tables/generations.csv")
    assert set(COLUMNS.split()) <= set(table.columns)
    assert list(table.episodes) == [128, 32]
    assert table.training_rows[1] >= table.successes[0] > 0
    assert len(finished.files("figures/*")) == 10 * 3
    assert "step 3 of 3" in finished.output
    assert f"Figures:  {RESULTS}/figures/" in finished.output
    assert "This is one seed" in " ".join(finished.output.split())


def test_the_studys_report_shows_its_verdict_and_its_episodes(finished):
    table = pd.read_csv(finished.folder / RESULTS / "tables/generations.csv")
    with opened(finished.folder / RESULTS / "report.html") as page:
        assert page.locator("main:visible .verdict").text_content() == table.verdict[1]
        assert "[assistant]" in click_a_point(page)


def test_diagnose_reads_a_lineage_as_the_study_did(finished):
    table = pd.read_csv(finished.folder / RESULTS / "tables/generations.csv")
    generations = winnow.diagnose(finished.folder / RUN).generations
    assert [g.episodes for g in generations] == list(table.episodes)
    assert [g.evaluation.successes for g in generations] == list(table.unseen_successes)
    measured = [g.robust_variance.value for g in generations]
    assert measured == pytest.approx(list(table.live_robust_variance), abs=1e-4)


def test_the_adapter_was_trained_on_what_the_base_model_sampled_and_then_acted(finished):
    first, second = (finished.folder / RUN / f"generation_0{n}" for n in (1, 2))
    sampled = {e.id: e for e in read_records(first / "episodes.jsonl", Episode) if e.success}
    rows = read_records(second / "training_set.jsonl", TrainingRow)
    assert {row.source: row.tokens for row in rows if row.reason != "rehearsal"} == {
        name: episode.turns[0].tokens for name, episode in sampled.items()
    }
    weights = content_hash(second / "adapter/adapter_model.safetensors")
    for file in ("episodes.jsonl", "evaluation_episodes.jsonl"):
        assert {e.adapter_hash for e in read_records(first / file, Episode)} == {None}
        assert {e.adapter_hash for e in read_records(second / file, Episode)} == {weights}
    provenance = json.loads((second / "provenance/train_lora.json").read_text())
    assert len(provenance["model"]["revision"]) == 40
    assert "torch" in provenance["packages"]


def test_a_second_run_does_nothing(finished):
    assert "Nothing to be done" in finished.study()


def test_dvc_tracks_every_export_and_adapter_and_git_sees_only_the_pointer(finished):
    tracked = finished.run("dvc", "list", ".", "--recursive", "--dvc-only").split()
    assert set(tracked) >= set(map(str, finished.files("runs/**/*")))
    status = finished.run("git", "status", "--short", "--untracked-files=all", RESULTS)
    assert status == f"?? {RESULTS}/runs.dvc\n"


def test_a_new_generation_runs_only_its_jobs(study):
    study.configure(generations=3)
    assert study.pending() == jobs("miri 3")


def test_a_new_lineage_runs_only_its_jobs(study):
    study.configure(generations=3, lineages={"short": {"retention": "window:1"}})
    assert study.pending() == jobs("miri 3") | jobs("short 3")


@pytest.mark.slow
def test_every_kind_of_rule_picks_its_rows_from_a_real_history(study):
    rules = yaml.safe_load((study.folder / "config/rules.yaml").read_text())["lineages"]
    fork = {"fork": {"lineage": "miri", "generation": 3}}
    chosen = ("adaptive", "revalidated", "coreset", "reseeded", "budgeted")
    lineages = {name: rules[name] | fork for name in chosen}
    lineages["guarded"] = {"retention": {"top_share": 0.5, "cap": 0.5}, "guard": True} | fork
    study.configure(generations=3, lineages=lineages)
    folders = {name: f"{RESULTS}/runs/seed_0/{name}/generation_03" for name in lineages}
    study.study("--", *(f"{folder}/retention.json" for folder in folders.values()))
    done = {
        n: read_record(study.folder / f / "retention.json", Retained) for n, f in folders.items()
    }
    exports = study.folder.glob(f"{RUN}/*/exports/sft/rows.jsonl")
    successes = {row.source for file in exports for row in read_records(file, TrainingRow)}
    assert all(account.sources.keys() <= successes for account in done.values())
    assert 0 < len(done["coreset"].sources) <= 8
    assert 0 < done["budgeted"].rehearsal_rows < done["budgeted"].rows <= 20
    assert done["guarded"].guard.reason.startswith("Generation 2 reads")
    assert "the cap of 50% cannot hold" in done["guarded"].notes[0]


@pytest.mark.slow
def test_the_rule_in_the_docs_runs_and_an_edit_to_it_reruns_just_its_dependants(study):
    manual = (ROOT / "docs/retention.md").read_text().partition("## A rule of your own")[2]
    source = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    assert len(source.splitlines()) < 20
    (study.folder / "my_rules.py").write_text(source)
    study.configure(
        lineages=yaml.safe_load(re.search(r"```yaml\n(.*?)```", manual, re.S)[1])["lineages"]
    )
    assert study.pending() == jobs("mine 2")
    file = f"{RESULTS}/runs/seed_0/mine/generation_02/training_set.jsonl"
    study.study("--", file)
    rows = [
        row for row in read_records(study.folder / file, TrainingRow) if row.reason != "rehearsal"
    ]
    assert {row.reason for row in rows} == {"chosen by my_rules.latest_of_each"}
    assert study.pending() == jobs("mine 2", STAGES[1:])
    (study.folder / "my_rules.py").write_text(source.replace("KEPT = 20", "KEPT = 2"))
    assert study.pending() == jobs("mine 2")


def test_the_archive_holds_the_best_success_at_each_niche(finished):
    exports = finished.folder.glob(f"{RUN}/*/exports/sft/rows.jsonl")
    rows = [row for file in exports for row in read_records(file, TrainingRow)]
    elites = read_record(finished.folder / RUN / "generation_02/archive.json", Archive).elites
    for niche in {row.task_type for row in rows}:
        best = max(row.reward for row in rows if row.task_type == niche)
        assert max(elite.score for elite in elites if elite.niche == niche) == best
    shown = finished.run("winnow", "archive", "show", RESULTS)
    assert "up to generation 2" in shown
    assert len(shown.splitlines()) == 2 + len(elites)
    assert "holds no archive.json" in finished.run("winnow", "archive", "show", "config", exits=2)


def test_an_edit_to_the_verifier_reruns_it_and_what_follows_but_a_comment_does_not(study):
    study.append("src/winnow/rollout/verify.py", "# A comment.\n")
    study.append("src/winnow/results/figures/canvas.py", "PAGE_WIDTH = 5\n")
    assert study.pending() == set()
    study.append("src/winnow/rollout/verify.py", "STRICTER = True\n")
    first = jobs("miri 1", AFTER_VERIFY)
    assert study.pending() == first | jobs("miri 2") | {"fit_projection"}


@pytest.mark.slow
def test_a_changed_setting_is_noticed_in_results_that_were_copied_from_elsewhere(study):
    shutil.rmtree(study.folder / ".snakemake")
    assert study.pending() == set()
    study.configure(diversity={"basin_share": 0.2})
    assert study.pending() == jobs("miri 1", STAGES[-2:]) | jobs("miri 2", STAGES[-2:])
    study.study()
    assert study.pending() == set()


def delete_adapters_and_exports(study):
    for folder in [*study.folder.glob(f"{RUN}/*/adapter"), *study.folder.glob(f"{RUN}/*/exports")]:
        shutil.rmtree(folder)


def test_restore_brings_back_adapters_and_exports_and_nothing_is_retrained(study):
    before = study.files("runs/**/*")
    delete_adapters_and_exports(study)
    assert "miri 2 train_lora" in study.pending()
    assert "Restored 4 files" in study.restore()
    assert study.files("runs/**/*") == before
    assert "Nothing to be done" in study.study()


@pytest.mark.slow
def test_restore_hides_neither_a_changed_setting_nor_an_edited_file(study):
    delete_adapters_and_exports(study)
    shutil.rmtree(study.folder / ".snakemake")
    study.configure(training={"steps": 4})
    study.append(f"{RUN}/generation_01/diversity.json", "edited")
    said = study.restore()
    assert "`training.steps` was 3 and is now 4" in said
    assert "generation_01/diversity.json was cut short or edited" in said
    assert study.pending() == jobs("miri 2", STAGES[1:])
    assert (study.folder / RUN / "generation_01/diversity.json").read_text().endswith("edited")


@pytest.mark.slow
def test_restore_works_without_git_and_names_what_the_cache_has_lost(study):
    export = study.folder / RUN / "generation_02/exports/sft/rows.jsonl"
    name = hashlib.md5(export.read_bytes()).hexdigest()
    (study.folder / ".dvc/cache/files/md5" / name[:2] / name[2:]).unlink()
    delete_adapters_and_exports(study)
    shutil.rmtree(study.folder / ".git")
    assert "1 files are in neither the cache nor the remote" in study.restore()
    assert study.pending() == jobs("miri 2", AFTER_VERIFY)


@pytest.mark.slow
def test_a_second_clone_goes_on_from_a_remote(study, tmp_path_factory):
    clone, remote = (
        Checkout.fresh(tmp_path_factory.mktemp("clone")),
        tmp_path_factory.mktemp("remote"),
    )
    assert "nothing to restore" in clone.restore(exits=2)
    (clone.folder / RESULTS).mkdir()
    shutil.copy(study.folder / RESULTS / "runs.dvc", clone.folder / RESULTS)
    assert "dvc push" in clone.restore(exits=2)
    for checkout in (study, clone):
        checkout.run("dvc", "remote", "add", "--default", "store", str(remote))
    study.run("dvc", "push", f"{RESULTS}/runs.dvc")
    clone.restore()
    assert clone.files("runs/**/*") == study.files("runs/**/*")
    assert clone.pending() == set()
    clone.configure(evaluation={"attempts": 6})
    assert "miri 1 evaluate" in clone.pending()


@pytest.mark.slow
def test_a_rollout_that_is_run_again_gives_the_same_episodes_and_worlds(study):
    episodes = f"{RUN}/generation_02/episodes.jsonl"

    def results():
        printed = {"actions": {"__all__": {"output"}}}  # `df` and `date` print what changes
        attempts = read_records(study.folder / episodes, Episode)
        return [e.model_dump(exclude=printed) for e in attempts], study.files("runs/**/fleet.json")

    before = results()
    (study.folder / episodes).write_text("cut short")
    study.study("--force", episodes)
    assert results() == before


@pytest.mark.slow
def test_rows_that_are_all_too_long_stop_training(study):
    study.configure(training={"pack_tokens": 8})
    output = study.study("--until", "train_lora", exits=1)
    assert "No success is left to train on" in output
    assert "Traceback" not in output


def test_dvc_repro_draws_from_tables_alone_and_leaves_the_runs_be(study):
    before = study.files("runs/**/*")
    output = study.run("dvc", "repro", "figure_cluster_maps", PYTHONPROFILEIMPORTTIME="1")
    assert " seaborn\n" in output
    assert " torch\n" not in output
    reference = (study.folder / "figures/cluster_maps.png").read_bytes()
    params = study.folder / "params.yaml"
    params.write_text(re.sub(r"(?m)^tables: .*", f"tables: {RESULTS}/tables", params.read_text()))
    study.run("dvc", "repro", "figure_cluster_maps")
    own = (study.folder / "figures/cluster_maps.png").read_bytes()
    assert reference != own == (study.folder / RESULTS / "figures/cluster_maps.png").read_bytes()
    assert study.files("runs/**/*") == before


def test_a_missing_sandbox_stops_the_study_and_runs_nothing_on_the_host(study, tmp_path_factory):
    if Path(sys.executable).with_name("bwrap").exists():
        pytest.skip("bubblewrap lies beside Python, where it cannot be hidden")
    bare = tmp_path_factory.mktemp("bare")
    for program in ("bash", "which"):  # Snakemake's Slurm plugin calls the second on import
        (bare / program).symlink_to(shutil.which(program))
    export = f"{RUN}/generation_01/exports/sft/rows.jsonl"
    output = study.study("--force", export, exits=1, PATH=str(bare))
    assert "apt-get install bubblewrap" in output
    assert "Traceback" not in output
    assert study.pending() == set()  # so it stopped before it had set any work aside
