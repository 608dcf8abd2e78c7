"""Thin a rule's successes by their text: exact repeats, and replies that go round in a loop."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from winnow.records import TrainingRow
from winnow.retention.success import Success, in_order
from winnow.util.seeds import digest
from winnow.util.text import is_degenerate


class Screened(TrainingRow):
    """A row whose text is stored elsewhere, with what these steps need to know of that text."""

    fingerprint: str
    degenerate: bool


def screen(messages: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Return the fields of `Screened` for a conversation. Ids of tool calls do not count."""
    said = [
        (m["role"], m.get("content"), m.get("reasoning_content"), _functions(m)) for m in messages
    ]
    texts = (text for role, *texts, _ in said if role == "assistant" for text in texts)
    looped = any(is_degenerate(text) for text in texts if isinstance(text, str))
    return {"fingerprint": digest(repr(said)), "degenerate": looped}


def screened(row: TrainingRow) -> tuple[str, bool]:
    """Return a row's fingerprint, and whether it is degenerate."""
    if isinstance(row, Screened) and not row.messages:
        return row.fingerprint, row.degenerate
    found = screen([message.model_dump() for message in row.messages])
    return found["fingerprint"], found["degenerate"]


def drop_degenerate(successes: Iterable[Success]) -> list[Success]:
    return [s for s in successes if not any(screened(row)[1] for row in s.rows)]


def distinct(successes: Sequence[Success]) -> list[Success]:
    """Keep one of the successes that have the same text: the best by score, and then the latest."""
    ranked = sorted(successes, key=lambda s: (s.score, s.generation, -s.number))
    best = {tuple(screened(row)[0] for row in success.rows): success for success in ranked}
    return in_order(successes, best.values())


def _functions(message: Mapping[str, Any]) -> list[Any]:
    calls = message.get("tool_calls") or ()
    return [call.get("function", call) if isinstance(call, Mapping) else call for call in calls]
