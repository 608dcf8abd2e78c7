"""Studies that start from a fresh checkout and go wrong, or give nothing."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import pytest
from checkout import RESULTS, RUN, Checkout

pytestmark = pytest.mark.study


@pytest.fixture
def fresh(tmp_path):
    return Checkout.fresh(tmp_path)


@pytest.mark.slow
def test_a_study_with_no_success_ends_with_a_defined_result(fresh):
    fresh.configure(
        world={"min_gain": 10**9, "hosts": 1},
        rollout={"first_attempts": 4, "attempts": 4},
        rehearsal={"share": 0},
        evaluation={"hosts_per_niche": 1, "attempts": 4},
    )
    output = fresh.study()
    assert "no success, so the export is empty" in output
    assert "Traceback" not in output
    assert "Warning" not in output
    file = fresh.folder / RESULTS / "tables/generations.csv"
    table = pd.read_csv(file, keep_default_na=False)
    assert list(table.success_rate) == list(table.clusters) == list(table.training_rows) == [0, 0]
    assert list(table.variance) == ["", ""]
    assert "no success" in table.notes[0]
    assert "base model again" in table.notes[1]
    training = json.loads((fresh.folder / RUN / "generation_02/training.json").read_text())
    assert (training["trained"], training["losses"]) == (False, [])


def test_a_misspelt_key_stops_before_any_job(fresh):
    fresh.configure(training={"stpes": 3})
    output = fresh.study(exits=1)
    assert "config/smoke.yaml: `training.stpes` is not a setting. Did you mean `steps`?" in output
    assert "common.smk" not in output
    assert "Traceback" not in output


class EmptyHub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404)
        self.send_header("X-Error-Code", "RepoNotFound")
        self.end_headers()


def test_an_unknown_model_is_explained(fresh):
    fresh.configure(model={"name": "nobody/no-such-model"})
    with HTTPServer(("127.0.0.1", 0), EmptyHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{hub.server_port}"
        output = fresh.study("--until", "pin_model", exits=1, HF_ENDPOINT=address)
        hub.shutdown()
    assert "`nobody/no-such-model` could not be loaded" in output
    assert "Check model.name" in output
    assert "Traceback" not in output


def test_the_snakefile_that_the_catalogue_looks_for_is_the_same_workflow(fresh):
    assert "/smoke/logs/seed_0/miri" in fresh.study(
        "--dry-run", "--snakefile", "workflow/Snakefile"
    )


def test_the_default_config_is_loaded_only_when_no_other_is_given(fresh):
    assert "results/quick/runs/seed_12/top-3" in fresh.run("snakemake", "--dry-run")
    assert "katalin" not in fresh.study("--dry-run")
