"""Tell an object that wraps a list of episodes from an episode that holds a list."""

from collections.abc import Iterable
from typing import Any

from winnow.logs.read.cells import plain_name
from winnow.logs.read.columns import NAMES, OUTCOMES, REWARDS, Fields

_OF_EPISODES = ("episodes", "rollouts", "trajectories", "samples")
_OF_ANYTHING = ("results", "records", "rows", "data")  # such as the results of an episode's tests
_OF_ATTEMPTS = (
    *("completions", "responses", "outputs", "generations", "attempts", "groups"),
    *("examples", "details", "predictions", "completion", "response", "output"),
)
_OF_A_TEST = {"input", "name", "test", "test_name", "expected", "expected_output"}
_SINGULAR = {"completions": "completion", "responses": "response", "outputs": "output"}
_SINGULAR |= {"generations": "completion", "predictions": "prediction", "prompts": "prompt"}
_SINGULAR |= {"rewards": "reward", "scores": "score", "finish_reasons": "finish_reason"}
_TEXTS = {*NAMES["text"].split(), "summary"} - {"generation"}
_TASKS = {*NAMES["task"].split(), *NAMES["prompt"].split()}
_OUTCOMES = {*OUTCOMES.split(), *REWARDS.split()}


def unwrapped(value: Fields) -> list[Any] | None:
    """Unwrap a W&B table, or `{"episodes": [...]}`, whose other cells each row then shares.

    Return None if the value is itself an episode.
    """
    if list not in map(type, value.values()):
        return None
    key = next((k for k in _OF_EPISODES + _OF_ANYTHING if isinstance(value.get(k), list)), None)
    if _lists_its_tests(value):
        return None
    if key is None:
        return _attempts(value)
    items, columns = value[key], value.get("columns")
    if isinstance(columns, list) and all(isinstance(item, list) for item in items):
        return [dict(zip(map(str, columns), item, strict=False)) for item in items]
    if not items or type(items[0]) is not dict:
        return None
    outer, inner = _names([value]), _names(item for item in items if isinstance(item, dict))
    if _is_episode(outer, inner, key):
        return None
    unshared = _OUTCOMES if inner & _OUTCOMES else set()  # a total is no item's outcome
    shared = {
        name: cell
        for name, cell in value.items()
        if isinstance(cell, int | str) and plain_name(str(name)) not in unshared
    }
    return [shared | item if isinstance(item, dict) else item for item in items]


def _lists_its_tests(value: Fields) -> bool:
    """Say whether a row with a task and a verdict lists test cases, whose `output` is no reply."""
    has_verdict = any(
        isinstance(cell, int) and cell in (0, 1) and plain_name(str(name)) in OUTCOMES.split()
        for name, cell in value.items()
    )
    if not has_verdict or not (outer := _names([value])) & _TASKS:
        return False
    lists = {name: cell for name, cell in value.items() if isinstance(cell, list)}
    inner = _names(item for cell in lists.values() for item in cell if isinstance(item, dict))
    has_reply = (outer - _names([lists])) & (_TEXTS - {"summary"})
    return inner & _TEXTS == {"output"} and bool(has_reply or inner & _OF_A_TEST)


def _attempts(value: Fields) -> list[Any] | None:
    """Split a row that lists several replies, each with an outcome, into a row for each."""
    key = next((k for k in _OF_ATTEMPTS if isinstance(value.get(k), list) and value[k]), None)
    if key is None:
        return None
    items, outcomes = value[key], [k for k in value if plain_name(str(k)) in {*_OUTCOMES, "scores"}]
    if outcomes and all(_has_one_each(value[name], len(items)) for name in outcomes):
        return [
            {_SINGULAR.get(k, k): _share(cell, n, len(items)) for k, cell in value.items()}
            for n in range(len(items))
        ]
    if not all(isinstance(item, dict) and "role" not in item for item in items):
        return None
    inner = _names(items)
    is_scored = inner & _TEXTS and inner & _OUTCOMES and not _names([value]) & (_TEXTS - {key})
    if not (is_scored or (key == "groups" and inner & {*_OF_EPISODES, *_OF_ATTEMPTS})):
        return None
    shared = {k: v for k, v in value.items() if isinstance(v, int | str) and k not in outcomes}
    return [shared | item for item in items]


def _has_one_each(cell: Any, count: int) -> bool:
    if isinstance(cell, dict):
        return bool(cell) and all(_has_one_each(part, count) for part in cell.values())
    return isinstance(cell, list) and len(cell) == count


def _share(cell: Any, index: int, count: int) -> Any:
    """Return one attempt's share of a cell. A list of messages is the prompt of them all."""
    if isinstance(cell, dict):
        return {name: _share(part, index, count) for name, part in cell.items()}
    if not _has_one_each(cell, count) or (isinstance(cell[0], dict) and "role" in cell[0]):
        return cell
    return cell[index]


def _names(rows: Iterable[Fields]) -> set[str]:
    return {plain_name(str(name)) for row in rows for name in row}


def _is_episode(outer: set[str], inner: set[str], key: str) -> bool:
    if outer & {"messages", "text", "completion"}:
        return True
    if key in _OF_EPISODES and inner & _TEXTS:
        return False
    if outer & _OUTCOMES and not (inner & _TEXTS and inner & _TASKS and not outer & _TEXTS):
        return bool(outer & (_TEXTS | _TASKS)) or not inner & _TEXTS
    return bool(outer & (_TEXTS - {"summary"})) and not inner & _TEXTS
