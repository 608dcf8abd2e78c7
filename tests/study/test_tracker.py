"""Measures on their way to TensorBoard and W&B, from a study that has finished."""

import re
import struct
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pandas as pd
import pytest
from released import unpack

from winnow.config.layers import read_study
from winnow.errors import WinnowError
from winnow.study.launch import snakemake_command
from winnow.study.watch.measures import Point
from winnow.study.watch.tensorboard import TensorBoard
from winnow.study.watch.tracker import Tracker, feeds_of

RESULTS = Path("results/study")
LINEAGE = RESULTS / "runs/seed_0/recent"
# What TensorBoard 2.22's own RecordWriter wrote for the event in the first test.
GOLDEN = "1a00000000000000129bd82d09000000000000f83f10ac022a0c0a0a0a03612f62150000803ef9cde7ed"


@pytest.fixture(autouse=True)
def finished(tmp_path, monkeypatch):
    monkeypatch.chdir(unpack("finished", tmp_path))


@pytest.fixture
def wandb(monkeypatch):
    fake = MagicMock(Error=ConnectionError)
    fake.setup.return_value = SimpleNamespace(settings=SimpleNamespace(mode="online"))
    monkeypatch.setitem(sys.modules, "wandb", fake)
    return fake


def study(*assignments):
    return read_study([], assignments).study


def track(*assignments):
    tracker = Tracker(study(*assignments))
    tracker.start()
    tracker.finish()
    return tracker.take_messages()


def curve(name, run="recent/seed_0"):
    """The steps and values of a scalar, in the order of the run's one event file."""
    (file,) = (RESULTS / "tensorboard" / run).glob("*tfevents*")
    found = re.findall(rb"(?s)\x10(.)\*.\n.\n." + name.encode() + rb"\x15(.{4})", file.read_bytes())
    return {step[0]: struct.unpack("<f", value)[0] for step, value in found}, len(found)


def test_an_event_is_written_as_tensorboard_writes_it(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1.5)
    TensorBoard(tmp_path).write(".", "1", [Point(300, "a/b", 0.25)])
    (file,) = tmp_path.glob("*tfevents*")
    assert file.read_bytes().endswith(bytes.fromhex(GOLDEN))


def test_the_curves_are_those_of_the_table_and_a_second_run_adds_nothing():
    assert track() == track() == []
    table = pd.read_csv(RESULTS / "tables/generations.csv").set_index("generation")
    columns = {"unseen/pass_at_1": "pass_at_1", "unseen/pass_at_4": "pass_at_k"}
    columns |= {"rollout/success_rate": "success_rate", "diversity/clusters": "clusters"}
    for name, column in columns.items():
        assert curve(name) == (pytest.approx(table[column].to_dict(), abs=1e-5), 3)
    assert curve("training/rows") == (table.training_rows[1:].to_dict(), 2)


def test_a_measure_arrives_when_its_job_and_that_of_each_generation_before_have_finished():
    proof = LINEAGE / "generation_02/provenance/evaluate.json"
    aside = proof.rename("aside")
    (feed,) = feeds_of(study(), TensorBoard(RESULTS / "tensorboard"))
    feed.pass_on()
    assert (curve("unseen/pass_at_1")[1], curve("rollout/success_rate")[1]) == (1, 3)
    aside.rename(proof)
    feed.pass_on()
    assert list(curve("unseen/pass_at_1")[0]) == [1, 2, 3]


def test_a_lineage_has_the_generations_that_it_shares():
    track("lineages.other.retention=all")
    assert curve("unseen/pass_at_1", "other/seed_0") == curve("unseen/pass_at_1")


def test_replaced_work_leaves_tensorboard_and_starts_a_new_run_in_wandb(wandb):
    track("wandb.project=mine")
    (LINEAGE / "generation_03/provenance/evaluate.json").unlink()
    track("wandb.project=mine")
    assert list(curve("unseen/pass_at_1")[0]) == [1, 2]
    assert len({call.kwargs["id"] for call in wandb.init.call_args_list}) == 2


def test_wandb_gets_each_measure_once_in_one_run_and_no_token(wandb):
    asked = "wandb.project=mine", "labeler.url=http://127.0.0.1:1/s3cr3t/v1"
    asked += ("server.arguments=[--api-key, s3cr3t]",)
    track()
    assert not wandb.mock_calls
    for generations in (2, 3, 3):
        assert track(*asked, f"generations={generations}") == []
    first, second = (call.kwargs for call in wandb.init.call_args_list)
    assert (first["project"], first["group"], first["name"]) == ("mine", "study", "recent/seed_0")
    assert first["id"] == second["id"] and "s3cr3t" not in str(first)
    logged = [call.args[0] for call in wandb.init.return_value.log.call_args_list]
    sent = [(row["generation"], row["unseen/pass_at_1"]) for row in logged]
    assert sent == list(curve("unseen/pass_at_1")[0].items())
    assert wandb.init.return_value.finish.call_count == 2


def test_a_failure_of_wandb_is_a_warning_and_the_next_run_makes_up_for_it(wandb):
    wandb.init.side_effect = ConnectionError("no route")
    (warning,) = track("wandb.project=mine")
    assert "W&B" in warning and "no route" in warning and curve("unseen/pass_at_1")[1] == 3
    wandb.init.side_effect = None
    track("wandb.project=mine")
    assert wandb.init.return_value.log.call_count == 3


def test_wandb_that_is_missing_or_not_logged_in_stops_the_run_before_it_starts(wandb, monkeypatch):
    wandb.login.side_effect = ConnectionError("no key")
    with pytest.raises(WinnowError, match="wandb login"):
        Tracker(study("wandb.project=mine"))
    monkeypatch.setitem(sys.modules, "wandb", None)
    with pytest.raises(WinnowError, match="pip install wandb"):
        Tracker(study("wandb.project=mine"))


@pytest.mark.parametrize("sweep", ["sweep={}", "sweep={training.steps: [2, 3]}"])
def test_the_wandb_settings_never_reach_snakemake_and_so_rerun_nothing(sweep):
    tracked = study(sweep, "wandb.project=mine", "wandb.entity=us")
    assert tracked.wandb.project == "mine"
    # The config file's name holds a hash of its content.
    assert snakemake_command(tracked, 1) == snakemake_command(study(sweep), 1)
