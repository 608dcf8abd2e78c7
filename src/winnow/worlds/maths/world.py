"""The `math` world."""

from collections.abc import Iterator
from functools import cached_property
from importlib.metadata import distribution
from pathlib import Path

from winnow.sandbox.python_worker import PythonWorker
from winnow.util import datasets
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
        answer = self._checker.ask(gold=task["answer"], reply=reply)
        if "limit" in answer:
            return Outcome(False, 0.0, reason=f"its answer passed the {answer['limit']} limit")
        return bool(answer["equal"])

    @cached_property
    def _checker(self) -> PythonWorker:
        installed = {
            file.parts[0]: Path(str(package.locate_file(file.parts[0])))
            for package in map(distribution, _CHECKER)
            for file in package.files or ()
            if len(file.parts) > 1 and file.parts[0] not in ("..", "__pycache__")
        }
        return PythonWorker(self.sandbox, Path(equality.__file__), installed)
