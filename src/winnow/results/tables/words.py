"""The words in which a study's figures and summary speak of its world."""

from collections.abc import Iterable
from typing import Any, NamedTuple


class Words(NamedTuple):
    units: str  # what the model is set to work on
    unseen: str  # those that it is evaluated on
    live: str  # those that it learns from


_OF_TASKS = Words("tasks", "unseen tasks", "training tasks")
_BY_KIND = {
    "disk": Words("hosts", "unseen hosts", "live hosts"),
    "sql": Words("questions", "unseen questions", "training questions"),
}


def words_for(settings: dict[str, Any]) -> Words:
    return _BY_KIND.get(world_kind(settings), _OF_TASKS)


def world_kind(settings: dict[str, Any]) -> str:
    """The study's `world.kind`. It is empty for tables that have lost their study.json."""
    return str(settings.get("world", {}).get("kind", ""))


def counted(count: float, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:g} {noun}s"


def listed(items: Iterable[object]) -> str:
    """Join items as in "a, b and c"."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last
