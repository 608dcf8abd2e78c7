"""Packing a study, and rebuilding its tables and adapters from the packs.

The study is the small one that the first release stored, whose model has random weights.
"""

import json
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from checkout import Checkout
from released import unpack
from typer.testing import CliRunner

from winnow.cli import app
from winnow.config.layers import read_study
from winnow.config.load import ROOT
from winnow.errors import WinnowError
from winnow.records import Episode, Message, TrainingRow, read_records
from winnow.study.reference import __main__ as commands
from winnow.study.reference.manifest import (
    Manifest,
    generation_folder,
    pack_folder,
    read_manifests,
    require_one_study,
)
from winnow.study.reference.packing import pack_study
from winnow.study.reference.parquet import Pack, training_rows
from winnow.study.reference.unpacking import training_set

RESULTS, REFERENCE = Path("results/study"), Path("reference")
RUNS = RESULTS / "runs"


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    folder = unpack("finished", tmp_path_factory.mktemp("packed"))
    commands.add(folder / RESULTS, folder / REFERENCE)
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(packed, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(packed, tmp_path / "copy"))
    monkeypatch.syspath_prepend(Path.cwd())  # ahead of the copies that earlier tests loaded from
    yield
    for module in ("own", "helper"):  # the study's world
        sys.modules.pop(module, None)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def edit(files, old, new):
    for file in files:
        file.write_text(file.read_text().replace(old, new))


def copy_seed(number):
    return shutil.copytree(RUNS / "seed_0", RUNS / f"seed_{number}")


def retrain(*options, generation=3):
    words = f"retrain {REFERENCE} --seed 0 --lineage recent --generation {generation} --out again"
    return CliRunner().invoke(app, [*words.split(), *options], catch_exceptions=False).output


def test_a_pack_gives_back_every_episode_and_training_row():
    (manifest,) = read_manifests(REFERENCE)
    pack, reasons = Pack(pack_folder(REFERENCE, 0), manifest), set()
    for it in manifest.stored:
        folder = generation_folder(RUNS / "seed_0", it)
        for name in ("episodes.jsonl", "evaluation_episodes.jsonl"):
            assert pack.episodes(it, name) == read_records(folder / name, Episode)
        assert pack.records(it)["replays.json"] == (folder / "replays.json").read_text()
        if it.generation > 1:
            rows = training_set(pack, manifest, it)
            assert rows == read_records(folder / "training_set.jsonl", TrainingRow)
            reasons |= {row.reason for row in rows}
    assert "rehearsal" in reasons


def test_a_pack_keeps_the_stock_and_leaves_out_the_states_of_the_worlds():
    (manifest,) = read_manifests(REFERENCE)
    it = manifest.stored[-1]
    records = Pack(pack_folder(REFERENCE, 0), manifest).records(it)
    fleet = json.loads((generation_folder(RUNS / "seed_0", it) / "fleet.json").read_text())
    assert fleet["states"] and "states.jsonl" not in records
    assert json.loads(records["fleet.json"]) == fleet | {"states": []}


def test_a_row_that_a_rule_has_rewritten_is_stored_whole():
    it = read_manifests(REFERENCE)[0].stored[-1]
    row = TrainingRow(messages=[Message(role="assistant", content="1")], source="a")
    weighted = row.model_copy(update={"weight": 2.0})
    rewritten = row.model_copy(update={"messages": [Message(role="assistant", content="2")]})
    stored = training_rows([weighted, rewritten], [row], it)
    assert [it["whole"] for it in stored] == [None, rewritten.model_dump_json()]


def test_the_rebuilt_tables_have_the_scores_and_counts_of_the_run():
    compared = {
        "generations": ["lineage", "successes", "training_rows", "pass_at_1", "entropy", "hours"],
        "niches": ["niche", "stock", "successes", "pass_at_k"],
        "buffer": ["source_generation", "rows", "still_works"],
    }
    for name, columns in compared.items():
        tables = (pd.read_csv(it / f"tables/{name}.csv")[columns] for it in (REFERENCE, RESULTS))
        pd.testing.assert_frame_equal(*tables)


def test_a_new_seed_in_another_dtype_changes_no_earlier_pack():
    edit((REFERENCE / "packs").glob("*/manifest.json"), '"shards": 1', '"shards":  1')
    before = contents(REFERENCE / "packs")
    edit(copy_seed(1).rglob("provenance/*.json"), "float32", "bfloat16")
    commands.add(RESULTS, REFERENCE)
    assert before.items() < contents(REFERENCE / "packs").items()
    table = pd.read_csv(REFERENCE / "tables/generations.csv")
    assert set(zip(table.seed, table.dtype, strict=True)) == {(0, "float32"), (1, "bfloat16")}

    (REFERENCE / "packs/seed_0/manifest.json").write_text("not needed for seed 1")
    shutil.copytree(REFERENCE / "embeddings", "alone/embeddings")
    commands.tables(REFERENCE, [1], Path("alone"))
    alone = pd.read_csv("alone/tables/generations.csv")
    pd.testing.assert_frame_equal(alone, table[table.seed == 1].reset_index(drop=True))


def test_seeds_that_are_unfinished_or_left_from_other_settings_are_left_out(caplog):
    (copy_seed(1) / "recent/generation_03/provenance/evaluate.json").unlink()
    edit(copy_seed(2).rglob("provenance/train_lora.json"), '"steps": 3', '"steps": 4')
    edit(copy_seed(3).rglob("provenance/retain.json"), '"all"', '"window:1"')
    assert pack_study(RESULTS, REFERENCE) == [0]
    for reason in ("`evaluate` has not finished", "training.steps = 4", "rule of `recent`"):
        assert reason in caplog.text


def test_a_study_that_has_no_tables_yet_is_packed_with_its_config():
    shutil.rmtree(RESULTS / "tables")
    with pytest.raises(WinnowError, match="give its --config"):
        pack_study(RESULTS, Path("other"))
    assert pack_study(RESULTS, Path("other"), Path("config.yaml")) == [0]
    packs = (pack_folder(it, 0) / "episodes.parquet" for it in (REFERENCE, Path("other")))
    assert len({file.read_bytes() for file in packs}) == 1


def test_a_seed_of_another_experiment_is_refused():
    (RUNS / "seed_0").rename(RUNS / "seed_1")
    files = [RESULTS / "tables/study.json", *RUNS.rglob("provenance/*.json")]
    edit(files, '"hosts": 6', '"hosts": 7')
    with pytest.raises(WinnowError, match="seed 0 and seed 1, which differ in `world`"):
        pack_study(RESULTS, REFERENCE)
    assert not pack_folder(REFERENCE, 1).exists()


def test_damaged_runs_are_not_packed():
    episodes = RUNS / "seed_0/recent/generation_02/episodes.jsonl"
    episodes.write_text(episodes.read_text().splitlines(keepends=True)[0])
    with pytest.raises(WinnowError, match=r"episodes\.jsonl was cut short"):
        pack_study(RESULTS, Path("other"))
    episodes.unlink()
    with pytest.raises(WinnowError, match=r"episodes\.jsonl is missing"):
        pack_study(RESULTS, Path("other"))


def test_a_damaged_pack_is_named_and_packing_again_mends_it():
    file = pack_folder(REFERENCE, 0) / "episodes.parquet"
    whole = file.read_bytes()
    file.write_bytes(whole[:100])
    with pytest.raises(WinnowError, match=r"episodes\.parquet is missing, or not as it was packed"):
        commands.tables(REFERENCE)
    pack_study(RESULTS, REFERENCE)
    assert file.read_bytes() == whole


def test_no_command_replaces_tables_that_it_should_not():
    with pytest.raises(WinnowError, match="--seed needs --out"):
        commands.rebuild(REFERENCE, seeds=[0])
    with pytest.raises(WinnowError, match="is where a study ran"):
        commands.rebuild(REFERENCE, out=RESULTS)
    Path("mine/tables").mkdir(parents=True)
    Path("mine/tables/generations.csv").write_text("my own")
    with pytest.raises(WinnowError, match="would be lost"):
        commands.rebuild(REFERENCE, out=Path("mine"))


def test_a_study_of_objectives_keeps_its_tables_only(tmp_path):
    results = unpack("objectives", tmp_path / "objectives") / RESULTS
    commands.add(results, Path("kept"))
    assert Path("kept/measures.csv").read_text() == (results / "tables/measures.csv").read_text()
    with pytest.raises(WinnowError, match="has tables only"):
        commands.rebuild(Path("kept"))


def test_an_adapter_is_trained_again_from_the_pack_alone():
    original = RUNS / "seed_0/recent/generation_03/training.json"
    losses = json.loads(original.read_text())["losses"]
    shutil.rmtree("results")
    said = retrain("--evaluate")
    assert "The adapter in again/adapter has" in said
    assert said.count("within") == 2
    assert json.loads(Path("again/training.json").read_text())["losses"] == pytest.approx(
        losses, abs=1e-3
    )
    with pytest.raises(WinnowError, match="holds other files"):
        retrain(generation=2)


def test_retrain_lists_the_choices():
    with pytest.raises(WinnowError, match=r"no generation `9`\. Choose from: 1, 2, 3"):
        retrain(generation=9)
    with pytest.raises(WinnowError, match="had no warm start"):
        retrain("--warm-start", "model")


@pytest.mark.parametrize("name", ["retention", "retention_gradual", "retention_reset"])
def test_a_seed_of_todays_config_can_join_the_shipped_ones(name):
    shipped = read_manifests(reference := ROOT / "results/reference" / name)
    settings = read_study([Path(name)]).study.model_dump(mode="json")
    new = Manifest.model_validate(shipped[0].model_dump() | {"seed": 16, "settings": settings})
    require_one_study([*shipped, new], reference)
    settings["generations"] += 1
    other = Manifest.model_validate(new.model_dump() | {"settings": settings})
    with pytest.raises(WinnowError, match="differ in `generations`"):
        require_one_study([*shipped, other], reference)


def test_what_dvc_rebuilds_is_shipped_and_all_of_it_is_under_40_mb():
    stages = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
    for study in yaml.safe_load((ROOT / "params.yaml").read_text())["references"]:
        for stage in (stages["embed"]["do"], stages["tables"]["do"]):
            for path in (*stage["deps"], *stage["outs"][0]):
                assert (ROOT / path.replace("${item}", study)).exists()
        seeds = [it.seed for it in read_manifests(ROOT / "results/reference" / study)]
        table = pd.read_csv(ROOT / "results/reference" / study / "tables/generations.csv")
        assert list(table.seed.unique()) == seeds
    assert sum(file.stat().st_size for file in (ROOT / "results/reference").rglob("*")) < 40e6


@pytest.mark.slow
def test_another_embedder_in_params_yaml_redraws_the_maps(tmp_path):
    from sentence_transformers import SentenceTransformer

    from winnow.config.settings import EmbedderSettings
    from winnow.util.hub import model_folder

    usual, clone = EmbedderSettings().name, Checkout.fresh(tmp_path / "clone")
    other = SentenceTransformer(str(model_folder(usual, None)), truncate_dim=32)
    other.save(str(tmp_path / "other"))
    shutil.rmtree(clone.folder / "results/reference")
    shutil.copytree(REFERENCE, clone.folder / "results/reference/study")
    params = yaml.safe_load((ROOT / "params.yaml").read_text())
    params |= {"references": ["study"], "tables": "results/reference/study/tables"}
    maps = []
    for embedder in (usual, str(tmp_path / "other")):
        (clone.folder / "params.yaml").write_text(yaml.safe_dump(params | {"embedder": embedder}))
        assert "Running stage 'embed@study'" in clone.run("dvc", "repro", "figure_cluster_maps")
        maps.append((clone.folder / "figures/cluster_maps.csv").read_text())
    assert maps[0] != maps[1]
    assert "Running stage" not in clone.run("dvc", "repro", "figure_cluster_maps")


@pytest.mark.slow
def test_the_packs_give_the_tables_and_adapters_that_the_workflow_gave(caplog):
    """The study has a warm start, a fork that re-seeds from the archive, and offline runs."""
    shutil.rmtree("results")
    shutil.rmtree(REFERENCE)
    edit([Path("own.py")], '{"prompt": line}', '{"prompt": line, "solutions": ["7", "8"]}')
    fork = {"lineage": "recent", "generation": 3}
    config = yaml.safe_load(Path("config.yaml").read_text())
    config["lineages"]["best"] = {"retention": {"generations": "top:1", "reseed": 2}, "fork": fork}
    config["warm_start"] = {"steps": 2, "seed": 7, "packing": "sorted"}
    config["offline"] = {"runs": 1, "episodes": 4, "every": 2}
    Path("config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    target = str(RESULTS / "tables/generations.csv")
    Checkout(Path.cwd()).run("winnow", "run", "--cores=1", target, PYTHONPATH=str(ROOT / "src"))

    commands.add(RESULTS, REFERENCE)
    for file in RESULTS.glob("tables/*.csv"):
        rebuilt = pd.read_csv(REFERENCE / "tables" / file.name)
        rebuilt = rebuilt.drop(columns="dtype", errors="ignore")
        pd.testing.assert_frame_equal(rebuilt, pd.read_csv(file), atol=1e-4)
    episodes = pd.read_parquet(REFERENCE / "packs/seed_0/episodes.parquet")
    assert set(episodes[episodes.file == "offline_episodes.jsonl"].generation) == {1, 3}

    shutil.rmtree("results")
    for _ in range(2):
        assert retrain().count("has the same hash") == 2
    assert caplog.text.count("Training the warm start") == 1
