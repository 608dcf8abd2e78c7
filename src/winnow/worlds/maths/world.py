"""The `math` world."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from winnow.sandbox.python_worker import PythonWorker, installed_folders
from winnow.util import datasets
from winnow.util.thoughts import after_thoughts
from winnow.worlds.checks.final_number import marked_number
from winnow.worlds.checks.numbers import agree, number_of
from winnow.worlds.maths import equality
from winnow.worlds.protocol import Outcome
from winnow.worlds.task_world import Row, TaskWorld

_SYSTEM = {"role": "system", "content": "Solve the problem, and put the answer in \\boxed{}."}
_CHECKER = ("math-verify", "latex2sympy2-extended", "antlr4-python3-runtime", "sympy", "mpmath")


class MathWorld(TaskWorld):
    def tasks(self) -> Iterator[Row]:
        """Yield MATH-500. A fifth is held out, or all if the world is for evaluation alone."""
        held_out = "train" not in self.options.get("splits", ["train"])
        for problem in datasets.math500():
            yield {
                "id": problem.unique_id,
                "split": "evaluation" if held_out else None,
                "prompt": [_SYSTEM, {"role": "user", "content": problem.problem}],
                "answer": problem.answer,
                "solutions": [problem.solution],
            }

    def check(self, task: Row, reply: str) -> bool | Outcome:
        """Compare two numbers as a task's `number` is. All else is left to math-verify."""
        reply = after_thoughts(reply)
        wanted, given = number_of(task["answer"]), marked_number(reply)
        if wanted is not None and given is not None:
            is_equal = agree(given, wanted)
            may_be_a_percentage = agree(given, wanted * 100) or agree(given * 100, wanted)
            if is_equal or not may_be_a_percentage:
                return is_equal
        answer = self._checker.ask(gold=task["answer"], reply=reply)
        if "limit" in answer:
            return Outcome(False, 0.0, reason=f"its answer passed the {answer['limit']} limit")
        return bool(answer["equal"])

    @cached_property
    def _checker(self) -> PythonWorker:
        return PythonWorker(self.sandbox, Path(equality.__file__), installed_folders(_CHECKER))
