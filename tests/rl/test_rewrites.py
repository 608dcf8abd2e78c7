"""The examples of rewrites that a warm start can include, on winnow's own SQL questions."""

import re

import pytest

from winnow.config.settings import SandboxSettings, WorldSettings
from winnow.errors import WinnowError
from winnow.rl.rewrites import question_of, rewrite_examples
from winnow.worlds.registry import build_world

REQUEST = re.compile(
    r"(?:This solves it:\n(?P<parent>.*)\nSolve it another|Solve it this)"
    r" way: (?P<target>[^(]+) \(",
    re.DOTALL,
)


@pytest.fixture(scope="module")
def world():
    return build_world(WorldSettings(kind="sql"), SandboxSettings())


def test_each_example_shows_the_approach_that_it_asks_for_and_its_parent_does_not(world):
    examples = rewrite_examples(world, world.training_states(1, 40), 1, 100)
    requests = [REQUEST.search(question_of(task)) for task, _ in examples]
    assert len(examples) == 100
    for request, (_, solution) in zip(requests, examples, strict=True):
        assert world.approaches_in(solution)[0] == request["target"]
        assert not request["parent"] or request["target"] not in world.approaches_in(
            request["parent"]
        )
    assert 5 < sum(not request["parent"] for request in requests) < 40


def test_the_examples_avoid_the_tasks_that_are_searched(world):
    states = world.training_states(1, 40)
    searched = {world.task(state).id for state in states[:20]}
    assert not searched & {task.id for task, _ in rewrite_examples(world, states, 1, 30)}


def test_more_examples_than_the_tasks_can_give_are_refused(world):
    states = world.training_states(1, 2)
    solutions = sum(len(state["task"]["solutions"]) for state in states)
    with pytest.raises(WinnowError, match=f"is 50, but only {solutions} of"):
        rewrite_examples(world, states, 1, 50)
