"""Keep an episode whole, for training on. A diagnosis needs only its gist."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from winnow.logs.read import cells, columns
from winnow.logs.read.chat import Chat, as_chat, has_reply, is_blank, parsed
from winnow.logs.read.columns import Fields
from winnow.logs.read.formats import CALLS, SPARSE, Row
from winnow.logs.read.templated import without_template
from winnow.records import Episode
from winnow.util.notes import Notes
from winnow.util.seeds import digest

_OWN_IDS = ("source", "id", "episode_id", "trajectory_id", "traj_id", "sample_id", "uuid", "uid")
_ID = re.compile(r"(?:\w*_)?(?:id|uid|uuid)|trial")
_SPECIAL_TOKEN = re.compile(r"<\|\w+\|>")
_BESIDE = ("tools", "chat_template_kwargs")
_OF_THE_REPLY = {
    "reasoning_content": "reasoning_content",
    "reasoning": "reasoning_content",
    "thinking": "thinking",
    "tool_calls": "tool_calls",
}


class Verbatim(Episode):
    """An episode with its conversation in the shape that chat templates read."""

    chats: list[Chat]  # one, or one for each model call where each had its own prompt
    kept: dict[str, Any]  # `source`, the other ids, and the tools


def verbatim(
    episode: Episode, row: Row, roles: Mapping[str, str], score: str | None, notes: Notes
) -> Verbatim:
    fields = row.fields
    present = columns.headings([fields])
    filled = {plain: name for plain, name in present.items() if _is_filled(fields[name])}
    kept = {name: fields[name] for plain, name in filled.items() if _ID.fullmatch(plain)}
    if "task" in roles and roles["task"] in fields:
        kept[roles["task"]] = fields[roles["task"]]
    beside = {plain: parsed(fields[filled[plain]]) for plain in _BESIDE if plain in filled}
    kept |= {plain: value for plain, value in beside.items() if isinstance(value, list | dict)}
    own = (filled[plain] for plain in _OWN_IDS if plain in filled)
    own_id = next((fields[name] for name in own if name != roles.get("task")), episode.id)
    calls = [without_template(as_chat(c, "assistant", notes)) for c in fields.get(CALLS) or ()]
    chats = [*map(_answered, calls or [_chat(episode, fields, roles, filled, notes)])]
    system = [m.get("content") for m in chats[0] if m["role"] == "system" and "task" not in roles]
    unscored = not score or (row.format in SPARSE and not _is_filled(columns.get(fields, score)))
    reward = _score(fields, score) if score and episode.success and not unscored else None
    return Verbatim.model_construct(
        **{
            **dict(episode),
            "reward": reward,
            "group_id": f"{episode.task_id} {digest(str(system))}",
        },
        chats=chats,
        kept={**kept, "source": str(own_id)},
    )


def score_column(named: str | None, rows: Sequence[Fields], success: str, place: str) -> str | None:
    """Pick the score's column: the user's, a usual one, or else one that `success` reads."""
    if named:
        return None if named == "none" else columns.find(named, rows, place)
    present = columns.headings(rows)
    read = re.findall(r"^`([^`<>=!]+)[<>]", success)
    usual = [present[name] for name in columns.REWARDS.split() if name in present]
    for name in [*usual, *(columns.find(n.strip("'\" "), rows, place) for n in read)]:
        filled = [value for row in rows if _is_filled(value := columns.get(row, name))]
        if filled and not isinstance(filled[0], Mapping | list):
            return name
    return None


def _score(fields: Fields, name: str) -> float:
    value = columns.get(fields, name)
    cure = "Fill it in, or name another --score"
    return cells.parse(name, None if value is columns.MISSING else value, cells.number, cure)


def _chat(
    episode: Episode,
    fields: Fields,
    roles: Mapping[str, str],
    filled: Mapping[str, str],
    notes: Notes,
) -> Chat:
    def cell(role: str, speaker: str) -> Chat:
        value = columns.get(fields, roles[role]) if role in roles else None
        return as_chat(value, speaker, notes) if _is_filled(value) else []

    chat = cell("text", "assistant")
    if not chat and "tool_calls" in filled:
        chat = [{"role": "assistant", "content": ""}]
    if len(replies := [message for message in chat if message["role"] == "assistant"]) == 1:
        for plain, key in _OF_THE_REPLY.items():
            if plain in filled and key not in replies[0]:
                value = fields[filled[plain]]
                value = parsed(value) if key == "tool_calls" else value
                if isinstance(value, list) if key == "tool_calls" else _is_words(value):
                    replies[0][key] = value
                    replies[0].update(*as_chat(replies, "assistant", notes))
    if not has_reply(chat):  # though the prompt may hold the replies of earlier turns
        return []
    if chat[0]["role"] == "assistant":
        spelt_out = [m for m in episode.messages[:1] if m.role == "user"]  # by the task's column
        chat[:0] = cell("prompt", "user") or as_chat(spelt_out, "user", notes)
    chat = without_template(chat)
    if chat and (token := _SPECIAL_TOKEN.match(chat[0]["content"])):
        notes.warn(
            f"Prompts open with {token[0]}, of a chat template that winnow cannot undo. A trainer "
            "would wrap them again. Log the messages, and not the text that was made from them."
        )
    system = next((filled[name] for name in ("system", "system_prompt") if name in filled), None)
    if system and chat and chat[0]["role"] != "system":
        chat[:0] = as_chat(fields[system], "system", notes)
    return chat


def _answered(chat: Chat) -> Chat:
    """Drop a blank last message after a reply or a tool. After a question, it is no answer."""
    while chat and chat[-1]["role"] == "assistant" and is_blank(chat[-1]):
        chat = chat[:-1]
        if chat and chat[-1]["role"] == "user":
            return []
    return chat if has_reply(chat) else []


def _is_words(value: Any) -> bool:
    """Say whether a cell is prose, since a column named `reasoning` may hold a reward."""
    return isinstance(value, str) and not re.fullmatch(r"[-+\d.,\s]+", value)


def _is_filled(value: Any) -> bool:
    """Say whether a cell holds anything. The text `none` does, as a model may have written it."""
    if isinstance(value, str):
        return bool(value.strip())
    return value is not columns.MISSING and not cells.is_empty(value)
