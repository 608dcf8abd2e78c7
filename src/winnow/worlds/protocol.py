"""What every world offers. States are plain JSON, so that any attempt can be replayed."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

from winnow.records import Action, Message, State


@dataclass(frozen=True)
class Task:
    """`prefill` opens the reply, and writing `stop` ends it: together they fix its format.

    `messages` ask for the act. `requests` word the phases of a longer episode, by name.
    """

    id: str
    messages: list[Message]
    prefill: str = ""
    stop: str | None = None
    task_type: str | None = None
    requests: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    """`state` is what a success leaves behind, in a world that lasts."""

    success: bool
    reward: float
    metrics: dict[str, float] = field(default_factory=dict)
    task_type: str | None = None
    reason: str | None = None
    state: State | None = None


class Attempt(Protocol):
    """One episode's private copy of a state."""

    def step(self, reply: str) -> Action | None:
        """Carry out a reply. None means that it held nothing to carry out."""

    def judge(self) -> Outcome:
        """End the attempt, and measure it."""


class World(Protocol):
    stationary: bool = False  # what succeeded once always will, so nothing is replayed for drift

    @property
    def families(self) -> Mapping[str, str]:
        """Each niche, and the family of strategies that solves it."""

    def initial_states(self, seed: int) -> list[State]:
        """The fleet that a lineage starts with."""

    def evaluation_states(self, seed: int, per_niche: int) -> list[State]:
        """States that no rollout ever meets."""

    def task(self, state: State) -> Task: ...

    def attempt(self, state: State) -> AbstractContextManager[Attempt]: ...

    def advance(self, state: State, seed: int, generation: int, opening: bool) -> State:
        """The state one round later. A stationary world returns its next task.

        That round belongs to `generation`, and `opening` is whether it is its first.
        """

    def carry_over(self, replies: Sequence[str], old: State, new: State) -> Sequence[str] | None:
        """The same strategy, with the names of `new`. None if that has nothing to use it on."""
        return replies

    def census(self, state: State) -> Mapping[str, int]:
        """How many items of each niche the state holds."""
