"""`winnow show`, `export` and `chat`, on stored studies of a model with random weights."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from checkout import Checkout
from peft import PeftModel
from released import unpack
from transformers import AutoModelForCausalLM, AutoTokenizer
from typer.testing import CliRunner

from winnow.cli import app
from winnow.config.load import ROOT
from winnow.errors import WinnowError
from winnow.study.reference.finished import study_of
from winnow.study.using.choice import choose
from winnow.study.using.stored import StoredStudy
from winnow.util.terminal import quoted

RESULTS = Path("results/study")
LINEAGE = RESULTS / "runs/seed_0/recent"


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(unpack("finished", tmp_path / "study"))


def winnow(command, exits=0, typed=None):
    result = CliRunner().invoke(app, command.split(), input=typed, catch_exceptions=False)
    assert result.exit_code == exits, result.output
    return result.stdout


def shown(options):
    return list(map(json.loads, winnow(f"show --json --limit 0 {options}").splitlines()))


def stored(generation, file="evaluation_episodes.jsonl"):
    lines = (LINEAGE / f"generation_0{generation}" / file).read_text().splitlines()
    return list(map(json.loads, lines))


def test_show_filters_as_the_stored_episodes_say():
    episodes = stored(2)
    task, chosen = episodes[0]["task_id"], "--generation 2 --worlds unseen"
    for options, matches in {
        "--outcome success": lambda it: it["success"],
        "--outcome failure": lambda it: not it["success"],
        "--reason CUT": lambda it: "cut off" in (it["reason"] or ""),
        f"--task {task}": lambda it: it["task_id"] == task,
    }.items():
        expected = [it["id"] for it in episodes if matches(it)]
        assert [it["id"] for it in shown(f"{chosen} {options}")] == expected != []
    basin = shown("--outcome success")[0]["basin"].split()[0]
    assert all(basin in it["basin"] for it in shown(f"--basin {basin}"))
    winnow("show --reason unheard-of", exits=1)
    with pytest.raises(WinnowError, match=r"no lineage `other`\. Choose from: recent"):
        winnow("show --lineage other")


def test_show_counts_the_reasons_prints_five_and_follows_a_task():
    failed = sum(not it["success"] for it in stored(1))
    counted = winnow(f"show {RESULTS} --generation 1 --worlds unseen --reasons")
    assert counted.startswith(f"{failed} of {len(stored(1))} attempts failed.")
    assert winnow("show --outcome failure --full --limit 5").count("  assistant:\n") == 5
    task = stored(1)[0]["task_id"]
    rows = winnow(f"show --follow {task}").splitlines()[-3:]
    for generation, row in enumerate(rows, 1):
        solved = sum(it["success"] for it in stored(generation) if it["task_id"] == task)
        assert row.split()[:4] == [str(generation), str(solved), "of", "8"]


def test_show_reads_a_study_that_is_still_running():
    shutil.rmtree(LINEAGE / "generation_03")
    (LINEAGE / "generation_02/diversity.json").unlink()
    assert {(it["generation"], bool(it["basin"])) for it in shown("")} == {(1, True), (2, False)}


@pytest.mark.parametrize("view", ["", "--full", "--reasons", "--json", "--follow TASK"])
def test_a_models_text_cannot_steer_the_terminal(view):
    planted, text = stored(1)[0], "\x1b]0;title\x07\x9b2J\u202eevil\rover"
    planted["messages"][-1]["content"] = planted["reason"] = text
    planted |= {"success": False, "status": "ok", "task_id": "TASK"}
    (LINEAGE / "generation_01/evaluation_episodes.jsonl").write_text(json.dumps(planted))
    said = winnow(f"show --generation 1 --worlds unseen {view}")
    assert "evil" in said and said.replace("\n", "").isprintable()
    assert quoted("a\n  success") == ["  | a", "  |   success"]


def assert_same_model(folder, *adapters):
    expected = AutoModelForCausalLM.from_pretrained("model")
    for adapter in adapters:
        expected = PeftModel.from_pretrained(expected, adapter).merge_and_unload()
    exported = AutoModelForCausalLM.from_pretrained(folder).float()
    ids = AutoTokenizer.from_pretrained(folder)("12", return_tensors="pt").input_ids
    with torch.no_grad():
        torch.testing.assert_close(exported(ids).logits, expected(ids).logits)


def test_an_export_is_the_generations_model_and_replaces_only_its_own_files():
    winnow("export --out out")
    assert_same_model("out", LINEAGE / "generation_03/adapter")
    assert AutoTokenizer.from_pretrained("out").chat_template
    card = Path("out/README.md").read_text()
    assert "no warm start" in card and "successes in generations 1, 2" in card
    winnow("export --generation 1 --out out")
    assert_same_model("out")
    Path("out/README.md").write_text("My own words.")
    for out in ("out", "model", "config.yaml", "."):
        with pytest.raises(WinnowError, match="Name another --out"):
            winnow(f"export --out {out}")
    assert Path("out/README.md").read_text() == "My own words."


def test_the_best_model_can_be_exported_from_another_folder(tmp_path, monkeypatch):
    table = pd.read_csv(RESULTS / "tables/generations.csv")
    monkeypatch.chdir(tmp_path)
    winnow(f"export study/{RESULTS} --best pass_at_1 --out best")
    manifest = json.loads(Path("best/winnow_export.json").read_text())
    assert manifest["generation"] == table.generation[table.pass_at_1.idxmax()]
    assert "highest `pass_at_1` of 3 models" in Path("best/README.md").read_text()
    with pytest.raises(WinnowError, match="no measure `luck`"):
        winnow(f"export study/{RESULTS} --best luck --out best")


@pytest.mark.slow
def test_no_library_prints_anything_during_an_export():
    said = Checkout(Path.cwd()).run("winnow", "export", "--out=out", PYTHONPATH=str(ROOT / "src"))
    assert [line.split()[0] for line in said.splitlines()] == ["Exporting", "The"]


def test_a_tie_for_the_best_model_is_declared():
    stored = StoredStudy(study_of(RESULTS), RESULTS)
    assert choose(stored, None, None, None, "k").choice.endswith("the first of 3 that tie.")
    assert "tie" not in choose(stored, None, None, None, "entropy").choice


def test_the_card_of_an_objective_declares_its_warm_start(tmp_path, monkeypatch):
    monkeypatch.chdir(unpack("objectives", tmp_path / "objectives"))
    with pytest.raises(WinnowError, match="has several lineages"):
        winnow("export --out out")
    winnow("export --best pass_at_1 --generation 2 --out out")
    card = Path("out/README.md").read_text()
    assert "**It had a supervised warm start**" in card and "on-policy steps" in card


@pytest.mark.parametrize(
    ("file", "said"),
    [
        ("model/config.json", "has changed since the study ran"),
        (LINEAGE / "generation_03/adapter/adapter_model.safetensors", "cut short or edited"),
    ],
)
def test_a_model_whose_parts_have_changed_is_not_exported(file, said):
    Path(file).write_text("{}")
    with pytest.raises(WinnowError, match=said):
        winnow("export --out out")
    assert not Path("out").exists()


def test_chat_gives_the_same_reply_from_the_study_and_from_its_export():
    winnow("export --out out")
    replies = [winnow(f"chat {it} --max-new-tokens 8", typed="12") for it in (RESULTS, "out")]
    assert replies[0] == replies[1] != ""
