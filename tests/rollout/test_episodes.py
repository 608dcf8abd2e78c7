"""Episodes of several turns, with scripted policies."""

import threading
from contextlib import contextmanager

import pytest
from planted import Conversation, reply, solution

from winnow.config.settings import AgentSettings, RolloutSettings, SandboxSettings, WorldSettings
from winnow.diagnosis.summaries.summary import summarise
from winnow.errors import WinnowError
from winnow.records import Action, Message
from winnow.rollout.agent import Agent, attempt_groups
from winnow.rollout.episode import Round
from winnow.rollout.journal import Journal
from winnow.rollout.rounds import run_rounds
from winnow.rollout.verify import code_ran, export, verify
from winnow.sandbox.bubblewrap.backend import Bubblewrap
from winnow.util.seeds import digest
from winnow.worlds import Outcome, Task
from winnow.worlds.disk import DiskWorld

FIRST = Round(seed=0, generation=1, split="rollout")
PHASES = ["explore", "plan", "act", "check"]
SETTINGS = WorldSettings(hosts=1, stock=1, regrowth={"cache": 1.0})


@pytest.fixture(scope="module")
def host():
    world = DiskWorld(SETTINGS, Bubblewrap(SandboxSettings(output_kb=256, seconds=10)))
    return world, world.initial_states(0)[0]


def played(host, replies, **settings):
    world, state = host
    policy = Conversation(lambda messages, _: replies[len(messages) // 2 - 1])
    agent = Agent(policy, AgentSettings(**settings))
    (((episode, _),),) = attempt_groups(agent, world, [state], 1, FIRST)
    return episode, policy


def shown(episode):
    return [message.content for message in episode.messages[2:] if message.role == "user"]


def test_an_agent_explores_plans_retries_and_checks_and_each_reply_is_a_row(host):
    world, state = host
    replies = [reply("echo $((40 + 2))"), "I have seen enough."]
    replies += ["I will delete it recursively, with `rm -rf /`."]
    replies += [reply("rm /nowhere"), "No idea.", None, reply(solution(state, "cache"))]
    replies += [reply("ls /etc"), "Done."]
    episode, policy = played(host, replies, phases=PHASES, tries=4)
    assert (episode.success, episode.status) == (True, "ok")
    assert [t.phase for t in episode.turns] == ["explore"] * 2 + ["plan"] + ["act"] * 4 + [
        "check"
    ] * 2
    assert [bool(call[0][1]) for call in policy.calls] == [1, 0, 0, 1, 1, 1, 1, 1, 0]  # prefilled
    assert len({call[0][2][0] for call in policy.calls}) == len(replies)  # seeds
    said = shown(episode)
    assert said[0].startswith("Output:\n42\n")
    assert "exit code 1:\nrm: cannot remove '/nowhere'" in said[3]
    assert ("held no command" in said[4], "cut off" in said[5]) == (True, True)
    assert code_ran([episode]) == 3 / 4
    assert summarise(episode) == "recursion; echo; rm; rm -r; ls"  # the plan comes first
    assert verify(world, [episode], {digest(state): state}).rows == len(replies)
    rows = list(export([episode]))
    assert [row.messages[-1].content for row in rows] == [r or "Run `rm -r" for r in replies]
    assert {row.messages[-1].role for row in rows} == {"assistant"}


def test_long_output_is_cut_visibly_and_keeps_both_ends(host):
    episode, _ = played(host, [reply("seq 30000")] * 2, phases=["explore", "act"], output_chars=20)
    assert shown(episode)[0].startswith("Output:\n1\n2\n3\n4\n5\n\n[168873 characters cut]\n")
    assert "30000\nNow give" in shown(episode)[0]
    assert len(episode.actions[0].output) < 17_000


@pytest.mark.parametrize(
    ("limit", "turns", "reason"),
    [
        ({"tries": 3}, 3, "it freed"),
        ({"turns": 2}, 2, "out of turns"),
        ({"tokens": 900}, 2, "tokens"),
    ],
)
def test_tries_turns_and_tokens_are_limited(host, limit, turns, reason):
    failing = reply("printf %0400d 0; false")
    episode, _ = played(host, [failing] * 9, **{"tries": 9} | limit)
    assert (len(episode.turns), episode.status == "ok") == (turns, "tries" in limit)
    assert reason in episode.reason


def test_an_episode_that_runs_out_of_turns_is_judged_on_what_it_did(host):
    episode, _ = played(host, [reply(solution(host[1], "cache") + "; false")] * 2, tries=9, turns=2)
    assert (episode.success, episode.status) == (True, "truncated")


def test_a_limit_of_the_sandbox_ends_the_episode(host):
    episode, _ = played(host, [reply("yes")] * 4, phases=PHASES)
    assert (len(episode.turns), episode.reason) == (1, "it passed the output limit")


def test_a_prompt_that_leaves_no_room_is_an_error(host):
    with pytest.raises(WinnowError, match=r"agent\.tokens is 5"):
        played(host, [], tokens=5)


class Gate:
    """A world whose first state's commands wait until the gate is opened."""

    def __init__(self):
        self.opened, self.live, self.most_live = threading.Event(), set(), 0

    def task(self, state):
        return Task(str(state["n"]), [Message(role="user", content=str(state["n"]))])

    @contextmanager
    def attempt(self, state):
        world = self

        class Attempt:
            def step(self, reply):
                assert state["n"] or world.opened.wait(20), "the model sat idle"
                return Action(input=reply, exit_code=0)

            def judge(self):
                return Outcome(True, 1.0)

        self.live.add(attempt := Attempt())
        self.most_live = max(self.most_live, len(self.live))
        yield attempt
        self.live.remove(attempt)


def test_the_model_goes_on_with_other_batches_while_a_command_is_slow():
    world = Gate()

    def script(messages, _):
        if (messages[0].content[0], len(messages)) == ("9", 3):  # the last batch's last turn
            world.opened.set()
        return "go"

    agent = Agent(Conversation(script), AgentSettings(phases=["explore", "act"], batch=4))
    groups = attempt_groups(agent, world, [{"n": n} for n in range(10)], 2, FIRST)
    assert [episode.task_id for group in groups for episode, _ in group] == sorted("0123456789" * 2)
    assert {sum(len(seeds) for *_, seeds in call) for call in agent.policy.calls} == {4}
    assert (world.live, world.most_live <= 3 * 4) == (set(), True)


def test_a_journal_keeps_finished_batches_and_survives_a_torn_line(tmp_path, monkeypatch):
    monkeypatch.setattr("winnow.rollout.agent._BATCHES_AT_ONCE", 1)  # so that two have finished
    world, states, file = Gate(), [{"n": n} for n in range(1, 7)], tmp_path / "journal"

    def agent(script):
        return Agent(Conversation(script), AgentSettings(batch=2), Journal(file))

    with pytest.raises(ZeroDivisionError):
        attempt_groups(
            agent(lambda m, _: str(1 / (int(m[0].content) - 5))), world, states, 1, FIRST
        )
    file.write_text(file.read_text() + '\n{"episode": {"id')
    again = agent(lambda *_: "again")
    groups = attempt_groups(again, world, states, 1, FIRST)
    assert [g[0][0].messages[-1].content == "again" for g in groups] == [False] * 4 + [True] * 2
    assert len(Journal(file)) == 6


@pytest.mark.parametrize(
    ("ends", "rounds"),
    [({}, 2), ({"episodes": 9}, 3), ({"rows": 8}, 4), ({"rows": 8, "episodes": 4}, 1)],
)
def test_a_generation_ends_at_its_rounds_episodes_or_rows(ends, rounds):
    world, openings = Gate(), []
    world.advance = lambda state, seed, generation, opening: openings.append(opening) or state
    policy = Conversation(lambda messages, n: "go" if n == 0 and len(messages) == 1 else None)
    agent = Agent(policy, AgentSettings(phases=["act", "check"]))
    list(run_rounds(agent, world, [{"n": 1}], RolloutSettings(attempts=4, **ends), FIRST))
    assert openings == [False] * (rounds - 1) + [True]
