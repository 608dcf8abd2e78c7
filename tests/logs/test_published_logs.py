"""Other tools' real logs, with the counts that their publishers' files hold."""

import pytest

from winnow import diagnose

BASH = "intercode_bash/ic_bash_multiturn_{}_10_turns_fs_{}.json".format
WIKI = "verifiers_wiki_search/wiki-search--"
COUNTS = {
    BASH("gpt-4", 1): (60, 25),
    BASH("gpt-4", 2): (53, 25),
    BASH("gpt-4", 3): (60, 31),
    BASH("gpt-4", 4): (27, 16),
    BASH("starchat", 1): (58, 10),
    BASH("starchat", 2): (53, 16),
    BASH("starchat", 3): (60, 13),
    BASH("starchat", 4): (27, 8),
    "intercode_bash": (398, 144),
    "tau_bench/gpt-4o-airline.tasks0-33.json": (136, 40),
    f"{WIKI}qwen--qwen3-4b-instruct-2507": (100, 55),
    f"{WIKI}willcb--qwen3-4b-wiki-search/results.jsonl": (100, 89),
    "swe_agent": (3, 0),
    "inspect_ai/2025-05-12T20-27-36-04-00_browser.json": (1, 1),
    "inspect_ai/2025-05-12T20-28-13-04-00_popularity.json": (3, 2),
    "inspect_ai/log_streaming.eval": (4, 3),
}


@pytest.mark.parametrize("name", COUNTS)
def test_each_log_is_read_with_its_counts(public_data, tmp_path, name):
    result = diagnose(public_data(f"trajectories/{name}"), out=tmp_path)
    (only,) = result.generations
    assert (only.episodes, only.successes, result.verdict) == (*COUNTS[name], "inconclusive")
    assert result.basins
    assert "no action" not in [basin.name for basin in result.basins]


def test_submitted_is_not_solved(public_data):
    result = diagnose(public_data("trajectories/swe_agent"))
    assert "3 episodes record no outcome" in result.warnings[0]
    assert {example.success for example in result.examples.values()} == {None}


def test_two_models_become_two_generations_on_the_same_questions(public_data):
    paths = [public_data(f"trajectories/{name}") for name in COUNTS if name.startswith(WIKI)]
    result = diagnose(paths, in_order=True)
    assert [g.successes for g in result.generations] == [55, 89]
    assert "on the same prompts" in result.generations[1].signals["variance"].note


def test_the_webshop_checkpoints_show_what_was_pruned(public_data):
    result = diagnose(public_data("trajectories/webshop_grpo_checkpoints"))
    assert [g.generation for g in result.generations] == list(range(80, 641, 80))
    assert [g.successes for g in result.generations] == [3, 21, 15, 10, 16, 13, 22, 23]
    assert {g.episodes for g in result.generations} == {32}
    assert all(g.signals["entropy"].low for g in result.generations)
    assert "stay with one item" in result.basins[0].name
    assert "never finish` went from" in " ".join(result.highlights)
