"""`winnow check`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from winnow.errors import WinnowError, strip_control_chars
from winnow.util.files import replacing
from winnow.util.outputs import require_replaceable
from winnow.util.text_files import first_line
from winnow.worlds.check import check as outcome_of
from winnow.worlds.task_file import read_tasks, whole_rows
from winnow.worlds.task_keys import refuse_look_alikes
from winnow.worlds.task_world import Row

_REPLY_KEYS = ("task", "reply", "should_pass")
_COLUMNS = ["place", "task", "success", "reward", "reason"]
_Tasks = Annotated[Path, typer.Argument(metavar="TASKS", help="A JSONL file of tasks.")]
_Replies = Annotated[
    Path | None,
    typer.Argument(
        metavar="[REPLIES]",
        help='A JSONL file with a line {"task": ID, "reply": TEXT} for each reply. Without it, '
        "the tasks' own `solutions` are checked.",
    ),
]
_Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Write each outcome as JSONL.")]
_Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Override one setting, as in sandbox.seconds=2."
    ),
]


class _Reply(NamedTuple):
    place: str
    task: Row
    text: str
    should_pass: bool | None


def check(
    tasks: _Tasks, replies: _Replies = None, out: _Out = None, settings: _Settings = None
) -> None:
    """Judge replies to tasks, as a study would.

    It exits with 1 if a task's solution fails, or if an outcome contradicts `should_pass`.
    """
    if out:
        require_replaceable(out, "check", lambda it: _is_outcome(json.loads(first_line(it))))
    sandbox = dict(map(_sandbox_setting, settings or ()))
    posed = dict(read_tasks(tasks))
    given = list(_replies_in(replies, posed) if replies else _solutions_in(posed))
    if not given:
        raise WinnowError(
            f"{replies} holds no reply."
            if replies
            else f"{tasks} has no `solutions`. Name a file of replies."
        )
    rows, surprises = list[dict[str, Any]](), 0
    for reply in given:
        outcome = outcome_of(reply.task, reply.text, sandbox=sandbox)
        cells = (reply.place, reply.task.get("id"), outcome.success, outcome.reward, outcome.reason)
        rows.append(dict(zip(_COLUMNS, cells, strict=True)))
        line = f"{'pass' if outcome.success else 'fail'}  {reply.place}"
        line += f": {outcome.reason}" if outcome.reason else ""
        if reply.should_pass not in (None, outcome.success):
            surprises += 1
            line += f" (it should {'pass' if reply.should_pass else 'fail'})"
        print(strip_control_chars(line), flush=True)
    print(f"{sum(row['success'] for row in rows)} of {len(rows)} replies pass.")
    if out:
        with replacing(out) as draft:
            draft.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")
    if surprises:
        print(f"{surprises} of them did not come out as they should.")
        raise typer.Exit(1)


def _is_outcome(row: Any) -> bool:
    return isinstance(row, dict) and list(row) == _COLUMNS


def _sandbox_setting(assignment: str) -> tuple[str, str]:
    key, equals, value = assignment.partition("=")
    if not (equals and key.startswith("sandbox.")):
        raise WinnowError(
            f"--set {assignment}: write a setting of `sandbox`, as sandbox.seconds=2."
        )
    return key.removeprefix("sandbox."), value


def _solutions_in(tasks: dict[str, Row]) -> Iterator[_Reply]:
    for place, task in tasks.items():
        for number, solution in enumerate(task.get("solutions") or (), 1):
            yield _Reply(f"{place}, solution {number}", task, solution, True)


def _replies_in(path: Path, tasks: dict[str, Row]) -> Iterator[_Reply]:
    """Pair each reply with the task that it names. If none names one, they pair up in order."""
    rows = list(whole_rows(path))
    for place, row in rows:
        if isinstance(row, dict):
            refuse_look_alikes(row, place, _REPLY_KEYS, _REPLY_KEYS)
        if not (isinstance(row, dict) and isinstance(row.get("reply"), str)):
            raise WinnowError(f'{place} needs a `reply`, as in {{"task": "t1", "reply": "12"}}.')
        if not isinstance(row.get("should_pass"), bool | None):
            raise WinnowError(f"{place}: write `should_pass` as true or false, with no quotes.")
    by_id = {str(task["id"]): task for task in tasks.values() if task.get("id") is not None}
    in_order = list(tasks.values())
    is_in_order = not by_id and len(rows) == len(tasks) and all("task" not in it for _, it in rows)
    for number, (place, row) in enumerate(rows):
        if not (task := in_order[number] if is_in_order else by_id.get(str(row.get("task")))):
            problem = f"no task has the `id` {row['task']!r}" if "task" in row else "no `task`"
            raise WinnowError(f"{place}: {problem}. Give the `id` of the reply's task as `task`.")
        yield _Reply(place, task, row["reply"], row.get("should_pass"))
