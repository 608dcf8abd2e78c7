"""Decide which column holds what: by the user's choice, or by a guess from the first rows."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from winnow.errors import WinnowError
from winnow.logs.read import cells

Fields = Mapping[str, Any]

# Each role, and its usual names from the surest to the least sure.
NAMES = {
    "generation": "generation generation_id global_step training_step train_step grpo_step rl_step "
    "ei_step iteration iter gen step round checkpoint version epoch",
    "task": "task_id example_id problem_id prompt_id question_id instance_id task task_name "
    "group_id uid",
    "task_type": "task_type task_family family category data_source ability subject type",
    "prompt": "prompt input input_prompt prompt_text input_text question problem query instruction "
    "prompts responses_create_params",
    "text": "messages messages_and_choices conversation conversations traj trajectory transcript "
    "text completion response model_response output_response model_output output generated_text "
    "response_text completion_text output_text generated_response model_completion reply "
    "completions responses generation prediction solution command code actions content",
    "summary": "summary strategy_summary",
    "entropy": "entropy mean_entropy",
    "split": "split data_split phase mode",
}
OUTCOMES = "success is_success successful succeeded solved correct is_correct passed resolved acc"
REWARDS = "reward score rewards episode_reward total_reward final_reward accuracy"
_KNOWN = {name for names in (*NAMES.values(), OUTCOMES, REWARDS) for name in names.split()}
_OF_DETAILS = re.compile("^(?:reward(?!_model)|score|metrics$|usage$|token_usage$)")
MISSING = object()


def check_roles(chosen: Mapping[str, str], roles: Collection[str]) -> None:
    if unknown := chosen.keys() - set(roles):
        raise WinnowError(
            f"`columns` has no role `{min(unknown)}`. Choose from: {', '.join(roles)}."
        )


def is_heading(cell: str) -> bool:
    return cells.plain_name(cell) in _KNOWN


def get(fields: Fields, name: str) -> Any:
    """Return a cell, or `MISSING`. The name `a.b` reaches into an object."""
    if name in fields:
        return fields[name]
    outer, dot, inner = name.partition(".")
    held = fields.get(outer)
    return get(held, inner) if dot and isinstance(held, Mapping) else MISSING


def headings(rows: Sequence[Fields]) -> dict[str, str]:
    """Map each column's plain name to its name in the file."""
    return {cells.plain_name(str(name)): name for fields in rows for name in fields}


def nested_headings(rows: Sequence[Fields]) -> dict[str, str]:
    """Map the plain name of each key in an object such as `rewards` or `usage` to its path."""
    return {
        cells.plain_name(str(inner)): f"{outer}.{inner}"
        for fields in rows
        for outer, held in fields.items()
        if isinstance(held, dict) and _OF_DETAILS.search(str(outer))
        for inner in held
    }


def find(name: str, rows: Sequence[Fields], place: str) -> str:
    """Return the file's spelling of a column that the user named."""
    if any(get(fields, name) is not MISSING for fields in rows):
        return name
    if found := headings(rows).get(cells.plain_name(name)):
        return found
    raise WinnowError(f"{place}: there is no column `{name}`. {listing(rows)}")


def listing(rows: Sequence[Fields]) -> str:
    names = [cells.shown(name).strip("'") for name in headings(rows).values()]
    return f"Its columns are: {', '.join(names[:30])}{', ...' if len(names) > 30 else ''}."


def guess(rows: Sequence[Fields], chosen: Mapping[str, str], place: str) -> dict[str, str]:
    """Map each role to its column, if it has one. To choose `none` leaves a role without."""
    columns = {role: find(name, rows, place) for role, name in chosen.items() if name != "none"}
    present = headings(rows)
    for role, names in NAMES.items():
        usual = (present[name] for name in names.split() if name in present)
        fitting = (
            name
            for name in usual
            if name not in columns.values()
            and _fits(role, [row.get(name) for row in rows])
            and (role != "task" or _names_prompts(name, rows, present))
        )
        if role not in chosen and (name := next(fitting, None)):
            columns[role] = name
    return columns


def _fits(role: str, values: Sequence[Any]) -> bool:
    """Say whether values suit a role: a column `generation`, for one, may hold the text."""
    if role == "generation":
        return any(map(_is_generation, values)) or all(len(str(v)) < 16 for v in values)
    if role == "text":
        return any(value is not None for value in values)
    filled = [value for value in values if not cells.is_empty(value)]
    if role in ("summary", "split"):
        return bool(filled) and all(isinstance(value, str) for value in filled)
    return bool(filled) and (role == "prompt" or not isinstance(filled[0], Mapping | list))


def _names_prompts(name: str, rows: Sequence[Fields], present: Mapping[str, str]) -> bool:
    """Say whether an id tells prompts apart. `task` may name the data set, and `uid` the row."""
    prompt = next((present[usual] for usual in NAMES["prompt"].split() if usual in present), name)
    ids, prompts = (len({str(row.get(column)) for row in rows}) for column in (name, prompt))
    if cells.plain_name(name) in ("uid", "group_id"):
        return ids < len(rows) or prompts > len(rows) / 2
    return ids > 1 or prompts < 5


def _is_generation(value: Any) -> bool:
    with suppress(cells.BadCell):
        cells.generation(value)
        return len(str(value)) < 40
    return False
