"""`winnow metrics`, and what DVC makes of its files."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from checkout import Checkout
from planted_tables import plant
from released import unpack

from winnow.cli.init import init
from winnow.config.load import ROOT
from winnow.errors import WinnowError
from winnow.results.tables.dvc_metrics import write_metrics
from winnow.results.tables.io import Tables

COMMIT = "git add . && git -c user.name=a -c user.email=a@example.com commit --quiet -m first"


def test_the_metrics_are_means_over_seeds_and_replace_only_their_own_files(tmp_path):
    plant(study := tmp_path / "retention", seeds=(1, 2), rules=("keep-all", "last-3"))
    tables = Tables(study)
    for _ in range(2):
        summary, curves, _ = write_metrics(tables, tmp_path / "metrics")
    table = pd.read_csv(tables.path("generations"))
    means = table[table.lineage == "last-3"].groupby("generation").pass_at_k.mean()
    drawn = pd.read_csv(curves).query("lineage == 'last-3' and measure == 'pass_at_k'")
    assert list(drawn.value) == pytest.approx(list(means), abs=1e-5)
    assert json.loads(summary.read_text())["last-3"]["pass_at_k"] == drawn.value.iloc[-1]
    (tmp_path / "summary.json").write_text("[]")
    with pytest.raises(WinnowError, match="would be lost"):
        write_metrics(tables, tmp_path)


def test_init_makes_a_repository_of_git_and_dvc_only_outside_one(tmp_path):
    init(tmp_path / "outer")
    init(tmp_path / "outer/inner")
    for name in (".git", ".dvc"):
        assert [it.parent.name for it in tmp_path.rglob(name)] == ["outer"]


def check_dvc(run, change, stage=()):
    run("dvc", "repro", *stage)
    assert "pass_at_1" in run("dvc", "metrics", "show")
    run("sh", "-c", COMMIT)
    change()
    run("dvc", "repro", *stage)
    changes = json.loads(run("dvc", "metrics", "diff", "--json"))["metrics/summary.json"]
    assert any(name.endswith(".pass_at_1") for name in changes)
    page = run("dvc", "plots", "show").strip().removeprefix("file://")
    assert '"measure": "pass_at_1"' in Path(page).read_text()


@pytest.mark.slow
def test_dvc_shows_and_compares_the_metrics_of_a_checkout(tmp_path):
    checkout, params = Checkout.fresh(tmp_path), tmp_path / "params.yaml"

    plant(tmp_path / "retention", seeds=(1,))

    def change():
        params.write_text(params.read_text().replace("\ntables: ", "\ntables: retention  # "))

    check_dvc(checkout.run, change, ["--single-item", "metrics"])


@pytest.mark.slow
@pytest.mark.study
def test_dvc_runs_the_study_of_an_init_folder_and_snakemakes_report_has_its_figures(tmp_path):
    init(folder := tmp_path / "own")
    released = unpack("finished", tmp_path / "released")
    shutil.copytree(released, folder, dirs_exist_ok=True, ignore=lambda *_: [".gitignore"])
    config = folder / "config.yaml"

    def run(*command):
        return Checkout(folder).run(*command, PYTHONPATH=str(ROOT / "src"))

    def change():
        config.write_text(config.read_text().replace("generations: 3", "generations: 2"))

    check_dvc(run, change)
    assert "generations" in run("dvc", "params", "diff")
    assert "Nothing to be done" in run("snakemake", "--dry-run")
    assert "Report created" in run("winnow", "run", "--report", "snakemake.html")
    run("snakemake", "--report")
    figures = [it.name for it in folder.glob("results/study/figures/*.png")]
    for page in ("snakemake.html", "report.html"):
        assert figures and all(name in (folder / page).read_text() for name in figures)
