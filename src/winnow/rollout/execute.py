"""Carry out replies that are already written, on fresh copies of states."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from winnow.errors import InfrastructureError, WinnowError
from winnow.records import Action, Episode, State, Status
from winnow.util import activity
from winnow.util.seeds import digest
from winnow.util.thoughts import after_thoughts
from winnow.worlds import Outcome, World

FAULTS = (InfrastructureError, OSError)


@dataclass(frozen=True)
class Played:
    """The actions and the outcome of an episode's replies."""

    actions: list[Action]
    outcome: Outcome
    status: Status = "ok"

    @property
    def error(self) -> bool:
        """Whether an infrastructure error kept the outcome from being found."""
        return self.status == "infrastructure_error"

    @classmethod
    def of_fault(cls, error: Exception) -> "Played":
        return cls([], Outcome(False, 0.0, reason=str(error)), "infrastructure_error")


def workers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(int(os.environ.get("OMP_NUM_THREADS", "1")))


def play(world: World, state: State, replies: Sequence[str]) -> Played:
    """Carry out an episode's replies on a fresh copy of a state."""
    try:
        with world.attempt(state) as attempt:
            answers = map(after_thoughts, replies)
            actions = [action for answer in answers if (action := attempt.step(answer))]
            return Played(actions, attempt.judge())
    except FAULTS as error:
        return Played.of_fault(error)


def play_all(world: World, jobs: Sequence[tuple[State, Sequence[str]]]) -> list[Played]:
    """Play the jobs in parallel. Identical replies to an identical state are carried out once."""
    keys = [digest(state, replies) for state, replies in jobs]
    distinct = dict(zip(keys, jobs, strict=True))
    with workers() as pool:
        results = pool.map(lambda job: play(world, *job), distinct.values())
        played = dict(zip(activity.counted(list(distinct), "replay"), results, strict=True))
    return [played[key] for key in keys]


def replies_of(episode: Episode) -> list[str]:
    """Return the replies that were carried out, which are those to run again."""
    return [episode.messages[t.message].content or "" for t in episode.turns if t.carried_out]


def row_count(episodes: Sequence[Episode]) -> int:
    return sum(len(episode.turns) for episode in episodes if episode.success)


def check_errors(episodes: Sequence[Episode]) -> None:
    """Apply `check_error_share` to episodes. One that was cut short may never have been run."""
    reasons = [episode.reason for episode in episodes if not episode.counts]
    check_error_share(reasons, sum(episode.status != "truncated" for episode in episodes))


def check_error_share(errors: Sequence[object], tried: int) -> None:
    """Stop the job if over half the attempts could not be run, since the rest would mislead."""
    if 2 * len(errors) > tried:
        raise WinnowError(
            f"{len(errors)} of {tried} attempts could not be run. The first said: {errors[0]}\n"
            "Mend that and run again; finished jobs are kept."
        )
