"""HumanEval: a model completes each function, and the problem's tests run in the sandbox."""

from collections.abc import Sequence

from winnow.config.settings import SandboxSettings
from winnow.model.policy import Reply, SampleRequest
from winnow.records import Message
from winnow.rollout.execute import FAULTS, check_error_share, workers
from winnow.sandbox import Sandbox
from winnow.sandbox.python_tests import failure_of
from winnow.util.datasets import Problem
from winnow.util.seeds import derive_seed
from winnow.util.thoughts import after_thoughts
from winnow.worlds.checks.programs import program_in

_OPENING, _FENCE = "```python\n", "```"


def with_higher_limits(limits: SandboxSettings) -> SandboxSettings:
    """Raise the sandbox's limits, since those for shell commands could fail a right solution."""
    room = {"seconds": max(limits.seconds, 10.0), "memory_mb": max(limits.memory_mb, 512)}
    return limits.model_copy(update=room)


def request(problem: Problem, seed: int) -> SampleRequest:
    asked = f"Complete this Python function.\n\n{_OPENING}{problem.prompt.strip()}\n{_FENCE}"
    seeds = [derive_seed(seed, problem.task_id)]
    return SampleRequest([Message(role="user", content=asked)], seeds, _prefill(problem), _FENCE)


def reference(problem: Problem) -> str:
    """Return the part of the reference solution that follows the prefill."""
    return (_OPENING + problem.prompt + problem.canonical_solution)[len(_prefill(problem)) :]


def _prefill(problem: Problem) -> str:
    """Return the reply's opening, less its last line break, which tokenizers merge with more."""
    return _OPENING + problem.prompt.rstrip()


def _code_in(problem: Problem, reply: str) -> str:
    """Return the completed function. After any thoughts, it may go on or be written afresh."""
    answer = after_thoughts(reply)
    if answer == reply:
        return reply.removeprefix(_OPENING).partition(_FENCE)[0]
    if f"def {problem.entry_point}(" in answer:
        return f"{problem.prompt}\n{program_in(answer, [problem.entry_point])}"
    return f"{problem.prompt}\n{answer.partition(_FENCE)[0]}"


def failure(sandbox: Sandbox, problem: Problem, code: str) -> str | None:
    tests = f"{problem.test}\ncheck({problem.entry_point})"
    return failure_of(sandbox, code, tests, problem.prompt, problem.entry_point)


def failures(
    sandbox: Sandbox, problems: Sequence[Problem], replies: Sequence[Reply]
) -> dict[str, str | None]:
    """Map each problem to why its reply fails, or None. One that could not be run is left out."""
    found, faults = dict[str, str | None](), list[Exception]()

    def judge(problem: Problem, reply: Reply) -> None:
        code = _code_in(problem, reply.text)
        try:
            found[problem.task_id] = (
                failure(sandbox, problem, code) if reply.finished else "the reply was cut off"
            )
        except FAULTS as error:
            faults.append(error)

    with workers() as pool:
        list(pool.map(judge, problems, replies))
    check_error_share(faults, sum(reply.finished for reply in replies))
    return {p.task_id: found[p.task_id] for p in problems if p.task_id in found}
