"""The `World` protocol. States are plain JSON, so that any attempt can be run again."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

from winnow.config.settings import WarmStartSettings
from winnow.records import Action, Message, State


@dataclass(frozen=True)
class Task:
    """What the agent is asked. Its reply opens with `prefill`, and ends once it holds `stop`.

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
    """The judgement of an attempt. `state` is what a success leaves, in a world that lasts."""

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
    stationary: bool = False  # what succeeded once always will, so nothing is revalidated

    @property
    def families(self) -> Mapping[str, str]:
        """Map each niche to the family of strategies that solves it."""

    def initial_states(self, seed: int) -> list[State]:
        """Return the states that a lineage starts with."""

    def evaluation_states(self, seed: int, per_niche: int) -> list[State]:
        """Return states that no rollout ever meets."""

    def task(self, state: State) -> Task: ...

    def attempt(self, state: State) -> AbstractContextManager[Attempt]: ...

    def advance(self, state: State, seed: int, generation: int, opening: bool) -> State:
        """Return the state one round later. A stationary world returns its next task.

        That round belongs to `generation`, and `opening` is whether it is its first.
        """

    def carry_over(self, replies: Sequence[str], old: State, new: State) -> Sequence[str] | None:
        """Rewrite replies with the names of `new`. Return None if it has nothing to use them on."""
        return replies

    def demonstrations(
        self, seed: int, settings: WarmStartSettings
    ) -> Iterable[tuple[State, Sequence[str]]]:
        """The states and whole replies that a warm start trains on. None may be evaluated on."""
        return ()

    def census(self, state: State) -> Mapping[str, int]:
        """Count the items of each niche that the state holds."""
