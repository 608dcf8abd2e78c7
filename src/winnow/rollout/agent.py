"""Let a policy make a group of attempts at each of some states."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from winnow.errors import InfrastructureError, WinnowError
from winnow.policy import Policy, Reply, Request
from winnow.records import Action, Episode, Message, Split, State, Status, Turn
from winnow.seeds import derive_seed, digest
from winnow.worlds import Outcome, World

MAX_ERROR_SHARE = 0.5


@dataclass(frozen=True)
class Round:
    """Where in a study some attempts are made. All their randomness derives from this."""

    seed: int
    generation: int
    split: Split
    number: int = 0


@dataclass(frozen=True)
class Played:
    """What came of some replies."""

    actions: list[Action]
    outcome: Outcome
    status: Status = "ok"

    @property
    def error(self) -> bool:
        """The outcome could not be found out."""
        return self.status == "infrastructure_error"


_CUT_OFF = Played([], Outcome(False, 0.0, reason="the reply was cut off"), "truncated")


def play(world: World, state: State, replies: Sequence[str]) -> Played:
    """Carry out an episode's replies on a fresh copy of a state."""
    try:
        with world.attempt(state) as attempt:
            actions = [action for reply in replies if (action := attempt.step(reply))]
            return Played(actions, attempt.judge())
    except (InfrastructureError, OSError) as error:
        return Played([], Outcome(False, 0.0, reason=str(error)), "infrastructure_error")


def play_all(world: World, jobs: Sequence[tuple[State, Sequence[str]]]) -> list[Played]:
    """Identical replies to an identical state are carried out once."""
    keys = [digest(state, replies) for state, replies in jobs]
    distinct = dict(zip(keys, jobs, strict=True))
    with ThreadPoolExecutor(int(os.environ.get("OMP_NUM_THREADS", "1"))) as pool:
        results = pool.map(lambda job: play(world, *job), distinct.values())
        played = dict(zip(distinct, results, strict=True))
    return [played[key] for key in keys]


def attempt_groups(
    policy: Policy, world: World, states: Sequence[State], attempts: int, at: Round
) -> list[list[tuple[Episode, Outcome]]]:
    tasks = [world.task(state) for state in states]
    names = [f"{at.split}-g{at.generation}-r{at.number}-w{index}" for index in range(len(states))]
    requests = []
    for task, name in zip(tasks, names, strict=True):
        seeds = [derive_seed(at.seed, name, attempt) for attempt in range(attempts)]
        requests.append(Request(task.messages, seeds, task.prefill, task.stop))
    replies = policy.sample(requests)
    whole = [(s, [r.text]) for s, rs in zip(states, replies, strict=True) for r in rs if r.finished]
    results = iter(play_all(world, whole))

    def record(index: int, attempt: int, reply: Reply) -> tuple[Episode, Outcome]:
        task = tasks[index]
        played = next(results) if reply.finished else _CUT_OFF
        outcome = played.outcome
        episode = Episode(
            id=f"{names[index]}-a{attempt}",
            generation=at.generation,
            task_id=task.id,
            group_id=names[index],
            state_id=digest(states[index]),
            task_type=task.task_type or outcome.task_type,
            split=at.split,
            messages=[*task.messages, Message(role="assistant", content=reply.text)],
            turns=[Turn(message=len(task.messages), tokens=reply.tokens)],
            actions=played.actions,
            status=played.status,
            success=outcome.success,
            reward=None if played.error else outcome.reward,
            metrics=outcome.metrics,
            reason=outcome.reason,
            adapter_hash=policy.adapter_hash,
        )
        return episode, outcome

    return [
        [record(index, attempt, reply) for attempt, reply in enumerate(group)]
        for index, group in enumerate(replies)
    ]


def replies_of(episode: Episode) -> list[str]:
    return [episode.messages[turn.message].content or "" for turn in episode.turns]


def check_errors(episodes: Sequence[Episode]) -> None:
    """Stop if so many attempts could not be judged that the rest would mislead."""
    errors = [episode for episode in episodes if not episode.counts]
    if len(errors) > MAX_ERROR_SHARE * sum(episode.status != "truncated" for episode in episodes):
        raise WinnowError(
            f"{len(errors)} of {len(episodes)} attempts could not be run. The first said: "
            f"{errors[0].reason}\nMend that and run again; finished jobs are kept."
        )
