"""Old successes in today's worlds, in the real sandbox, and niches that leave and return."""

from statistics import fmean

import pytest
from planted import SOLUTIONS, episode, reply, scripted, solution

from winnow.config.settings import WorldSettings
from winnow.records import Message
from winnow.rollout.episode import Round
from winnow.rollout.revalidate import StoredSuccess, success_shares
from winnow.rollout.rounds import run_round
from winnow.worlds.disk import DiskWorld


def reach_of(world, command, old, worlds):
    messages = [Message(role="user", content=""), Message(role="assistant", content=reply(command))]
    success = StoredSuccess.of(episode(messages=messages, state_id="s"))
    return success_shares(world, [[success]], {"s": old}, worlds)[0]


@pytest.mark.parametrize("niche", SOLUTIONS)
def test_a_strategy_reaches_just_the_hosts_that_hold_its_niche_whatever_the_names(world, niche):
    old = next(state for state in world.evaluation_states(1, 1) if state["task_type"] == niche)
    today = world.initial_states(0)[:6]
    holding = fmean(world.census(state)[niche] for state in today)
    assert reach_of(world, solution(old, niche), old, today) == holding > 0


def test_a_replay_is_judged_and_a_pattern_is_run_as_it_is(world):
    old = next(state for state in world.evaluation_states(1, 1) if state["task_type"] == "records")
    today = [state for state in world.evaluation_states(2, 3) if state["task_type"] == "records"]
    assert reach_of(world, solution(old, "records").replace("gzip", "rm"), old, today) == 0
    assert reach_of(world, "gzip /srv/*.csv /srv/*.txt", old, today) > 0


@pytest.mark.parametrize("mode", ["persistent", "reset"])
def test_a_niche_leaves_and_returns_on_schedule(sandbox, mode):
    world = DiskWorld(WorldSettings(mode=mode, absent={"cache": [2, 3]}), sandbox)
    states, stock, idle = world.initial_states(0), [], scripted(lambda *_: None)
    for generation in range(1, 5):
        for number in range(2):
            stock.append(fmean(world.census(state)["cache"] for state in states))
            at = Round(0, generation, "rollout", number)
            _, states = run_round(idle, world, states, 1, at, lambda _, last=number == 1: last)
    assert [share > 0.3 for share in stock] == [True] * 2 + [False] * 4 + [True] * 2
    assert stock[2:6] == [0] * 4
