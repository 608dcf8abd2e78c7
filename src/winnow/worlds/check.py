"""`winnow.check`: judge one reply outside a study."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import ValidationError

from winnow.config.settings import SandboxSettings
from winnow.errors import WinnowError
from winnow.sandbox.registry import OnDemand
from winnow.util.json_io import loads
from winnow.worlds.protocol import Outcome
from winnow.worlds.task_file import validate, why_wrong

_LIMITS = {"seconds": 20, "memory_mb": 1024}  # a study's own defaults are for shell commands
_sandbox = cache(OnDemand)


def check(
    task: Mapping[str, Any] | str, reply: str, *, sandbox: Mapping[str, Any] | None = None
) -> Outcome:
    """Judge a reply as a study does. `task` is a line of a task file, parsed or not.

    `sandbox` has the settings of that section of a config, for tasks that run code. A task that
    cannot be judged, or a sandbox that cannot start, raises a `WinnowError`.
    """
    row = loads(task.removeprefix("\ufeff"), "The task") if isinstance(task, str) else task
    if not isinstance(row, Mapping):
        raise WinnowError('The task must be an object, such as {"prompt": "1 + 1?", "number": 2}.')
    if not isinstance(reply, str):
        raise WinnowError(f"The reply must be text, and is a {type(reply).__name__}.")
    row = {"prompt": "No check reads the prompt.", **row}
    validate(row, "The task")
    try:
        settings = SandboxSettings.model_validate({**_LIMITS, **(sandbox or {})})
    except ValidationError as error:
        first = error.errors()[0]
        raise WinnowError(
            f"{'.'.join(map(str, ('sandbox', *first['loc'])))}: {first['msg']}."
        ) from None
    failure = why_wrong(row, reply, _sandbox(settings))
    return Outcome(failure is None, float(failure is None), reason=failure)
