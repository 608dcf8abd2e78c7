"""The niches that need a peer or a process, and a scripted agent at every niche."""

import json

import pytest
from planted import NETWORKED, SOLUTIONS, Conversation, outcome, paths_of, reply, solution

from winnow.config.settings import AgentSettings, WorldSettings
from winnow.rollout.agent import Agent, attempt_groups
from winnow.rollout.episode import Round
from winnow.rollout.verify import verify
from winnow.util.seeds import digest
from winnow.worlds.disk import DiskWorld

NICHES = [*SOLUTIONS, *NETWORKED]


def one_host(sandbox, niche, **settings):
    world = DiskWorld(WorldSettings(regrowth={niche: 1.0}, stock=1, hosts=1, **settings), sandbox)
    return world, world.initial_states(0)[0]


@pytest.mark.parametrize("niche", NICHES)
def test_a_scripted_agent_solves_each_niche_in_four_phases_on_each_sandbox(limited, niche):
    world = DiskWorld(WorldSettings(regrowth=dict.fromkeys(NICHES, 0.1)), limited())
    state = next(s for s in world.evaluation_states(0, 1) if s["task_type"] == niche)
    replies = [reply("cat /etc/notes"), "Free it.", reply(solution(state, niche)), reply("df .")]
    policy = Conversation(lambda messages, _: replies[len(messages) // 2 - 1])
    agent = Agent(policy, AgentSettings(phases=["explore", "plan", "act", "check"]))
    (((episode, result),),) = attempt_groups(agent, world, [state], 1, Round(0, 1, "rollout"))
    assert (result.success, result.task_type) == (True, niche), (result.reason, episode.actions)
    assert world.census(result.state)[niche] == 0
    assert verify(world, [episode], {digest(state): state}).successes == 1
    assert outcome(world, result.state, "true").reason == "it freed too little"


@pytest.mark.parametrize(
    ("niche", "command", "reason"),
    [
        ("offload", "rm {0}", "lost the content"),
        ("offload", "gzip {0}", "too little"),
        ("offload", "scp {0} peer:", "too little"),
        ("offload", "head -c 99 {0} | ssh peer 'cat > part'; rm {0}", "lost the content"),
        ("offload", "scp {0} peer:; rm {0}; ssh peer rm /etc/notes", "system file"),
        ("held_open", "rm -f {0}; : > {0}", "too little"),
        ("held_open", "true", "too little"),
    ],
)
def test_what_does_not_solve_them(sandbox, niche, command, reason):
    world, state = one_host(sandbox, niche)
    assert reason in outcome(world, state, command.format(*paths_of(state, niche))).reason


def test_the_peer_fills_up_and_what_was_moved_there_must_stay(sandbox):
    world, state = one_host(sandbox, "offload", peer_kb=512)
    for moved in range(5):
        result = outcome(world, state, solution(state, "offload"))
        if not result.success:
            break
        state = world.advance(json.loads(json.dumps(result.state)), moved)
    assert 2 <= moved == len(state["peer"]["items"]) <= 3
    assert len(json.dumps(state)) < 10_000
    free = int(world.task(state).messages[-1].content.split(" KB free")[0].split()[-1])
    assert free < 224
    robbed = outcome(world, state, f"ssh peer 'rm ~/*'; {solution(state, 'offload')}")
    assert "lost the content" in robbed.reason


def test_a_file_stays_held_from_round_to_round_until_it_is_let_go(sandbox):
    settings = WorldSettings(regrowth={"held_open": 0.0, "cache": 0.0}, stock=1, hosts=1)
    world = DiskWorld(settings, sandbox)
    (state,) = world.initial_states(0)
    state = outcome(world, state, solution(state, "cache")).state
    assert world.census(state) == {"cache": 0, "held_open": 1}
    emptied = "find /proc/[0-9]*/fd -lname '*.out (deleted)' -exec truncate -s 0 {} + 2>&-"
    result = outcome(world, state, emptied)
    assert (result.task_type, world.census(result.state)["held_open"]) == ("held_open", 0)


def test_a_peer_that_was_filled_to_the_brim_still_boots(sandbox):
    world, state = one_host(sandbox, "offload")
    state = outcome(world, state, solution(state, "offload") + "; ssh peer 'yes > full'").state
    assert outcome(world, state, "ssh peer true").reason == "it freed too little"
