"""Finished work is neither lost nor mixed. The model has random weights, and says digits."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from checkout import Checkout
from planning import due, planned
from released import assert_same_tables, unpack

from winnow.config.load import ROOT
from winnow.config.settings import LabelerSettings
from winnow.records import read_record
from winnow.records.diagnosis import Diagnosis, Diversity
from winnow.study.reruns.replaced import set_aside
from winnow.util.files import content_hash

pytestmark = pytest.mark.study
RESULTS = Path("results/study")
FIRST = RESULTS / "runs/seed_0/recent/generation_01"
TOKEN = "s3cr3t-t0ken"
MEASURING = {"embed", "fit_projection", "diversity", "archive"}  # whose results 0.2.0 changes
JUDGING = {"rollout", "verify", "replay", "evaluate"}


def winnow(*arguments, folder=None, **how):
    return Checkout(folder or Path.cwd()).run(
        "winnow", *arguments, **{"PYTHONPATH": str(ROOT / "src")} | how
    )


def contents(folder):
    return {it.relative_to(folder): it.read_bytes() for it in folder.rglob("*") if it.is_file()}


def samples_and_weights(results):
    """The files in runs/ that an upgrade leaves as they are."""
    measures = ("strategies", "embed", "projection", "fit_projection", "diversity", "standing")
    files = contents(results / "runs").items()
    return {name: it for name, it in files if not name.name.startswith((*measures, "archive"))}


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


def rules_with(plan, reason):
    return {it.job.rule for it in plan.replaced if any(reason in c.text for c in it.changes)}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The study that the first release finished, after one run of today's code."""
    folder = unpack("finished", tmp_path_factory.mktemp("released"))
    before = unpack("finished", tmp_path_factory.mktemp("before")) / RESULTS
    winnow("run", folder=folder)
    assert samples_and_weights(folder / RESULTS) == samples_and_weights(before)
    for name in ("basins", "strategies"):  # replies that were cut off now have their own summary
        old, new = (pd.read_csv(it / f"tables/{name}.csv") for it in (before, folder / RESULTS))
        counts = (it.groupby("generation")[["attempts", "successes"]].sum() for it in (old, new))
        pd.testing.assert_frame_equal(*counts)
        (before / f"tables/{name}.csv").unlink()
    judged_anew = "_(low|high)$|^(verdict|notes)$|truncated|failure"
    assert_same_tables(folder / RESULTS, before, without=judged_anew, at_least=3)
    return folder


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    """The same study, run from nothing in a git repository. An unused URL holds a token."""
    folder = unpack("finished", tmp_path_factory.mktemp("today"))
    shutil.rmtree(folder / "results")
    with (folder / "config.yaml").open("a") as config:
        config.write(f"labeler: {{url: 'http://127.0.0.1:1/{TOKEN}/v1'}}\n")
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    said = winnow("run", folder=folder)
    assert "generation 3 evaluate] success" in said and "Building DAG" not in said
    assert list(folder.glob(f"{RESULTS}/tensorboard/recent/seed_0/*tfevents*"))
    return folder


@pytest.fixture
def enter(tmp_path, monkeypatch):
    """Work in a copy of a study."""
    monkeypatch.chdir(tmp_path)
    return lambda study: shutil.copytree(study, tmp_path, dirs_exist_ok=True)


@pytest.fixture(params=["released", "today"])
def study(request, enter):
    return enter(request.getfixturevalue(request.param))


@pytest.fixture
def untouched(tmp_path, monkeypatch):
    """The released study as today's code first meets it."""
    monkeypatch.chdir(unpack("finished", tmp_path))


# What the first release stored.


def test_todays_code_gives_the_tables_of_the_first_release(released, today):
    assert_same_tables(released / RESULTS, today / RESULTS, atol=1e-3)


def test_the_summary_the_table_the_figure_and_the_report_give_success_one_interval(released):
    results = released / RESULTS
    last = FIRST.with_name("generation_03") / "diversity.json"
    diagnosis = read_record(released / last, Diversity).diagnosis
    reported = diagnosis.generations[-1].evaluation.success_rate
    row = pd.read_csv(results / "tables/generations.csv").iloc[-1]
    point = pd.read_csv(results / "figures/diversity_curve.csv").query("x == 3").iloc[0]
    assert reported.low < reported.high
    expected = pytest.approx((reported.low, reported.high), abs=1e-5)
    assert (row.pass_at_1_low, row.pass_at_1_high) == (point.low, point.high) == expected
    assert f"({reported.low:.1%} to {reported.high:.1%})" in (results / "summary.txt").read_text()


def test_a_study_that_the_first_release_left_half_done_goes_on_to_the_same_tables(
    released, tmp_path
):
    before = samples_and_weights(unpack("half", tmp_path) / RESULTS)
    said = winnow("run", str(RESULTS / "tables/generations.csv"), folder=tmp_path)
    assert "train_lora" not in said.partition("That work is kept")[0]
    assert "generation 2 train_lora" not in said
    assert "generation 2 evaluate] 32 episodes are kept from an earlier try" in said
    assert before.items() <= contents(tmp_path / RESULTS / "runs").items()
    assert_same_tables(released / RESULTS, tmp_path / RESULTS, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "tables"), [("finished", {"tables"}), ("objectives", {"tables", "rl_tables"})]
)
def test_a_study_of_the_first_release_needs_only_its_measures_again_and_shows_its_archives(
    name, tables, tmp_path, monkeypatch
):
    monkeypatch.chdir(unpack(name, tmp_path))
    assert {job.rule for job in planned().due} == {
        *MEASURING,
        *tables,
        "figures",
        "report",
        "snapshot",
    }
    reworded = re.sub(
        r"Its seeds filled (\d+)\. Without the labels: (\d+) and (\d+)\.",
        r"The solutions that it started from filled \1. Counted as structures, which ignore the "
        r"labels, it has \2 and started with \3.",
        Path("archive_show.txt").read_text(),
    )
    assert winnow("archive", "show", str(RESULTS)) == reworded


def test_an_upgrade_stops_before_it_trains_a_lineage_that_read_the_old_basins(today, enter):
    enter(today)
    balanced = "lineages.recent.retention={balance: true}"
    chosen = FIRST.with_name("generation_02") / "training_set.jsonl"
    winnow("run", "--set", balanced, str(chosen))
    assert planned(balanced).obstacles(consented=False) == []
    stored = json.loads((file := FIRST / "provenance/embed.json").read_text())
    file.write_text(json.dumps(stored | {"version": 1}))
    (obstacle,) = (plan := planned(balanced)).obstacles(consented=False)
    assert "this release measures differently, so the run stops" in obstacle
    assert plan.obstacles(consented=True) == []


def test_a_search_that_had_the_first_releases_default_labeler_stops_the_run(tmp_path, monkeypatch):
    monkeypatch.chdir(unpack("objectives", tmp_path))
    former = "HuggingFaceTB/SmolLM2-360M-Instruct"
    provenance = RESULTS.glob("runs/seed_*/provenance/*.json")
    for file in (it for it in provenance if it.stem in ("search", "sample_archive")):
        stored = json.loads(file.read_text())
        stored["settings"]["labeler"]["name"] = former
        file.write_text(json.dumps(stored))
    (obstacle,) = planned(f"labeler.name={LabelerSettings().name}").obstacles(consented=False)
    assert f"To keep the work, set `labeler.name: {former}`" in obstacle
    assert planned("labeler.name=chosen/anew").obstacles(consented=False) == []
    unused = planned(f"labeler.name={LabelerSettings().name}", "labeler.kind=parse_tree")
    assert "search" in rules_with(unused, "`labeler.kind`") - rules_with(unused, "`labeler.name`")


def test_a_diagnosis_of_the_first_release_opens_whole(untouched):
    stored = Path("diagnosis.json")
    opened = read_record(stored, Diagnosis).model_dump(mode="json", exclude_unset=True)
    assert opened == json.loads(stored.read_text())


def test_what_the_first_release_recorded_of_a_users_files_is_still_checked(untouched):
    edit("own.py", "is_right(reply)", "not is_right(reply)")
    edit("model/config.json", '"rms_norm_eps": 1e-06', '"rms_norm_eps": 1e-05')
    plan = planned()
    assert rules_with(plan, "own.py has changed") == JUDGING
    assert rules_with(plan, "model has changed") == {"pin_model"}


def test_a_file_that_the_first_release_did_not_record_stops_the_run_if_it_is_newer(untouched):
    Path("helper.py").touch()
    (obstacle,) = planned().obstacles(consented=False)
    assert "helper.py was saved after" in obstacle
    os.utime("helper.py", (0, 0))
    assert due(planned()) == MEASURING


def test_a_token_in_the_tables_of_the_first_release_is_written_out_of_them(untouched):
    url = f"http://127.0.0.1:1/{TOKEN}/v1"
    stored = json.loads((file := RESULTS / "provenance/tables.json").read_text())
    stored["settings"]["study"]["labeler"]["url"] = url
    file.write_text(json.dumps(stored))
    plan = planned(f"labeler.url={url}")
    assert "tables" in {job.rule for job in plan.due} and due(plan) == MEASURING
    assert TOKEN not in plan.reasons()


# What reruns nothing.


def test_a_copy_with_new_file_times_and_no_snakemake_folder_reruns_nothing(study):
    shutil.rmtree(".snakemake")
    for number, file in enumerate(sorted(Path().rglob("*"), reverse=True)):
        os.utime(file, (1e9 + 10 * number, 1e9 + 10 * number))
    assert "Nothing to be done" in winnow("run")


def test_documents_comments_and_other_spellings_rerun_nothing(study):
    Path("model/README.md").write_text("notes")
    edit("helper.py", "def ", "# A comment.\ndef ")
    plan = planned("model.name=./model", "world.options.folder=./data/")
    assert plan.due == []


def test_a_model_and_data_that_have_moved_rerun_nothing_and_are_read_where_they_are(study):
    planned()
    Path("moved").mkdir()
    for name in ("model", "data"):
        shutil.move(name, "moved")
    (obstacle,) = planned().obstacles(consented=False)
    assert "is missing, so the run stops" in obstacle
    moved = [f"model.name={Path.cwd()}/moved/model", "world.options.folder=moved/data"]
    plan = planned(*moved)
    assert due(plan) == set()
    job = next(it.job for it in plan.jobs if it.job.rule == "rollout")
    assert job.pin("model").name == f"{Path.cwd()}/moved/model"
    edit("moved/data/prompts.txt", "5", "6")
    assert rules_with(planned(*moved), "moved/data/prompts.txt has changed") == JUDGING


def test_options_that_plain_json_lacks_reach_the_world_and_then_rerun_nothing(untouched):
    odd, export = "world.options={folder: data, most: .inf, odd: .nan}", FIRST / "episodes.jsonl"
    edit("own.py", "is_right(reply)", 'self.options["most"] > 1e308')
    winnow("run", "--set", odd, str(export))
    assert '"success":true' in export.read_text()
    assert not any(it.is_due for it in planned(odd).jobs if export in it.job.output_files)


def test_a_rule_that_was_tried_and_taken_back_does_not_take_over_a_shared_generation(today, enter):
    enter(today)
    both = "lineages={all: {retention: all}, recent: {retention: 'window:3'}}"
    tried = RESULTS / "runs/seed_0/all/generation_02/training_set.jsonl"
    winnow("run", "--set", both, "--set", "lineages.all.retention.rows=5", str(tried))
    assert due(planned(both)) == set()


def test_a_readme_beside_a_licence_changes_no_model_of_the_first_release(untouched):
    Path("model/LICENSE").write_text("MIT")
    stored = json.loads((file := RESULTS / "runs/provenance/pin_model.json").read_text())
    stored["settings"]["content"] = content_hash(Path("model"))
    file.write_text(json.dumps(stored))
    Path("model/README.md").write_text("notes")
    assert due(planned()) == MEASURING


def test_an_upgrade_of_python_or_a_package_or_a_new_setting_reruns_nothing(study):
    for file in RESULTS.rglob("provenance/*.json"):
        stored = json.loads(file.read_text())
        stored["packages"] |= {"python": "3.10.0", "numpy": "1.0", "winnow": "0.0"}
        stored["settings"].get("sandbox", {}).pop("files", None)  # as if it had been added since
        file.write_text(json.dumps(stored))
    assert planned().due == []


@pytest.fixture
def next_winnow(tmp_path_factory):
    """A checkout in which a private helper of the worlds has another name."""
    checkout = Checkout.fresh(tmp_path_factory.mktemp("next"))
    shutil.copytree(ROOT / "scripts", checkout.folder / "scripts")
    edit(checkout.folder / "src/winnow/worlds/disk/unpack.py", "_unpack(", "_unpacked(")
    return checkout


def test_a_local_edit_to_winnow_stops_the_run_and_the_same_edit_as_a_release_reruns_nothing(
    released, enter, next_winnow
):
    enter(released)
    how, before = {"PYTHONPATH": str(next_winnow.folder / "src")}, contents(RESULTS / "runs")
    said = winnow("run", exits=1, **how)
    assert "local edit to winnow/worlds/disk/unpack.py" in said and "--replace" in said
    assert contents(RESULTS / "runs") == before
    assert "would stop" not in winnow("run", "--dry-run", "--replace", **how)
    assert "rollout" in next_winnow.run("python", "scripts/record_released_code.py")
    assert "The study is finished" in winnow("status", **how)
    rules = next_winnow.folder / "workflow/rules/history.smk"
    rules.write_text(rules.read_text().replace("version=1", "version=2", 1))
    assert "results of `replay`, from version 1 to 2" in winnow("status", **how)


# What is never mixed.


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("helper.py", '"3"', '"3", "4"'),
        ("own.py", "line}", "line * 2}"),
        ("data/prompts.txt", "5", "6"),
    ],
)
def test_an_edit_to_the_world_or_to_what_it_uses_is_named(study, file, old, new):
    edit(file, old, new)
    plan = planned("generations=4")
    assert rules_with(plan, f"{file} has changed") == JUDGING
    assert not any(it.job.rule in JUDGING and not it.is_due for it in plan.jobs)


def test_new_weights_and_a_new_file_in_the_worlds_folder_are_named(study):
    Path("data/more.txt").touch()
    with Path("model/model.safetensors").open("ab") as weights:
        weights.write(b" ")
    plan = planned()
    assert rules_with(plan, "data/more.txt is new") == JUDGING
    assert rules_with(plan, "model/model.safetensors has changed") == {"pin_model"}


@pytest.mark.parametrize(
    ("assignment", "reason", "rule"),
    [
        ("training.steps=4", "`training.steps` was 3 and is now 4", "train_lora"),
        ("rollout.first_attempts=9", "`rollout.first_attempts` was 8 and is now 9", "rollout"),
        ("rehearsal.answers=3", "`rehearsal.answers` was 2 and is now 3", "rehearse"),
        ("lineages.recent.retention=window:1", 'was "window:3" and is now "window:1"', "retain"),
    ],
)
def test_a_changed_setting_is_named_with_both_its_values(today, enter, assignment, reason, rule):
    enter(today)
    assert rules_with(planned(assignment), reason) == {rule, "tables"}


def test_an_argument_of_the_chat_template_reruns_what_samples(today, enter):
    enter(today)
    plan = planned("model.template.enable_thinking=false")
    reason = "`model.template.enable_thinking` was unset and is now false"
    assert {"rollout", "evaluate", "rehearse"} <= rules_with(plan, reason)


def test_a_rule_that_has_picked_the_same_rows_so_far_reruns_nothing(study):
    assert due(planned("lineages.recent.retention=top:2")) == set()


def test_work_made_from_other_inputs_is_not_taken_for_current(study):
    """As when the weights changed while this seed was left out of `seeds`."""
    stored = json.loads((file := RESULTS / "runs/provenance/pin_model.json").read_text())
    file.write_text(json.dumps(stored | {"outputs": {"model.json": "another hash"}}))
    assert rules_with(planned(), "other inputs") == {"rehearse", "rollout", "evaluate"}


def test_auto_is_settled_once_and_naming_what_it_was_reruns_nothing(tmp_path, monkeypatch):
    """The stored study ran in float32. Today's jobs are on a machine that prefers bfloat16."""
    monkeypatch.chdir(unpack("objectives", tmp_path))
    assert due(planned("model.dtype=float32")) == MEASURING
    assert "train_rl" in rules_with(planned("model.dtype=bfloat16"), '"auto" and is now "bfloat16"')
    from winnow.study.stages import _model

    monkeypatch.setattr(_model, "pick_dtype", lambda settings: "bfloat16")
    job = next(it.job for it in planned().jobs if it.job.rule == "rollout")
    assert _model.model_of(job).dtype == "float32"
    shutil.rmtree(RESULTS / "runs/seed_0")
    assert _model.model_of(job).dtype == "float32"
    (RESULTS / "runs/dtype.json").unlink()
    assert _model.model_of(job).dtype == "bfloat16"


# Before work is replaced, and after.


def test_status_a_dry_run_and_a_run_give_the_same_reasons_and_undo_brings_all_back(study):
    shutil.rmtree(".dvc", ignore_errors=True)  # as mid-study, when nothing is in DVC
    before = contents(RESULTS / "runs")
    edit("helper.py", '"3"', '"3", "4"')
    plan = planned()
    assert "replaces 30 finished jobs" in plan.reasons() and len(plan.due) == 30
    assert plan.reasons() in winnow("status")
    assert plan.reasons() in (dry := winnow("run", "--dry-run"))
    assert ["total", "31"] in [line.split() for line in dry.splitlines()]  # with the rule `all`
    assert contents(RESULTS / "runs") == before

    said = winnow("run", str(FIRST / "verification.json"))
    assert said.index("helper.py has changed") < said.index("winnow undo") < said.index("jobs done")
    replacement = contents(RESULTS / "runs")
    assert replacement != before
    assert rules_with(planned(), "they read what other jobs") >= {"train_lora", "tables"}
    assert planned().recoverable is None
    edit("helper.py", '"3", "4"', '"3"')
    kept = max(RESULTS.glob("replaced/*"))
    assert "helper.py has changed" in winnow("undo")
    assert contents(RESULTS / "runs") == before and due(planned()) == set()
    winnow("undo", str(kept.with_name(str(int(kept.name) + 1))))
    assert contents(RESULTS / "runs") == replacement


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ("--until rehearse --set rehearsal.answers=3", "1 finished job "),
        ("--allowed-rules all figures --forcerun figures", "1 finished job "),
        ("--forceall", "33 finished jobs"),
    ],
)
def test_snakemakes_own_options_decide_how_much_is_replaced(today, options, count):
    assert f"A run replaces {count}" in winnow("run", "-n", *options.split(), folder=today)


def test_replaced_work_that_fits_todays_settings_is_pointed_out(study):
    set_aside(planned("training.steps=4"))
    assert planned("training.steps=4").notices() == []
    assert "saves doing it again" in planned().notices()[0]


# What stays out of git and of the artifacts.


def test_git_stages_neither_dvcs_cache_nor_its_passwords(today, enter):
    enter(today)
    run = Checkout(Path.cwd()).run
    run("dvc", "remote", "add", "--local", "private", "ssh://example.invalid/x")
    run("git", "add", ".")
    staged = run("git", "ls-files").split()
    assert Path(".dvc/config.local").exists() and any(Path(".dvc/cache").iterdir())
    assert {name for name in staged if name.startswith(".dvc/")} == {
        ".dvc/.gitignore",
        ".dvc/config",
    }


def test_a_token_in_a_urls_path_reaches_no_artifact(today):
    stored = contents(today / "results") | contents(today / ".dvc")
    assert b"http://127.0.0.1:1" in stored[Path("study/tables/study.json")]
    assert [name for name, content in stored.items() if TOKEN.encode() in content] == []
