"""An episode while it is played: its dialogue, and its own copy of the world."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TypeVar

from winnow.model.policy import Reply
from winnow.records import Episode, Split, State
from winnow.rollout.dialogue import Dialogue
from winnow.rollout.execute import FAULTS, Played
from winnow.rollout.journal import Finished
from winnow.util.seeds import derive_seed
from winnow.util.thoughts import after_thoughts
from winnow.worlds import Attempt, Outcome, Task, World

T = TypeVar("T")


@dataclass(frozen=True)
class Round:
    """Where in a study some attempts are made. All their randomness derives from this."""

    seed: int
    generation: int
    split: Split
    number: int = 0
    worlds: Sequence[int] | None = None  # which of the round's are played, if not all

    def numbered(self, items: Sequence[T]) -> Iterable[tuple[int, T]]:
        """Pair each world's item with that world's number."""
        return zip(range(len(items)) if self.worlds is None else self.worlds, items, strict=True)


@dataclass(frozen=True)
class Start:
    """The task and state that a group of attempts starts from."""

    name: str
    at: Round
    task: Task
    state: State
    state_id: str


class LiveEpisode:
    def __init__(self, world: World, start: Start, number: int, dialogue: Dialogue) -> None:
        self._world, self.start, self._number, self.dialogue = world, start, number, dialogue
        self._stack = ExitStack()
        self._attempt: Attempt | None = None
        self.played: Played | None = None

    @property
    def seed(self) -> int:
        """The seed of the episode's next reply."""
        later = [len(self.dialogue.turns)] if self.dialogue.turns else []
        return derive_seed(self.start.at.seed, self.start.name, self._number, *later)

    def take(self, reply: Reply | None, play_once: Callable[[Start, str], Played]) -> None:
        """Carry out a reply and judge the episode if it is over. None means that tokens ran out."""
        try:
            if reply is None:
                self.dialogue.end("it ran out of tokens")
            elif not self.dialogue.add_reply(reply):
                self.dialogue.add_result(None)
            elif self.dialogue.has_one_reply:
                self.played = play_once(self.start, reply.text)
                return
            else:
                if self._attempt is None:
                    self._attempt = self._stack.enter_context(self._world.attempt(self.start.state))
                self.dialogue.add_result(self._attempt.step(after_thoughts(reply.text)))
            if self.dialogue.over:
                self.played = self._judged()
        except FAULTS as error:
            self.played = Played.of_fault(error)
        if self.played:
            self.close()

    def _judged(self) -> Played:
        """Judge the episode. One that was cut short is judged on what it had done by then."""
        why = self.dialogue.cut_short
        outcome = self._attempt.judge() if self._attempt else Outcome(False, 0.0, reason=why)
        if why and not outcome.success and self._attempt:
            outcome = replace(outcome, reason=f"{why}, and {outcome.reason}")
        return Played(self.dialogue.actions, outcome, "truncated" if why else "ok")

    def close(self) -> None:
        self._stack.close()

    def finished(self, adapter_hash: str | None) -> Finished:
        assert self.played is not None
        start, outcome = self.start, self.played.outcome
        episode = Episode(
            id=episode_id(start, self._number),
            generation=start.at.generation,
            task_id=start.task.id,
            group_id=start.name,
            state_id=start.state_id,
            task_type=start.task.task_type or outcome.task_type,
            split=start.at.split,
            messages=self.dialogue.messages,
            turns=self.dialogue.turns,
            actions=self.played.actions,
            status=self.played.status,
            success=outcome.success,
            reward=None if self.played.error else outcome.reward,
            metrics=outcome.metrics,
            reason=outcome.reason,
            adapter_hash=adapter_hash,
        )
        return episode, outcome


def episode_id(start: Start, number: int) -> str:
    return f"{start.name}-a{number}"
