"""The `tasks` world: prompts and their checks, from a JSONL file."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

from winnow.errors import WinnowError
from winnow.sandbox import Sandbox
from winnow.sandbox.python_plan import UnusableTests, plan_of
from winnow.util.json_io import Values, json_values
from winnow.util.notes import Notes
from winnow.util.thoughts import after_thoughts
from winnow.worlds.checks import numbers, programs, text
from winnow.worlds.checks.final_number import final_number
from winnow.worlds.protocol import Outcome
from winnow.worlds.task_keys import refuse_look_alikes
from winnow.worlds.task_world import KEYS, Row, TaskWorld, check_task

_CHECKS = ("answer", "number", "tests")
_OPTIONAL = (*KEYS, "tolerance", "entry_point")
_EXACT_FLOATS = 2**53


class TaskFile(TaskWorld):
    def tasks(self) -> Iterator[Row]:
        return (task for _, task in read_tasks(Path(self.options["file"])))

    def check(self, task: Row, reply: str) -> bool | Outcome:
        failure = why_wrong(task, reply, self.sandbox)
        if task.get("tests") is None:
            return failure is None
        return Outcome(failure is None, float(failure is None), reason=failure)


def read_tasks(path: Path) -> Values:
    """Yield each task of a file with its place, or refuse the file."""
    places, spellings = dict[str, str](), dict[str, str]()
    for place, task in whole_rows(path):
        validate(task, place)
        if task.get("id") is not None and places.setdefault(str(task["id"]), place) != place:
            raise WinnowError(f"{place} has the `id` of {places[str(task['id'])]}. Change one.")
        kind = str(task.get("type") or "")
        if (first := spellings.setdefault(text.comparable(kind), kind)) != kind:
            raise WinnowError(
                f"{place}: `type` is {kind!a} here and {first!a} above, which would be scored as "
                "two types. Spell them alike."
            )
        yield place, task


def whole_rows(path: Path) -> Values:
    """Yield the rows of a JSONL or JSON file. One that is cut short is an error."""
    notes = Notes()
    yield from json_values(path, True, notes)
    for warning in notes.warnings:
        raise WinnowError(f"{warning.replace(', and was left out', '')} Mend the file.")


def why_wrong(task: Row, reply: str, sandbox: Sandbox) -> str | None:
    """Return why a reply fails a valid task's check, or None if it passes."""
    answer = after_thoughts(reply)
    if reply.strip() and not answer.strip():
        return "nothing follows its thoughts"
    prefill = task.get("prefill") or ""
    said = answer.removeprefix(prefill).split(task.get("stop") or "\0")[0]
    answer = prefill + said if task.get("stop") and answer.startswith(prefill) else answer
    tolerance = numbers.number_of(task.get("tolerance") or 0) or Fraction()
    if (tests := task.get("tests")) is not None:
        if cases := _cases(tests):
            return programs.failure_in_outputs(sandbox, answer, cases, tolerance)
        script, entry_point = "\n".join(_listed(tests)), task.get("entry_point") or ""
        return programs.failure_in_tests(sandbox, answer, script, entry_point)
    if task.get("number") is not None:
        return _why_another_number(answer, task["number"], tolerance)
    untagged = said.strip().removeprefix("<answer>").removesuffix("</answer>")
    right = {text.comparable(it) for it in _listed(task["answer"])}
    is_right = not right.isdisjoint(map(text.comparable, (said, untagged)))
    return None if is_right else f"its answer is {said.strip()[:60]!r}"


def _why_another_number(answer: str, written: object, tolerance: Fraction) -> str | None:
    given, wanted = final_number(answer), numbers.number_of(written)
    if given is None or wanted is None:
        return "its answer is not a number"
    if abs(given - wanted) <= tolerance or numbers.agree(
        given, wanted, numbers.is_rounded(written)
    ):
        return None
    return f"its answer is {numbers.shown(given)}"


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _cases(tests: Any) -> list[tuple[str, str]]:
    """Return each standard input with its output, or nothing if the tests are not all such."""
    match tests:
        case {"inputs": list(inputs), "outputs": list(outputs), **more}:
            is_usable = len(inputs) == len(outputs) and not more.get("fn_name")
            pairs = list(zip(inputs, outputs, strict=True)) if is_usable else []
        case list() if all(isinstance(case, dict) for case in tests):
            is_usable = all(case.get("testtype", "stdin") == "stdin" for case in tests)
            pairs = [(case.get("input"), case.get("output")) for case in tests if is_usable]
        case _:
            pairs = []
    return pairs if all(isinstance(part, str) for pair in pairs for part in pair) else []


def validate(task: Any, place: str) -> None:
    """Refuse a task that could be misread, or whose check could not be carried out in full."""
    if isinstance(task, dict):
        has_a_check = any(task.get(key) is not None for key in _CHECKS)
        known = (*_OPTIONAL, *_CHECKS)
        refuse_look_alikes(task, place, known, _OPTIONAL if has_a_check else known)
    check_task(task, place)
    given = [key for key in _CHECKS if task.get(key) is not None]
    if len(given) != 1:
        raise WinnowError(f"{place} needs exactly one of `answer`, `number` and `tests`.")
    tolerance = numbers.number_of(task.get("tolerance") or 0)
    if tolerance is None or tolerance < 0 or "%" in str(task.get("tolerance")):
        raise WinnowError(f"{place}: write `tolerance` as 0.01 is written.")
    key, value = given[0], task[given[0]]
    if key == "number":
        _validate_number(value, place)
    elif key == "tests" and any(isinstance(part, dict) for part in _listed(value)):
        if not _cases(value):
            raise WinnowError(
                f'{place}: write each of `tests` as {{"input": "1 2\\n", "output": "3\\n"}}, with '
                "both as text. To test a function, write `tests` in Python."
            )
    else:
        kinds, parts = str if key == "tests" else str | int, _listed(value)
        is_blank = all if key == "tests" else any  # a list of lines may have empty ones
        if (
            not all(isinstance(it, kinds) for it in parts)
            or not parts
            or is_blank(not str(it).strip() for it in parts)
        ):
            raise WinnowError(f"{place}: `{key}` must be text, or a list of texts, and not empty.")
        try:
            if key == "tests":
                plan_of("\n".join(parts), task.get("entry_point") or "")
        except UnusableTests as error:
            raise WinnowError(f"{place}: {error}") from None


def _validate_number(value: Any, place: str) -> None:
    if numbers.number_of(value) is None:
        raise WinnowError(f"{place}: write `number` as 1234.5 or 3/8 is written, not as {value!r}.")
    if numbers.is_rounded(value) and abs(value) >= _EXACT_FLOATS / 1000:
        raise WinnowError(
            f"{place}: `number` has more digits than JSON's decimals keep. Put it in quotes."
        )
