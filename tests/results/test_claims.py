"""The tests that decide a claim, and the claims on planted and on committed tables."""

import shutil

import pandas as pd
import pytest
from planted_tables import RULES, WORLDS, plant

from winnow.config.load import ROOT, read_config, validate_study
from winnow.results.claims.judgement import Exceeds, Holds, Within, seeds_needed
from winnow.results.claims.table import judgements, rebuild
from winnow.util.intervals import DIFFERENCE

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


def judged(folder):
    return {(judgement.claim, judgement.world): judgement for judgement in judgements(folder)}


def contrasts(found):
    """The named contrasts of the retention studies, by their numbers."""
    named = (it for it in found.values() if it.role != "descriptive" and it.world != "SQL")
    return {int(it.role[-1]): it for it in named}


def test_the_six_contrasts_and_winnows_own_claims_recover_what_was_planted(tmp_path):
    for study in WORLDS:
        plant(tmp_path / study, seeds=range(4))
    found = judged(tmp_path)
    assert {number: (it.world, it.measured) for number, it in contrasts(found).items()} == {
        1: ("abrupt", pytest.approx(0.45, abs=0.02)),
        2: ("abrupt", pytest.approx(0.3, abs=0.02)),
        3: ("abrupt", pytest.approx(0.45, abs=0.02)),
        4: ("gradual", pytest.approx(0.45, abs=0.02)),
        5: ("gradual", pytest.approx(0.2, abs=0.02)),
        6: ("reset", pytest.approx(0.3, abs=0.02)),  # three lineages lose 0.4, and `balanced` none
    }
    assert {it.test for it in contrasts(found).values()} == {"above 0 by 0.05"}
    assert [contrasts(found)[n].status for n in (1, 6)] == ["replicated", "supported"]
    assert found["The window ends ahead of top-3", "reset"].status == "contradicted"
    for world in WORLDS.values():
        lead = found["Balancing keeps more pass@k than any of the papers' rules", world]
        assert (lead.paper, lead.status) == ("winnow's own", "supported")
        assert lead.measured == pytest.approx(0.3, abs=0.02)
        assert found["Balancing costs no live success", world].status == "supported"
    assert found["The agent depletes what it has mastered", "gradual"].measured == 1
    assert found["Entropy falls", "abrupt"].note.startswith("every seed")
    assert found["HumanEval stays level", "abrupt"].note.endswith("`humaneval_pass_at_1`")


def test_what_is_absent_is_not_run_and_only_whole_paired_seeds_count(tmp_path):
    assert {judgement.status for judgement in judgements(tmp_path)} == {"not run"}
    file = plant(tmp_path / "retention", rules=RULES[:3]) / "generations.csv"
    pd.read_csv(file).query("seed < 3 or generation < 12").to_csv(file, index=False)
    plant(tmp_path / "retention_reset", seeds=(2, 3), rules=RULES[1:3], runs_out=True)
    named = contrasts(found := judged(tmp_path))
    assert (named[1].status, named[1].seeds, named[1].seeds_needed) == ("inconclusive", 2, 3)
    assert (named[3].note, named[3].low, named[3].seeds_needed) == ("1 of 3 seeds", None, None)
    assert named[3].measured == pytest.approx(0, abs=0.03)  # the control fell as well
    assert (named[4].status, named[4].note) == ("not run", "`retention_gradual` has no tables")
    assert named[6].note == "`retention_reset` has no lineage `keep-all`"
    assert "no lineage `balanced`" in found["Balancing costs no live success", "abrupt"].note


def test_the_interventions_are_judged_at_their_last_generation(tmp_path):
    rules = ("narrowed", "guarded", "at_random", "balanced")
    file = plant(tmp_path / "interventions", rules=rules) / "generations.csv"
    table = pd.read_csv(file).query("generation <= 9")
    table.loc[(table.lineage == "guarded") & (table.generation == 9), "pass_at_k"] += 0.2
    table.to_csv(file, index=False)
    found = [it for it in judgements(tmp_path) if it.status == "supported"]
    assert [it.measured for it in found] == pytest.approx([0.2, 0.2, 0.4], abs=0.03)


def test_the_seeds_needed_are_those_at_which_students_interval_decides():
    # The standard deviation is 0.2, and t(n - 1) * 0.2 / sqrt(n) is under 0.1 from n = 18.
    assert seeds_needed(pd.Series([-0.1, 0.1, 0.3]), Exceeds(0.05), DIFFERENCE) == 18
    assert seeds_needed(pd.Series([-0.25, -0.05, 0.15]), Exceeds(0.05), DIFFERENCE) == 18
    assert seeds_needed(pd.Series([-0.16, 0.04, 0.24]), Exceeds(0.05), DIFFERENCE) is None


def test_elite_replays_claims_read_real_tables_but_not_the_seed_that_was_seen(tmp_path):
    folder = shutil.copytree(REFERENCE / "elite_replay", tmp_path / "elite_replay")
    for file in (folder / "measures.csv", folder / "search.csv"):
        one = pd.read_csv(file).query("seed == 11")
        pd.concat([one.assign(seed=0), one]).to_csv(file, index=False)
    found = judged(tmp_path)
    kept = found["It retains more of the starting model's strategies", "SQL"]
    wanted = "seed == 11 and step == 40 and measure == 'strategy_retention'"
    ends = pd.read_csv(folder / "measures.csv").query(f"{wanted} and definition == 'coarse'")
    ends = ends.set_index("lineage").value
    lead = ends.elite_replay - ends[["grpo", "maxrl", "dph_f", "setpo"]].max()
    assert (kept.seeds, kept.measured) == (1, pytest.approx(lead, abs=1e-4))
    assert found["The search more than doubles the archive's cells", "SQL"].measured == 1.57746
    assert found["It finds more strategies on BIRD", "SQL"].note == "the study has no bird"


def test_searched_against_sampled_recovers_a_planted_lead(tmp_path):
    file = shutil.copytree(REFERENCE / "elite_replay", tmp_path / "elite_replay") / "measures.csv"
    claim = ("Replay gains from the search, and not only from an archive", "SQL")
    table = pd.read_csv(file).query("lineage != 'plain_replay'")
    table.to_csv(file, index=False)
    assert judged(tmp_path)[claim].note == "`elite_replay` has no lineage `plain_replay`"
    sampled = table.query("lineage == 'elite_replay' and measure == 'unique_at_k'")
    sampled = sampled.assign(lineage="plain_replay", value=sampled.value - 0.4 - sampled.seed / 20)
    pd.concat([table, sampled]).to_csv(file, index=False)
    found = judged(tmp_path)[claim]
    assert (found.role, found.status) == ("named contrast 7", "replicated")
    assert found.measured == pytest.approx(0.4 + sampled.seed.mean() / 20)


@pytest.mark.parametrize(("value", "note"), [(1 / 16, "solves 1 of the"), (0, "solves 0.0% of")])
def test_one_question_that_is_always_solved_decides_nothing_of_a_public_set(tmp_path, value, note):
    study = "elite_replay_spider"
    file = shutil.copytree(REFERENCE / study, tmp_path / study) / "measures.csv"
    pd.read_csv(file).assign(value=value, questions=16).to_csv(file, index=False)
    assert note in judged(tmp_path)["It leads in pass@k on Spider", "Spider"].note


def test_a_start_with_no_diversity_cannot_lose_a_share_of_it(tmp_path):
    study = "elite_replay_spider"
    file = shutil.copytree(REFERENCE / study, tmp_path / study) / "measures.csv"
    table = pd.read_csv(file)
    is_diversity, is_start = table.measure == "effective_diversity", table.generation == 1
    table.loc[is_diversity, "value"] = 0.1
    table.loc[is_diversity & is_start, "value"] = 0.4
    table.to_csv(file, index=False)
    claim = ("GRPO loses much of the effective diversity", "Spider")
    assert judged(tmp_path)[claim].measured == pytest.approx(0.75)
    table.loc[is_diversity & is_start & (table.seed == 11), "value"] = 0
    table.to_csv(file, index=False)
    assert judged(tmp_path)[claim].note == "the starting model has none in 1 of 5 seeds"


def test_the_committed_claims_are_those_that_the_tables_give(tmp_path):
    reference = shutil.copytree(REFERENCE, tmp_path / "reference")
    page = shutil.copy(ROOT / "docs/results.md", tmp_path / "results.md")
    found = rebuild(reference, page)
    assert sum(judgement.role != "descriptive" for judgement in found) == 7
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
    assert (len(forks), budgets) == (7, {(64, None)})
