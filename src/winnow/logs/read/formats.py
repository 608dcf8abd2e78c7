"""Turn the logs of known tools into rows with the plain column names."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, takewhile
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, NamedTuple

from winnow.errors import WinnowError
from winnow.logs.read.columns import Fields
from winnow.logs.read.webshop import shopping_summary
from winnow.logs.read.wrappers import unwrapped
from winnow.records import Action

CALLS = "winnow: calls"  # the conversations as the model saw them, where `messages` are not
_GRADES = {"C": 1.0, "I": 0.0, "P": 0.5, "N": 0.0}  # Inspect's


@dataclass(frozen=True, eq=False)
class Format:
    """One tool's logs. `success` is its rule for the outcome, and `remark` is told to the user."""

    name: str
    keys: set[str]  # by which its rows are known
    convert: Callable[[Fields, Path], Iterator[Fields]] = lambda fields, _: iter([fields])
    success: str | None = None
    loop: Literal["rejection", "rl"] | None = None
    remark: str = ""
    unfit_to_train: str = ""  # why its conversations may not be what the model saw


class Row(NamedTuple):
    place: str
    fields: Fields
    format: Format


def rows_of(value: Any, place: str, path: Path) -> Iterator[Row]:
    """Yield a row for each episode in one value of a file."""
    if not isinstance(value, Mapping):
        kind = type(value).__name__
        raise WinnowError(f"{place}: a row must be an object, not a {kind}. Mend or delete it.")
    known = INTERCODE if _is_intercode(value) else _format_with(tuple(value))
    if known is PLAIN and (inner := unwrapped(value)) is not None:
        for number, item in enumerate(inner, 1):
            yield from rows_of(item, f"{place}, item {number}", path)
        return
    number = 0
    try:
        for number, fields in enumerate(known.convert(value, path), 1):
            yield Row(place if fields is value else f"{place}, episode {number}", fields, known)
    except (KeyError, TypeError, AttributeError, ValueError, IndexError) as error:
        raise WinnowError(
            f"{place}, episode {number + 1}: it is not whole for {known.name} "
            f"({type(error).__name__}: {error}). Mend or delete it."
        ) from None


def is_training_set(value: Any) -> bool:
    """Say whether `winnow retain` wrote this row."""
    return isinstance(value, Mapping) and value.keys() >= {"messages", "source", "origin", "reason"}


@lru_cache(maxsize=64)
def _format_with(keys: tuple[str, ...]) -> Format:
    return next((known for known in FORMATS if known.keys.issubset(keys)), PLAIN)


def _turns(pairs: Iterable[tuple[Any, Any]]) -> list[Fields]:
    return [{"role": role, "content": content} for role, content in pairs]


def _harness(fields: Fields, _: Path) -> Iterator[Fields]:
    calls = fields.get("raw_training_rows") or fields["prompt_responses"]
    replies = [("assistant", call.get("raw_response", call.get("completion"))) for call in calls]
    asked = [("user", call.get("prompt")) for call in calls[:1]]
    task = fields.get("container_variation") or fields["episode_id"]
    pairs = zip((("user", call.get("prompt")) for call in calls), replies, strict=True)
    row = {**fields, "task_id": task, CALLS: [_turns(pair) for pair in pairs]}
    yield row | {"messages": _turns([*asked, *replies])}


def _harness_export(fields: Fields, path: Path) -> Iterator[Fields]:
    raise WinnowError(
        f"{path} holds training rows, whose `success` means only that a model call returned. "
        "Name the run's folder, or its all_episodes.jsonl files."
    )


def _intercode(fields: Fields, _: Path) -> Iterator[Fields]:
    for result in fields.values():
        history = result["turn_history"]
        turns = zip(history["actions"], history["observations"], strict=False)
        said = [pair for act, seen in turns for pair in (("assistant", act), ("tool", seen))]
        kind = str(result.get("environment"))
        tool = "sql" if "sql" in kind else "python" if "python" in kind else "shell"
        yield {
            **result,
            "task_id": f"{Path(result['dataset']).stem}/{result['task_id']}",
            "messages": _turns([("user", result["query"]), *said]),
            "actions": [Action(tool=tool, input=str(act)) for act in history["actions"]],
        }


def _swe_agent(fields: Fields, path: Path) -> Iterator[Fields]:
    steps = fields["trajectory"]
    asked = [m for m in fields["history"] if m["role"] == "user" and not m.get("is_demo")]
    said = [p for s in steps for p in (("assistant", s["response"]), ("tool", s["observation"]))]
    # What follows the first line of these is the text of a file, and no command.
    commands = [re.sub(r"(?s)^(edit|insert|create)\s.*", r"\1", step["action"]) for step in steps]
    yield {
        "task_id": path.name.split(".traj")[0],
        "info": fields.get("info"),
        "messages": [*asked[:1], *_turns(said)],
        "actions": [Action(input=command) for command in commands],
        CALLS: [[_with_call_id(m) for m in fields["history"] if not m.get("is_demo")]],
    }


def _with_call_id(message: Fields) -> Fields:
    calls = message.get("tool_call_ids")
    return {"tool_call_id": calls[0], **message} if calls else message


def _inspect(fields: Fields, _: Path) -> Iterator[Fields]:
    # A sample that was run or scored again supersedes its earlier entry.
    latest = {(str(s["id"]), s.get("epoch", -n)): s for n, s in enumerate(fields["samples"])}
    for sample in latest.values():
        scores = {}
        for name, score in (sample.get("scores") or {}).items():
            parts = score["value"] if isinstance(score["value"], dict) else {"": score["value"]}
            for part, value in parts.items():
                scores[f"{name}_{part}".rstrip("_")] = _GRADES.get(str(value), value)
        prefix = f"{task}/" if (task := fields["eval"].get("task")) else ""
        row = {"task_id": f"{prefix}{sample['id']}", "messages": sample["messages"], **scores}
        yield row | ({"uuid": sample["uuid"]} if sample.get("uuid") else {})


def _verl_agent(fields: Fields, _: Path) -> Iterator[Fields]:
    for episode in fields["trajectories"]:
        steps = episode["steps"]
        said = [p for s in steps for p in (("tool", s["observation"]), ("assistant", s["action"]))]
        entropies = [step["entropy_mean"] for step in steps if "entropy_mean" in step]
        row = {**episode, "global_step": fields["global_step"], "task_id": episode["traj_id"]}
        row |= {"messages": _turns(said), "entropy": fmean(entropies) if entropies else None}
        yield row | {"summary": shopping_summary([step["action"] for step in steps])}


def _skyrl(fields: Fields, _: Path) -> Iterator[Fields]:
    """Add up a reward that was logged for each token or turn."""
    is_spread = isinstance(fields["score"], list)
    yield {**fields, "score": sum(fields["score"])} if is_spread else fields


def _verl_table(fields: Fields, _: Path) -> Iterator[Fields]:
    """Split a step's row, which has `input_1`, `output_1`, `score_1`, `input_2` and so on."""
    for number in takewhile(lambda n: f"output_{n}" in fields, count(1)):
        row = {name: fields[f"{name}_{number}"] for name in ("input", "output", "score")}
        yield row | {"step": fields["step"], "split": "validation"}


def _is_intercode(fields: Fields) -> bool:
    first = next(iter(fields.values()), None)
    return isinstance(first, dict) and "turn_history" in first


PLAIN = Format("plain rows", set())
WINNOW = Format("winnow's episodes", {"format", "turns", "split", "task_id"}, loop="rejection")
TRL = Format("TRL's completions", {"step", "prompt", "completion", "advantage"}, loop="rl")
VERL = Format("verl's dumps", {"input", "output", "score"}, loop="rl")
INSPECT = Format("Inspect logs", {"eval", "samples"}, _inspect)
INTERCODE = Format("InterCode results", set(), _intercode, "summary.max_reward>=1")
SPARSE = (TRL, VERL, INSPECT)  # they leave a reward empty where it does not apply
FORMATS = [
    WINNOW,
    TRL,
    VERL,
    INSPECT,
    Format(
        "NSL harness runs",
        {"episode_id", "prompt_responses"},
        _harness,
        loop="rejection",
        remark="A task is a `container_variation`.",
    ),
    Format("NSL harness exports", {"raw_response", "episode_score"}, _harness_export),
    Format(
        "verl-agent trajectories",
        {"global_step", "trajectories", "n_trajectories"},
        _verl_agent,
        loop="rl",
        remark="They name no task, so each episode is its own, and intervals may be too "
        "narrow. Their turns are not always stored in order, so a WebShop summary "
        "rests on counts of moves.",
        unfit_to_train="verl-agent trajectories hold no prompt, and their turns are not always "
        "stored in order. Look through the rows before you train on them.",
    ),
    Format("SWE-agent trajectories", {"trajectory", "history", "info"}, _swe_agent, "none"),
    Format("tau-bench trajectories", {"task_id", "reward", "traj", "trial"}),
    Format("verl's validation table", {"step", "input_1", "output_1", "score_1"}, _verl_table),
    Format("SkyRL's dumps", {"input_prompt", "output_response", "score"}, _skyrl, loop="rl"),
    Format("ART's trajectories", {"messages_and_choices", "reward"}, loop="rl"),
    Format("verifiers results", {"example_id", "prompt", "completion", "reward"}),
]
