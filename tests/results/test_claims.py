"""The tests that decide a claim, and the claims on planted and on committed tables."""

import shutil
from random import Random

import pandas as pd
import pytest

from winnow.config.load import ROOT, read_config, validate_study
from winnow.results.claims.judgement import Exceeds, Holds, Within
from winnow.results.claims.table import judgements, rebuild

REFERENCE = ROOT / "results/reference"


def settings(study):
    return validate_study(read_config(ROOT / f"config/{study}.yaml"), study).model_dump()


@pytest.mark.parametrize(
    ("test", "low", "high", "status"),
    [
        (Exceeds(5), 1, 11, "replicated"),
        (Exceeds(5), 1, 7, "inconclusive"),
        (Exceeds(5), -1, 21, "inconclusive"),
        (Exceeds(5), 1, 4, "contradicted"),
        (Exceeds(0, level=2), 1.2, 1.5, "contradicted"),
        (Within(5), -4, 4, "replicated"),
        (Within(5), -6, 4, "inconclusive"),
        (Within(5), -9, -6, "contradicted"),
        (Within(5), 6, 9, "contradicted"),
        (Holds(5), 6, 9, "replicated"),
        (Holds(5), -6, 9, "inconclusive"),
        (Holds(5), -9, -6, "contradicted"),
    ],
)
def test_the_whole_interval_decides(test, low, high, status):
    assert test.status((low + high) / 2, low, high) == status


def plant(folder, katalin_falls, seeds=(1, 2, 3)):
    """The window climbs, keep-all stops at generation 5, and top-3 stops there or falls."""
    slopes = {"miri": 0.03, "terese": 0, "katalin": -0.05 * katalin_falls}
    luck = Random(folder.name)
    rows = [
        {"seed": seed, "lineage": name, "generation": g}
        | {"success_rate": 0.1 * min(g, 5) + slope * max(0, g - 5) + luck.gauss(0, 0.001)}
        for seed in seeds
        for name, slope in slopes.items()
        for g in range(1, 14)
    ]
    table = pd.DataFrame(rows)
    level = "freed_bytes_mean reach robust_variance composite_pooled offline_composite pass_at_k"
    level += " entropy held_out"
    table = table.assign(**dict.fromkeys(level.split(), 1), humaneval_pass_at_1=0.01)
    table["pass_at_1"] = table.success_rate
    folder.mkdir()
    table.assign(motion="none").to_csv(folder / "basins.csv")
    table.to_csv(folder / "generations.csv", index=False)
    table.assign(niche="cache", stock=0.6 - (0.4 + table.seed / 100) * katalin_falls).to_csv(
        folder / "niches.csv"
    )
    tried = table.assign(split="evaluation", summary="rm", basin="rm", attempts=10, successes=3)
    lost = tried[tried.generation == 1].assign(
        summary="ls", basin="ls", successes=lambda t: t.seed + 8
    )
    pd.concat([tried, lost]).to_csv(folder / "strategies.csv")


def judged(folder):
    return {judgement.claim: judgement for judgement in judgements(folder)}


@pytest.mark.parametrize(("in_reset", "status"), [(False, "replicated"), (True, "contradicted")])
def test_a_planted_collapse_is_blamed_on_depletion_only_if_reset_worlds_lack_it(
    tmp_path, in_reset, status
):
    plant(tmp_path / "retention", True)
    plant(tmp_path / "retention_reset", in_reset)
    found = judged(tmp_path)
    assert found["Depletion is why top-3 falls behind the window"].status == status
    assert found["Top-3 holds in a world that does not change"].status == status
    assert found["The agent depletes what it has mastered"].measured == pytest.approx(
        0.42 * (not in_reset)
    )
    for claim in ("Top-3 collapses", "Keep-all levels off", "The window keeps climbing"):
        assert found[claim].status == "replicated"
    assert found["The window ends ahead of top-3"].measured == pytest.approx(0.56, abs=0.01)
    assert found["The strategies that are pruned are those that failed"].status == "contradicted"
    assert found["New basins appear more rarely than old ones go"].status == "inconclusive"
    assert found["Entropy falls"].note.startswith("every seed")
    assert found["HumanEval stays level"].note == "the starting model solves 1.0% of HumanEval"
    assert found["Every method raises pass@1"].status == "not run"


def test_elite_replays_claims_read_real_tables_but_not_the_seed_that_was_seen(tmp_path):
    folder = shutil.copytree(REFERENCE / "elite_replay", tmp_path / "elite_replay")
    for file in (folder / "measures.csv", folder / "search.csv"):
        one = pd.read_csv(file).query("seed == 1")
        pd.concat([one.assign(seed=0), one]).to_csv(file, index=False)
    found = judged(tmp_path)
    kept = found["It retains more of the starting model's strategies"]
    assert (kept.seeds, kept.measured) == (1, pytest.approx(0.147, abs=1e-3))
    assert found["The search more than doubles the seeds' cells"].measured == 1.54386
    assert "solves 0.0% of bird" in found["It finds more strategies on BIRD"].note


def test_one_question_that_is_always_solved_decides_nothing_of_a_public_set(tmp_path):
    file = shutil.copytree(REFERENCE / "elite_replay", tmp_path / "elite_replay") / "measures.csv"
    planted = pd.read_csv(file)
    planted.loc[planted.benchmark == "spider", "value"] = 1 / 16
    planted.to_csv(file, index=False)
    assert "solves 1 of the questions" in judged(tmp_path)["It leads in pass@k on Spider"].note


def test_two_seeds_decide_nothing_and_only_paired_ones_count(tmp_path):
    plant(tmp_path / "retention", True)
    plant(tmp_path / "retention_reset", False, seeds=(2, 3, 4))
    contrast = judged(tmp_path)["Depletion is why top-3 falls behind the window"]
    assert (contrast.status, contrast.note) == ("inconclusive", "2 of 3 seeds")
    assert contrast.low < 0 < 0.05 < contrast.measured


def test_the_committed_claims_are_those_that_the_tables_give(tmp_path):
    reference = shutil.copytree(REFERENCE, tmp_path / "reference")
    page = shutil.copy(ROOT / "docs/results.md", tmp_path / "results.md")
    found = rebuild(reference, page)
    assert sum(judgement.role != "descriptive" for judgement in found) == 3
    assert (reference / "claims.csv").read_text() == (REFERENCE / "claims.csv").read_text()
    assert page.read_text() == (ROOT / "docs/results.md").read_text()


def test_the_control_differs_in_its_worlds_and_in_no_other_part_of_the_loop():
    study, control = settings("retention"), settings("retention_reset")
    differing = {key for key in study if study[key] != control[key]}
    assert differing == {"name", "world", "offline", "humaneval"}
    assert control["world"] == study["world"] | {"mode": "reset"}


def test_the_interventions_share_their_start_their_steps_and_their_most_rows():
    study = settings("interventions")
    forks = [own for own in study["lineages"].values() if own["retention"]["rows"]]
    budgets = {(own["retention"]["rows"], own["retention"]["steps"]) for own in forks}
    assert (len(forks), budgets) == (7, {(32, None)})
