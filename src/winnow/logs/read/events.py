"""Read files of events, in which a line is one moment of an episode or of the training."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain, islice
from typing import Any

from winnow.logs.read.columns import NAMES, OUTCOMES, REWARDS, Fields
from winnow.util.json_io import Values

_KINDS = ("event", "event_type", "type", "kind")
_PAYLOADS = ("data", "payload")
_EPISODE_IDS = (
    *("episode_id", "trajectory_id", "traj_id", "rollout_id", "trace_id", "session_id"),
    *("sample_id", "episode"),
)
_SPEAKERS = {"prompt": "user", "observation": "tool"}
_SPEAKERS |= dict.fromkeys(("response", "completion", "action"), "assistant")
_TEXTS = ("content", "text", "message", "output")  # whose speaker the kind of event tells
_ROLES = {
    "system": re.compile("system"),
    "tool": re.compile("observ|tool_(?:result|output|response)|call_output|env"),
    "user": re.compile("user|prompt|task|question|start|reset"),
    "assistant": re.compile("assistant|model|agent|llm|response|completion|generat|action|call"),
}
_OUTCOMES = {*OUTCOMES.split(), *REWARDS.split()}
_COUNTERS = [name for name in NAMES["generation"].split() if name != "step"]
_EVENTS_TO_GUESS_FROM = 50


def without_events(values: Values) -> Values:
    """Unpack each event's payload, and join the events of an episode into one row."""
    first = list(islice(values, 1))
    if not first or not (_kind(first[0][1]) or _is_message(first[0][1])):
        return chain(first, values)
    events = ((place, _unpacked(value)) for place, value in chain(first, values))
    opening = list(islice(events, _EVENTS_TO_GUESS_FROM))
    sample = [event for _, event in opening if isinstance(event, Mapping)]
    key = next((key for key in _EPISODE_IDS if _spans_events(key, sample)), None)
    if key is None and not _is_one_episode(sample):
        return chain(opening, events)
    return _episodes(chain(opening, events), key, _step_counts_turns(key, sample))


def _kind(event: Any) -> str:
    kinds = (event.get(key) for key in _KINDS) if isinstance(event, Mapping) else ()
    return next((kind.lower() for kind in kinds if isinstance(kind, str)), "")


def _is_message(event: Any) -> bool:
    return isinstance(event, Mapping) and {"role", "content"} <= event.keys()


def _unpacked(event: Any) -> Any:
    for key in _PAYLOADS if _kind(event) else ():
        if isinstance(payload := event.get(key), Mapping):
            return {name: cell for name, cell in event.items() if name != key} | dict(payload)
    return event


def _spans_events(key: str, sample: Sequence[Fields]) -> bool:
    """Say whether the events under one id differ in kind, and only some have an outcome."""
    held = [event for event in sample if key in event]
    kinds = {(str(event[key]), _kind(event), str(event.get("role"))) for event in held}
    is_shared = len(kinds) > len({kind[0] for kind in kinds})
    return is_shared and not all(_OUTCOMES & event.keys() for event in held)


def _is_one_episode(sample: Sequence[Fields]) -> bool:
    """Say whether a file is one conversation, with a message on each line."""
    said = [event for event in sample if _messages(event)]
    roles = {message.get("role") for event in said for message in _messages(event)}
    is_whole = any(len(_messages(event)) > 1 or _OUTCOMES & event.keys() for event in said)
    return {"user", "assistant"} <= set(map(str, roles)) and not is_whole


def _step_counts_turns(key: str | None, sample: Sequence[Fields]) -> bool:
    """Say whether `step` moves within an episode, and so is not the training step."""
    latest: dict[str, Fields] = {}
    for event in (event for event in sample if "step" in event and (not key or key in event)):
        before = latest.get(name := str(event.get(key or "")))
        if before and before["step"] != event["step"] and not _OUTCOMES & before.keys():
            return True
        latest[name] = event
    return False


def _episodes(events: Values, key: str | None, step_counts_turns: bool) -> Values:
    """Join events by their id. It may be used again after an outcome, or at another step."""
    counters = _COUNTERS if step_counts_turns else [*_COUNTERS, "step"]
    open_episodes: dict[str, tuple[str, dict[str, Any]]] = {}
    for place, event in events:
        if not isinstance(event, Mapping) or (key and key not in event):
            yield place, event
            continue
        name, said = str(event.get(key or "")), _messages(event)
        if name in open_episodes and _begins_another(open_episodes[name][1], event, counters):
            yield open_episodes.pop(name)
        _, row = open_episodes.setdefault(name, (place, {"messages": []}))
        row["messages"] += said
        passed_over = {*_KINDS, *_SPEAKERS, *_TEXTS, "role", "messages"}
        passed_over |= {"step"} if step_counts_turns else set()
        row |= {k: v for k, v in event.items() if k not in passed_over and v is not None}
    yield from open_episodes.values()


def _begins_another(row: Fields, event: Fields, counters: Sequence[str]) -> bool:
    if any(name in row and name in event and row[name] != event[name] for name in counters):
        return True
    asks = any(message.get("role") in ("system", "user") for message in _messages(event))
    return bool(_OUTCOMES & row.keys()) and (asks or "start" in _kind(event))


def _messages(event: Fields) -> list[Fields]:
    if isinstance(event.get("messages"), list):
        return [message for message in event["messages"] if isinstance(message, Mapping)]
    if _is_message(event.get("message")):
        return [event["message"]]
    if "role" in event and event.keys() & {"content", "tool_calls"}:
        return [{key: event[key] for key in ("role", "content", "tool_calls") if key in event}]
    kind = _kind(event)
    role = next((role for role, pattern in _ROLES.items() if pattern.search(kind)), None)
    speakers = _SPEAKERS | (dict.fromkeys(_TEXTS, event.get("role") or role) if role else {})
    said: list[Fields] = [
        {"role": speakers[key], "content": event[key]} for key in event if key in speakers
    ]
    if role == "assistant" and "arguments" in event:
        call = {"name": event.get("name") or event.get("tool"), "arguments": event["arguments"]}
        return [*said, {"role": role, "content": "", "tool_calls": [call]}]
    return said
