"""The workflow against a mock of vLLM, with a model of random weights."""

import json
import sqlite3
from contextlib import closing

import pytest
from mock_vllm import mock_vllm
from small_world import small_checkout

pytestmark = [pytest.mark.study, pytest.mark.slow]
SEED = "results/smoke/runs/seed_0"
STUDY = {
    "name": "smoke",
    "generations": 2,
    "lineages": {"own": {"objective": "elite_replay"}},
    "model": {"name": "model", "device": "cpu", "dtype": "float32"},
    "server": {"kind": "vllm"},
    "labeler": {"kind": "parse_tree"},
    "world": {"kind": "own.Openings", "hosts": 2},
    "sampling": {"temperature": 1, "max_new_tokens": 6},
    "rl": {"steps": 2, "prompts": 2, "attempts": 4, "learning_rate": 0.01},
    "search": {"questions": 4, "seeds": 4, "rounds": 1, "targets": 1, "control": False},
    "rollout": {"rounds": 1, "attempts": 2, "first_attempts": 2},
    "evaluation": {"hosts_per_niche": 2, "attempts": 2, "k": 2},
    "offline": {"runs": 2, "episodes": 2},
    "humaneval": {"problems": 1, "max_new_tokens": 2},
}


def test_one_server_samples_for_all_of_a_generations_jobs(tmp_path, monkeypatch, public_data):
    monkeypatch.setenv("WINNOW_DATA", str(public_data("humaneval").parent))
    study, folder = small_checkout(tmp_path, STUDY), f"{SEED}/own/generation_01"
    names = ("evaluation.json", "offline.json", "humaneval.json", "fleet.json")
    with mock_vllm(tmp_path, monkeypatch) as servers:
        study.study("--cores", "1", "--", *(f"{folder}/{name}" for name in names))
    (server,) = servers.values()
    canaries, attempts = 24, {"rollout": 4, "evaluate": 4, "offline": 4, "humaneval": 1}
    assert server.calls.count("completions") == canaries + sum(attempts.values())
    assert all((tmp_path / folder / name).exists() for name in names)
    assert not list(tmp_path.glob(".snakemake/journals/*"))


def test_the_search_training_and_transfer_all_sample_from_vllm(tmp_path, monkeypatch):
    (home := tmp_path / "data/spider/database/shop").mkdir(parents=True)
    with closing(sqlite3.connect(home / "shop.sqlite")) as database:
        database.executescript("CREATE TABLE t (a); INSERT INTO t VALUES (1);")
    planted = [{"db_id": "shop", "question": "Which a?", "query": "SELECT a FROM t"}]
    (tmp_path / "data/spider/dev.json").write_text(json.dumps(planted))
    monkeypatch.setenv("WINNOW_DATA", str(tmp_path / "data"))
    study = small_checkout(tmp_path, STUDY)
    benchmarks = {"spider": {"attempts": 3, "max_new_tokens": 2}}
    study.configure(rl={"sampler": "server", "weights": "full"}, benchmarks=benchmarks)
    with mock_vllm(tmp_path, monkeypatch) as servers:
        study.study("--", f"{SEED}/own/generation_02/transfer.json")
    search, training, transfer = (it.calls.count("completions") for it in servers.values())
    assert (search, training, transfer) == (24 + 4 * (4 + 2), 2 * (24 + 2 * 4), 24 + 3)
