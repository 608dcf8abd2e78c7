"""The `tasks` world: prompts and their checks, from a JSONL file."""

import math
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from winnow.errors import WinnowError
from winnow.sandbox.python_tests import failure_of
from winnow.util.json_io import json_values
from winnow.util.notes import Notes
from winnow.worlds.protocol import Outcome
from winnow.worlds.task_world import Row, TaskWorld, check_task

_CHECKS = ("answer", "number", "tests")
_TOLERANCE = 1e-6
_NUMBER = re.compile(
    r"(?:(?<![\w)])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?<!\w)(?=\.\d))(?:\.\d+)?(?:[eE][-+]?\d+)?"
    r"(?:/[1-9]\d*)?"
)
_FRACTION = re.compile(r"\\[dt]?frac\{(-?[\d.]+)\}\{(\d+)\}")
_PLAIN_SIGNS = str.maketrans("\N{MINUS SIGN}", "-", "$€£")
_CODE = re.compile(r"```[\w+-]*[ \t]*\r?\n(.*?)```", re.DOTALL)


class TaskFile(TaskWorld):
    def tasks(self) -> Iterator[Row]:
        path, notes, places = Path(self.options["file"]), Notes(), dict[str, str]()
        for place, task in json_values(path, True, notes):
            check_task(task, place)
            _validate_check(task, place)
            if "id" in task and places.setdefault(str(task["id"]), place) != place:
                raise WinnowError(f"{place} has the `id` of {places[str(task['id'])]}. Change one.")
            yield task
        for warning in notes.warnings:
            raise WinnowError(f"{warning.replace(', and was left out', '')} Mend the file.")

    def check(self, task: Row, reply: str) -> bool | Outcome:
        if task.get("tests") is not None:
            blocks, tests = _CODE.findall(reply), task["tests"]
            code = textwrap.dedent(blocks[0] if blocks else reply)
            tests = tests if isinstance(tests, str) else "\n".join(tests)
            failure = failure_of(
                self.sandbox, code, tests, entry_point=task.get("entry_point") or ""
            )
            return Outcome(failure is None, float(failure is None), reason=failure)
        if task.get("number") is not None:
            given = _NUMBER.findall(_FRACTION.sub(r"\1/\2", reply.translate(_PLAIN_SIGNS)))
            if not given:
                return False
            wanted, margin = _number(task["number"]), task.get("tolerance") or 0
            slack = 0 if wanted.is_integer() else _TOLERANCE
            return math.isclose(_number(given[-1]), wanted, rel_tol=slack, abs_tol=margin)
        said = _words(
            reply.removeprefix(task.get("prefill") or "").split(task.get("stop") or "\0")[0]
        )
        return said in map(_words, _listed(task["answer"]))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _words(text: object) -> str:
    return " ".join(str(text).casefold().split()).removesuffix(".")


def _number(value: Any) -> float:
    above, _, below = str(value).replace(",", "").partition("/")
    return float(above) / float(below or 1)


def _validate_check(task: Row, place: str) -> None:
    given = [key for key in _CHECKS if task.get(key) is not None]
    if len(given) != 1:
        raise WinnowError(f"{place} needs exactly one of `answer`, `number` and `tests`.")
    key, value = given[0], task[given[0]]
    if key == "number":
        written = _NUMBER.fullmatch(str(value).strip())
        margin = task.get("tolerance") or 0
        if not (written and isinstance(margin, int | float) and margin >= 0):
            raise WinnowError(f"{place}: write `number` and any `tolerance` as 1234.5 is written.")
    elif not _listed(value) or not all(
        isinstance(part, str if key == "tests" else str | int) and str(part).strip()
        for part in _listed(value)
    ):
        raise WinnowError(f"{place}: `{key}` must be text, or a list of texts, and not empty.")
    if key == "tests":
        try:
            compile("\n".join(_listed(value)), place, "exec")
        except (SyntaxError, ValueError) as error:
            raise WinnowError(f"{place}: `tests` is not Python ({error}). Mend it.") from None
