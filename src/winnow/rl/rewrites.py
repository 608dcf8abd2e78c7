"""The search's request to rewrite a solution, and the examples that teach a model to follow it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from random import Random

from winnow.errors import WinnowError
from winnow.records import State
from winnow.util.seeds import derive_seed
from winnow.worlds import Approach, Task, TaskWorld

_SHARE_WITHOUT_A_PARENT = 0.2  # as the search asks when it has not solved the task yet


def question_of(task: Task) -> str:
    return task.messages[-1].content or ""


def rewrite_task(task: Task, approach: Approach, parent: str | None) -> Task:
    known = f"This solves it:\n{parent}\n" if parent else ""
    way = "another way" if parent else "this way"
    request = f"Solve it {way}: {approach.name} ({approach.definition})."
    asked = f"{question_of(task)}\n{known}{request}"
    last = task.messages[-1].model_copy(update={"content": asked})
    return replace(task, messages=[*task.messages[:-1], last])


def rewrite_examples(
    world: TaskWorld, states: Sequence[State], seed: int, count: int
) -> list[tuple[Task, str]]:
    """List some of the tasks' solutions, each with a request for its most distinctive approach.

    They are taken from the last tasks, because the search works on the first ones.
    """
    found = list(islice(_examples(world, states, seed), count))
    if len(found) < count:
        raise WinnowError(
            f"rl.rewrite_examples is {count}, but only {len(found)} of the training tasks' "
            "`solutions` show one of the world's `approaches`. Lower it, or raise rl.questions. "
            "A world of your own needs `approaches_in(reply)`; see docs/own-task.md."
        )
    return found


def _examples(world: TaskWorld, states: Sequence[State], seed: int) -> Iterator[tuple[Task, str]]:
    named = {approach.name: approach for approach in world.approaches}
    rng = Random(derive_seed(seed, "rewrite examples"))
    for state in reversed(states):
        shown = {it: world.approaches_in(it) for it in state["task"].get("solutions") or ()}
        for solution, approaches in shown.items():
            if target := next((name for name in approaches if name in named), None):
                parents = [other for other, own in shown.items() if target not in own]
                has_parent = parents and rng.random() >= _SHARE_WITHOUT_A_PARENT
                parent = rng.choice(parents) if has_parent else None
                yield rewrite_task(world.task(state), named[target], parent), solution
