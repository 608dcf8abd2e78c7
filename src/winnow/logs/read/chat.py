"""Put logged messages in the one shape that chat templates read.

`content` is text, reasoning is in `reasoning_content`, and a tool call's arguments are an object.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from winnow.logs.read.cells import BadCell, plain_name
from winnow.logs.read.messages import items_of, parse_literal, role_of, unboxed
from winnow.records import Message
from winnow.util.notes import Notes
from winnow.util.thoughts import after_thoughts

Chat = list[dict[str, Any]]
_CALLS = {"tool_use", "tool_call", "function_call"}
_RESULTS = {"tool_result", "function_call_output"}
_THOUGHTS = {"reasoning", "thinking", "redacted_thinking"}
_MEDIA = ("image", "audio", "video", "file", "document")
END_TOKEN = (
    r"<\|(?:im_end|eo[tm](?:_id)?|end|endoftext|end_of_text|return)\|>|<eos>|<end_of_turn>"
    "|<\uff5cend\u2581of\u2581sentence\uff5c>"
)
_ONLY_END_TOKENS = re.compile(rf"(?:[\s\u200b\ufeff]|{END_TOKEN}|</s>|<pad>)*")
_RESHAPED = {"from", "value", "text", "parts", "tool_calls", "function_call"}


def as_chat(value: Any, role: str, notes: Notes) -> Chat:
    """Turn a cell into messages. A plain text is one message of the given role."""
    chat: Chat = []
    is_open = False  # the Responses API logs one reply as several items, its reasoning first
    for item in items_of(value):
        item = item.model_dump() if isinstance(item, Message) else item
        item = item if isinstance(item, Mapping) else {"content": item}
        kind = None if "role" in item else str(item.get("type"))
        for message in _messages(_as_message(item, kind), role, notes):
            follows = bool(chat) and chat[-1]["role"] == message["role"] == "assistant"
            if follows and (is_open or kind in _CALLS):
                _extend(chat[-1], message)
            else:
                chat.append(message)
        is_open = kind in _THOUGHTS
    return chat


def has_reply(chat: Chat) -> bool:
    """Say whether the model wrote any text, or called a tool."""
    return any(message["role"] == "assistant" and not is_blank(message) for message in chat)


def is_blank(message: Mapping[str, Any]) -> bool:
    """Say whether a message has no tool call, and no text but thoughts and end tokens."""
    text = message["content"].strip()
    if text.startswith(("<", "[", "◁")) or text.endswith((">", "]", "▷")):  # not a tag in prose
        text = after_thoughts(text)
    return bool(_ONLY_END_TOKENS.fullmatch(text)) and not message.get("tool_calls")


def parsed(value: Any) -> Any:
    """Parse a list or an object that a cell holds as text. Anything else stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(BadCell):
            return parse_literal(value)
    return unboxed(value)


def _as_message(item: Mapping[str, Any], kind: str | None) -> Mapping[str, Any]:
    if kind in _CALLS | _THOUGHTS | _RESULTS:
        return {"role": "tool" if kind in _RESULTS else "assistant", "content": [item]}
    if item.get("from") == "function_call":
        return {"role": "assistant", "tool_calls": item.get("value")}
    return item


def _messages(item: Mapping[str, Any], default_role: str, notes: Notes) -> Iterator[dict[str, Any]]:
    """Yield a message, after one for each tool result that lies among its parts."""
    keys = ("content", "value", "text", "parts")
    content = next((item[key] for key in keys if item.get(key) is not None), None)
    texts, results = [], []
    thoughts = [item.get("reasoning_content") or item.get("reasoning") or item.get("thinking")]
    calls = _listed(parsed(item.get("tool_calls"))) or _listed(parsed(item.get("function_call")))
    for part in map(_typed, _listed(content)):
        kind = str(part.get("type")) if isinstance(part, Mapping) else None
        if kind in _CALLS:
            calls.append(part)
        elif kind in _THOUGHTS:
            thoughts.append(_thought(part))
        elif kind in _RESULTS:
            results.append(part)
        else:
            texts.append(part)
    for result in results:
        output = _text(result.get("content", result.get("output")), notes)
        call = result.get("tool_use_id") or result.get("call_id")
        yield {"role": "tool", "content": output} | ({"tool_call_id": call} if call else {})
    if results and not (texts or calls):
        return
    message = {k: v for k, v in item.items() if k not in _RESHAPED and v is not None}
    message |= {"role": role_of(item, default_role), "content": _text(texts, notes)}
    if thought := _joined(dict.fromkeys(_text(thought, notes) for thought in thoughts)):
        message["reasoning_content"] = thought
    if calls:
        message["tool_calls"] = [_call(call, notes) for call in calls]
    yield message


def _typed(part: Any) -> Any:
    """Give a `type` to a part of Gemini or Bedrock, which tell it by a key."""
    if not isinstance(part, Mapping) or "type" in part:
        return part
    match {plain_name(str(key)): value for key, value in part.items() if value is not None}:
        case {"text": text, **rest} if rest.keys() <= {"thought", "thought_signature"}:
            return {"type": "thinking" if rest.get("thought") else "text", "text": text}
        case {"reasoning_content": {"reasoningText": {"text": text}}}:
            return {"type": "thinking", "text": text}
        case {"reasoning_content": {}}:
            return {"type": "redacted_thinking"}
        case {"function_call": {**call}} | {"tool_use": {**call}}:
            return {"type": "tool_use", "id": call.get("toolUseId"), **call}
        case {"function_response": {**result}} | {"tool_result": {**result}}:
            output = result.get("response") or [
                it.get("json", it) if isinstance(it, Mapping) else it
                for it in _listed(result.get("content"))
            ]
            call_id = result.get("toolUseId") or result.get("id")
            return {"type": "tool_result", "content": output, "call_id": call_id}
        case {"inline_data": _} | {"file_data": _} | {"image": {}} | {"document": {}}:
            return {"type": "image or file"}
    return part


def _listed(value: Any) -> list[Any]:
    value = unboxed(value)
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def _thought(part: Mapping[str, Any]) -> Any:
    """Return a part's reasoning, or its summary where the reasoning is encrypted or absent."""
    keys = ("thinking", "reasoning", "text", "content", "summary")
    readable = keys[-1:] if part.get("redacted") else keys
    return next(filter(None, (unboxed(part.get(key)) for key in readable)), None)


def _text(content: Any, notes: Notes) -> str:
    content = unboxed(content)
    if isinstance(content, list):
        return _joined(_text(part, notes) for part in content)
    if not isinstance(content, Mapping):
        return "" if content is None else str(content)
    if "type" not in content and content.keys() != {"text"}:  # a tool's result may be an object
        return json.dumps(content, ensure_ascii=False, default=str)
    for key in ("text", "refusal", "content"):
        if content.get(key) is not None:
            return _text(content[key], notes)
    if any(word in str(content.get("type")) for word in _MEDIA):
        notes.warn(f"The rows hold only text, so parts of type `{content['type']}` were left out.")
        return ""
    return json.dumps(content, ensure_ascii=False, default=str)


def _joined(texts: Iterable[str]) -> str:
    """Join parts, with a line break where no white space already lies between them."""
    whole = ""
    for text in filter(None, texts):
        whole += "\n" * bool(whole[-1:].strip() and text[0].strip()) + text
    return whole


def _call(logged: Any, notes: Notes) -> Any:
    """Put a tool call of OpenAI, Anthropic, Inspect or ShareGPT in the shape of the first."""
    call = parsed(logged)
    if not isinstance(call, Mapping):
        return call
    if isinstance(function := parsed(call.get("function")), Mapping):
        outer, function = dict(call), dict(function)
    else:
        given = (call[key] for key in ("arguments", "input", "args", "parameters") if key in call)
        function = {"name": function or call.get("name"), "arguments": next(given, None)}
        outer = {"id": name} if (name := call.get("call_id") or call.get("id")) else {}
    arguments = function.get("arguments")
    with suppress(ValueError, RecursionError):
        while isinstance(arguments, str):  # some clients encode them twice
            arguments = json.loads(arguments.strip() or "{}", strict=False)
    arguments = {} if arguments is None else parsed(arguments)
    if not isinstance(arguments, Mapping):
        notes.warn(f"Some arguments of `{function.get('name')}` are no JSON object, and stay so.")
    return outer | {"type": "function", "function": function | {"arguments": arguments}}


def _extend(reply: dict[str, Any], more: Mapping[str, Any]) -> None:
    for key, value in more.items():
        if key in ("content", "reasoning_content"):
            reply[key] = _joined([reply.get(key, ""), value])
        else:
            reply[key] = [*reply.get(key, ()), *value] if key == "tool_calls" else value
