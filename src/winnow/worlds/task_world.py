"""A world that the agent cannot change: a list of tasks, and a check of each reply."""

import json
import unicodedata
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from types import MappingProxyType
from typing import Any

from winnow.config.settings import WarmStartSettings, WorldSettings
from winnow.errors import InfrastructureError, WinnowError
from winnow.records import ANSWER, Action, Message, State
from winnow.records.archive import Approach
from winnow.sandbox import Sandbox
from winnow.util.seeds import digest
from winnow.worlds.protocol import Outcome, Task, World
from winnow.worlds.task_keys import refuse_look_alikes, refuse_other_splits

Row = dict[str, Any]
KEYS = ("prompt", "id", "type", "split", "prefill", "stop", "solutions")
_HELD_OUT_SHARE = 0.2
_UNTYPED = "task"


class TaskWorld(World):
    """A world whose subclass defines `tasks` and `check`. Rounds take its tasks, shuffled."""

    stationary = True
    approaches: Sequence[Approach] = ()  # known ones, for a labeler to choose among
    left_out: Mapping[str, str] = MappingProxyType({})  # why `tasks` skips some, by id

    def __init__(self, settings: WorldSettings, sandbox: Sandbox) -> None:
        self.options, self.sandbox = settings.options, sandbox
        self._per_round = settings.hosts
        self._orders: dict[int, list[Row]] = {}

    @abstractmethod
    def tasks(self) -> Iterable[Row]:
        """Yield JSON rows with a `prompt`, and perhaps `id`, `type`, `split`, `prefill`, `stop`."""

    @abstractmethod
    def check(self, task: Row, reply: str) -> bool | Outcome:
        """Whether the reply solves the task. It may be called from several threads at once."""

    def features(self, reply: str) -> Sequence[str]:
        """List the structural features of a solution. A world that defines this can be searched."""
        raise WinnowError(
            f"{type(self).__name__} gives no features, so it cannot be searched. Define "
            "`features(reply)`; see docs/own-task.md."
        )

    def strategies(self, reply: str) -> Mapping[str, str]:
        """Name a solution's strategy under each definition. With none, its summary is measured."""
        return {}

    def approaches_in(self, reply: str) -> Sequence[str]:
        """List those of `approaches` that a solution shows, the most distinctive first."""
        return ()

    def canonical(self, reply: str) -> str | None:
        """Return a form that equal solutions share, or None to keep this one out of an archive."""
        return reply

    def training_states(self, seed: int, most: int | None = None) -> list[State]:
        """Return a state for each training task, up to `most`."""
        count = min(most or len(self._splits[0]), len(self._splits[0]))
        return [self._state(seed, place) for place in range(max(1, count))]

    def demonstrations(
        self, seed: int, settings: WarmStartSettings
    ) -> Iterable[tuple[State, Sequence[str]]]:
        states = self.training_states(seed, settings.prompts)
        return [(state, state["task"].get("solutions") or ()) for state in states]

    @property
    def families(self) -> Mapping[str, str]:
        return {kind: kind for kind in sorted({_type(t) for tasks in self._splits for t in tasks})}

    def initial_states(self, seed: int) -> list[State]:
        return [self._state(seed, place) for place in range(self._per_round)]

    def evaluation_states(self, seed: int, per_niche: int) -> list[State]:
        held_out = sorted(self._splits[1], key=lambda task: digest(seed, task))
        by_type = ([task for task in held_out if _type(task) == kind] for kind in self.families)
        return [{"task": task} for tasks in by_type for task in tasks[:per_niche]]

    def task(self, state: State) -> Task:
        task = state["task"]
        name, stop = str(task.get("id", digest(task))), task.get("stop") or None
        return Task(name, messages_of(task), task.get("prefill") or "", stop, _type(task))

    @contextmanager
    def attempt(self, state: State) -> Iterator["_Attempt"]:
        yield _Attempt(self, state["task"])

    def advance(self, state: State, seed: int, generation: int, opening: bool) -> State:
        return self._state(state["seed"], state["place"] + self._per_round)

    def census(self, state: State) -> Mapping[str, int]:
        return {_type(state["task"]): 1}

    def _state(self, seed: int, place: int) -> State:
        if not self._splits[0]:
            raise _none_left(len(self._splits[1]), "to train on")
        if seed not in self._orders:
            self._orders[seed] = sorted(self._splits[0], key=lambda task: digest(seed, task))
        order = self._orders[seed]
        return {"seed": seed, "place": place, "task": order[place % len(order)]}

    @cached_property
    def _splits(self) -> tuple[list[Row], list[Row]]:
        """The tasks to train on, and those held out. No prompt is in both, in any spelling."""
        owner = type(self).__name__
        tasks = [_plain(task, f"{owner}, task {n}") for n, task in enumerate(self.tasks(), 1)]
        held = {digest(task["prompt"]) for task in tasks if task.get("split") == "evaluation"}
        for kind in set() if held else set(map(_type, tasks)):
            prompts = sorted({digest(task["prompt"]) for task in tasks if _type(task) == kind})
            if len(prompts) > 1:
                held.update(prompts[: max(1, round(_HELD_OUT_SHARE * len(prompts)))])
        if not held:
            raise _none_left(len(tasks), "for evaluation")
        wordings = list(map(_wording, tasks))
        pairs = list(zip(tasks, wordings, strict=True))
        unseen = {wording for task, wording in pairs if digest(task["prompt"]) in held}
        training = [task for task, wording in pairs if wording not in unseen]
        return training, [task for task, wording in pairs if wording in unseen]


def _wording(task: Row) -> str:
    """Hash a prompt's words, whether it is text or chat messages, and however it is spaced."""
    said = " ".join(message.content or "" for message in messages_of(task))
    return digest(unicodedata.normalize("NFC", said).split())


def _none_left(tasks: int, purpose: str) -> WinnowError:
    return WinnowError(
        f"Of the world's {tasks} tasks, none is left {purpose}. Give more distinct prompts of "
        'each type, or mark some but not all with "split": "evaluation".'
    )


def _type(task: Row) -> str:
    return str(task.get("type") or _UNTYPED)


def messages_of(task: Row) -> list[Message]:
    if isinstance(task["prompt"], str):
        return [Message(role="user", content=task["prompt"])]
    return [Message(**message) for message in task["prompt"]]


def _plain(task: Row, place: str) -> Row:
    try:
        stored: Row = json.loads(json.dumps(task, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise WinnowError(f"{place} is not plain JSON: {error}. Convert that value.") from None
    if isinstance(stored, dict):
        refuse_look_alikes(stored, place, KEYS, ["split"])
    check_task(stored, place)
    return stored


def check_task(task: Any, place: str) -> None:
    try:
        usable = all(message.content for message in messages_of(task)) and bool(task["prompt"])
    except (KeyError, TypeError, ValueError):
        usable = False
    if not usable:
        raise WinnowError(f"{place} needs a `prompt`: text, or a list of chat messages.")
    if task.get("split") not in (None, "train", "evaluation"):
        raise WinnowError(f"{place}: `split` is {task['split']!r}. Write train or evaluation.")
    refuse_other_splits(task, place)
    for key in ("prefill", "stop", "entry_point"):
        if not isinstance(task.get(key) or "", str):
            raise WinnowError(f"{place}: `{key}` must be text.")
    solutions = task.get("solutions") or []
    if not (isinstance(solutions, list) and all(isinstance(it, str) for it in solutions)):
        raise WinnowError(f"{place}: `solutions` must be a list of replies, as text.")


class _Attempt:
    def __init__(self, world: TaskWorld, task: Row) -> None:
        self._world, self._task, self._reply = world, task, ""

    def step(self, reply: str) -> Action:
        self._reply = reply
        return Action(tool=ANSWER, input=reply)

    def judge(self) -> Outcome:
        try:
            result = self._world.check(self._task, self._reply)
        except WinnowError:
            raise
        except Exception as error:  # a check that crashes has not found the reply wrong
            raise InfrastructureError(f"The check raised {error!r}.") from error
        if isinstance(result, Outcome):
            return result
        if result not in (True, False, None):
            raise WinnowError(
                f"{type(self._world).__name__}.check returned {result!r}. Return True, False, or a "
                "winnow.worlds.Outcome."
            )
        solved = bool(result)
        return Outcome(solved, float(solved), reason=None if solved else "the check failed")
