import re
from contextlib import contextmanager

import pytest
from planted import episode, scripted

from winnow.config.settings import WorldSettings
from winnow.errors import InfrastructureError, WinnowError
from winnow.rollout.agent import attempt_groups
from winnow.rollout.episode import Round
from winnow.rollout.execute import check_errors
from winnow.rollout.rounds import run_round
from winnow.rollout.verify import export, verify
from winnow.util.seeds import digest
from winnow.worlds.disk import DiskWorld

FIRST = Round(seed=0, generation=1, split="rollout")


class Watched(DiskWorld):
    """Counts its attempts, and fails to start those whose numbers are in `faults`."""

    boots, faults = 0, ()

    @contextmanager
    def attempt(self, state):
        self.boots += 1
        if self.boots in self.faults:
            raise InfrastructureError("planted fault")
        with super().attempt(state) as attempt:
            yield attempt


def caches(sandbox, hosts=1):
    world = Watched(WorldSettings(hosts=hosts, stock=1, regrowth={"cache": 0.0}), sandbox)
    return world, world.initial_states(0)


def clear_cache(prompt, attempt=0):
    return "rm -r " + re.search(r"(?m)^/\w+/cache/\w+", prompt)[0]


def test_an_episode_records_the_attempt(sandbox):
    world, states = caches(sandbox)
    agent = scripted(lambda prompt, n: [clear_cache(prompt), "echo hi", None][n])
    (won, lost, cut), _ = run_round(agent, world, states, 3, FIRST)
    assert (won.success, won.task_type, won.state_id) == (True, "cache", digest(states[0]))
    assert (lost.success, lost.status, lost.actions[0].output) == (False, "ok", "hi\n")
    assert (cut.success, cut.status, cut.actions) == (False, "truncated", [])
    assert len({won.id, lost.id, cut.id}) == 3
    assert won.group_id == cut.group_id


def test_every_seed_generation_round_world_and_attempt_has_a_stream_of_its_own(sandbox):
    world, states = caches(sandbox, hosts=3)
    agent = scripted(lambda *_: None)
    others = [Round(1, 1, "rollout"), Round(0, 2, "rollout"), Round(0, 1, "rollout", 1)]
    for at in (FIRST, *others, Round(0, 1, "evaluation"), FIRST):
        attempt_groups(agent, world, states, 8, at)
    assert len(set(agent.policy.seeds)) == 5 * 3 * 8
    assert agent.policy.seeds[:24] == agent.policy.seeds[-24:]


def test_identical_commands_on_one_state_run_once(sandbox):
    world, states = caches(sandbox, hosts=2)
    attempt_groups(scripted(lambda _, n: f"echo {n % 2}"), world, states, 8, FIRST)
    assert world.boots == 4


def test_a_random_attempt_moves_the_world_on_not_the_best(sandbox):
    world, states = caches(sandbox, hosts=40)
    agent = scripted(lambda prompt, n: clear_cache(prompt) if n == 0 else None)
    _, after = run_round(agent, world, states, 4, FIRST)
    assert 4 <= sum(world.census(state)["cache"] == 0 for state in after) <= 18


def test_a_success_that_does_not_replay_leaves_the_world_alone(sandbox):
    world, states = caches(sandbox)
    world.faults = {2}
    (claimed,), after = run_round(scripted(clear_cache), world, states, 1, FIRST)
    assert claimed.success
    assert after == states


def test_verify_exports_what_holds_and_rejects_a_false_claim(sandbox):
    world, states = caches(sandbox)
    agent = scripted(lambda prompt, n: [clear_cache(prompt), "echo PASSED", "ls"][n])
    episodes, _ = run_round(agent, world, states, 3, FIRST)
    episodes[1].success = True
    result = verify(world, episodes, {digest(states[0]): states[0]})
    assert (result.episodes, result.successes, list(result.rejected)) == (3, 1, [episodes[1].id])
    assert result.freed_bytes_mean == episodes[0].reward / 3
    (row,) = export([result.applied_to(episode) for episode in episodes])
    assert (row.source, row.messages) == (episodes[0].id, episodes[0].messages)
    assert row.tokens == episodes[0].turns[0].tokens


@pytest.mark.parametrize("faults", [{2, 5, 7}, {12, 15, 17}], ids=["in rollout", "in verify"])
def test_an_infrastructure_error_is_in_no_rate_and_no_export(sandbox, monkeypatch, faults):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    world, states = caches(sandbox)
    world.faults = faults
    agent = scripted(lambda prompt, n: f"{clear_cache(prompt)} # {n}")
    episodes = [e for e, _ in attempt_groups(agent, world, states, 10, FIRST)[0]]
    result = verify(world, episodes, {digest(states[0]): states[0]})
    assert (result.episodes, result.infrastructure_errors, result.success_rate) == (7, 3, 1.0)
    assert len(list(export([result.applied_to(episode) for episode in episodes]))) == 7


def test_too_many_infrastructure_errors_stop_the_job():
    broken = episode(status="infrastructure_error", reason="planted fault")
    check_errors([broken, episode()])
    with pytest.raises(WinnowError, match=r"2 of 3 attempts.*planted fault"):
        check_errors([broken, broken, episode()])


def test_evaluation_episodes_are_never_exported():
    assert not list(export([episode(success=True, split="evaluation")]))
    assert list(export([episode(success=True)]))
