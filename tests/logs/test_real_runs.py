"""What `winnow diagnose` says of ten public training runs, with no options."""

import shutil
from pathlib import Path

import pytest

from winnow import diagnose
from winnow.diagnosis.report.terminal import summary_lines

HEALTHY, ALARMS = ("steady", "pruning"), ("warning", "collapse")


@pytest.fixture
def judge(public_data):
    """Gives a run's diagnosis, and its summary in the terminal as one line."""

    def run(name):
        result = diagnose(public_data(name))
        lines = summary_lines(result, Path("diagnosis"))
        assert len(lines) <= 25
        assert Path(name).name in lines[0]
        return result, " ".join(" ".join(lines).split())

    return run


@pytest.mark.parametrize(("name", "last"), [("math_grpo_a", 200), ("math_grpo_e", 40)])
def test_a_run_whose_entropy_fell_as_it_learned_is_healthy_and_not_rolled_back(judge, name, last):
    result, said = judge(f"runs/{name}")
    assert result.verdict in HEALTHY
    assert not {generation.verdict for generation in result.generations} & set(ALARMS)
    assert (result.checkpoint.step, result.checkpoint.is_latest) == (last, True)
    assert "validation score rose" in said


def test_a_broken_closing_tag(judge):
    result, said = judge("runs/math_grpo_b")
    assert result.verdict == "collapse"
    assert 100 <= result.checkpoint.step <= 135
    assert result.causes[0].phrase == "</answer."
    assert "`</answer.`" in said


def test_replies_of_a_few_tokens(judge):
    result, said = judge("runs/math_grpo_d")
    assert (result.verdict, result.checkpoint.step) == ("collapse", 15)
    assert "Replies shrank" in said


def test_a_junk_word_in_place_of_reasoning(judge):
    result, said = judge("runs/math_grpo_c")
    assert result.verdict in ALARMS
    assert "junk word `tiIt`" in said
    assert "Replies shrank" in said


def test_giving_up(judge):
    result, said = judge("runs/countdown")
    assert (result.verdict, result.began, result.checkpoint.step) == ("collapse", 60, 40)
    assert "`no solution`" in said
    assert result.changes.pair.same_prompt
    assert result.changes.lost_count > 50


def test_groups_with_equal_rewards_and_the_event_file(judge):
    result, said = judge("runs/addition_trl")
    assert result.verdict in HEALTHY
    assert "63% of the groups have equal rewards" in said
    assert "tfevents" in " ".join(result.read)


def test_expert_iteration_on_fresh_prompts(judge):
    result, said = judge("runs/math_expert_iteration")
    assert result.verdict in HEALTHY
    assert "10,240 episodes, 4,786 successes" in said
    logged, counted = result.ability[:2]
    assert (logged.source, logged.points) == ("logged_training", counted.points)


def test_nothing_ever_succeeded(judge):
    result, said = judge("runs/wordle_wandb")
    assert (result.verdict, result.checkpoint) == ("warning", None)
    assert "no learning signal" in said
    assert "--success" not in result.model_dump_json()


def test_an_agent_that_learned_to_shop(judge):
    result, _ = judge("trajectories/webshop_grpo_checkpoints")
    assert result.verdict in HEALTHY


@pytest.mark.parametrize(
    ("name", "alarm"),
    [*((f"math_grpo_{letter}", letter in "bcd") for letter in "abcde"), ("addition_trl", False)],
)
def test_the_episodes_alone_give_the_same_alarms(public_data, tmp_path, name, alarm):
    """The other four runs have no file of metrics."""
    metrics = shutil.ignore_patterns("*.json", "metrics.jsonl", "events.*")
    result = diagnose(shutil.copytree(public_data(f"runs/{name}"), tmp_path / name, ignore=metrics))
    assert not result.logged
    assert result.verdict in (ALARMS if alarm else HEALTHY)
