"""Episodes as a reader sees them."""

from collections.abc import Iterable, Mapping

from winnow.importers.cells import clean
from winnow.records import Episode, Message
from winnow.summaries.actions import tool_action
from winnow.verdict.result import Example

_ALL_TEXT, _SHORTEST, _LONGEST = 6_000_000, 1500, 12_000  # characters


def examples(
    wanted: Iterable[str], episodes: Mapping[str, Episode], summaries: Mapping[str, str]
) -> dict[str, Example]:
    """Each by its id. The more there are, the more each is shortened."""
    names = list(dict.fromkeys(wanted))
    room = min(_LONGEST, max(_SHORTEST, _ALL_TEXT // max(1, len(names))))
    return {name: _example(episodes[name], summaries[name], room) for name in names}


def _example(episode: Episode, summary: str, room: int) -> Example:
    shares = [3 if message.role == "assistant" else 1 for message in episode.messages]
    parts = [
        f"[{message.role}]\n{_shortened(_said(message), max(120, room * share // sum(shares)))}"
        for message, share in zip(episode.messages, shares, strict=True)
    ]
    return Example(
        task=episode.task_id,
        success=episode.success if episode.judged else None,
        summary=summary,
        text=clean(_shortened("\n\n".join(parts), 2 * room)),
    )


def _said(message: Message) -> str:
    calls = map(tool_action, (message.model_extra or {}).get("tool_calls") or [])
    return "\n".join([message.content or "", *(f"→ {c.tool} {c.input}" for c in calls)]).strip()


def _shortened(text: str, room: int) -> str:
    if len(text) <= room + 40:
        return text
    return (
        f"{text[: room // 2]} [… {len(text) - room:,} characters left out …] {text[-room // 2 :]}"
    )
