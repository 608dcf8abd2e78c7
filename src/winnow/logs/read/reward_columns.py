"""Find the columns of a log that hold the total reward and its components."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from winnow.logs.read import cells, columns
from winnow.logs.read.columns import Fields
from winnow.logs.read.formats import INSPECT, TRL, Format
from winnow.logs.read.rewards import is_total, kind_of, part_name

REWARD = re.compile("reward|score")
_TOTALS = "reward total_reward episode_reward final_reward raw_reward score rewards".split()
_NO_REWARDS = {"step", "advantage", "prompt", "completion", "task_id", "messages", "uuid"}
_NO_REWARDS |= {"solution", "gold_parsed", "answer_parsed"}  # what TRL's accuracy_reward logs
_STATISTIC = re.compile(r"(?<![a-z])(?:mean|avg|std|min|max|group|normali[sz]ed|ms|time)(?![a-z])")
_BARE_PARTS = {"acc", "accuracy", "format", "correctness", "format_ok", "format_correct"}


class RewardColumns(NamedTuple):
    total: str | None
    parts: dict[str, str]  # each component's column, by its short name


def reward_columns(rows: Sequence[Fields], known: Format) -> RewardColumns:
    present = columns.nested_headings(rows) | columns.headings(rows)
    totals = (present[name] for name in _TOTALS if name in present)
    total = next((name for name in totals if numbers(name, rows)), None)
    if known in (TRL, INSPECT):
        names = logged_rewards(rows, known)
    else:
        names = [name for plain, name in present.items() if _may_be_a_part(plain, name)]
        names = [name for name in names if numbers(name, rows)]
    parts = {part_name(name.rpartition(".")[2]): name for name in names}
    parts = {part: name for part, name in parts.items() if not is_total(part)}
    return RewardColumns(total or (names[0] if names and not parts else None), parts)


def outcome_column(rewards: RewardColumns) -> str | None:
    """Pick the reward that best tells a right answer: an accuracy, the total, or a lone other."""
    judging = [part for part in rewards.parts if kind_of(part) == "accuracy"]
    if judging:
        surest = min(judging, key=lambda part: (not re.search("correct|acc", part), len(part)))
        return rewards.parts[surest]
    others = [part for part in rewards.parts if not re.search("format|xml|penalty|length", part)]
    return rewards.total or (rewards.parts[others[0]] if len(others) == 1 else None)


def logged_rewards(rows: Sequence[Fields], known: Format) -> list[str]:
    """Name the rewards of TRL or Inspect. Beside typed numbers, numerals in text are no reward."""
    names = [name for name in columns.headings(rows).values() if name not in _NO_REWARDS]
    typed = [n for n in names if any(isinstance(row.get(n), int | float) for row in rows)]
    names = typed if typed and known is TRL else names
    return [n for n in names if numbers(n, rows)] or [n for n in names if REWARD.search(n)]


def numbers(name: str, rows: Sequence[Fields]) -> list[float]:
    values = (columns.get(fields, name) for fields in rows)
    parsed = (cells.try_number(value) for value in values if not isinstance(value, Mapping))
    return [number for number in parsed if number is not None]


def _may_be_a_part(plain: str, name: str) -> bool:
    is_scored = plain in _BARE_PARTS or REWARD.search(name.lower()) or plain.endswith("penalty")
    is_measured = name.startswith("metrics.") and kind_of(plain) != "other"
    return bool(is_scored or is_measured) and not _STATISTIC.search(plain)
