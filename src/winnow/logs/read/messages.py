"""Read chat messages from the shapes in which tools log them."""

import ast
import json
import re
from collections.abc import Mapping
from typing import Any

from winnow.logs.read.cells import BadCell, shown
from winnow.records import Message
from winnow.util.text import clean

_ROLES = {
    **dict.fromkeys(("gpt", "ai", "model", "agent", "bot"), "assistant"),
    **dict.fromkeys(("function", "observation", "environment", "ipython"), "tool"),
    "human": "user",
    "developer": "system",
}
_USUAL = {"system", "developer", "user", "assistant", "tool", "function", "ipython"}
_LISTED = re.compile(r"""\s*\[\s*\{\s*["'](?:role|content|from|tool_calls)["']""")
_LONGEST_LITERAL = 1 << 20


def conversation(value: Any, role: str) -> list[Message]:
    """Parse a cell into messages. A plain text is one message of the given role."""
    return [_message(item, role) for item in _items(value)]


def as_logged(value: Any, role: str) -> list[dict[str, Any]]:
    """Put a cell's messages in the usual shape. Those that have it stay as they are."""
    chat = []
    for item in _items(value):
        if isinstance(item, Mapping) and str(item.get("role")) in _USUAL and "text" not in item:
            chat.append(dict(item))
        else:
            fields = _message(item, role).model_dump()
            chat.append({k: v for k, v in fields.items() if k not in ("from", "value", "text")})
    return chat


def unboxed(value: Any) -> Any:
    """Turn the numpy arrays and scalars of a data frame into plain Python values."""
    return value.tolist() if hasattr(value, "tolist") else value


def _items(value: Any) -> list[Any]:
    if isinstance(value, str) and _LISTED.match(value) and re.search("role|from", value):
        value = parse_literal(value)
    value = unboxed(value)
    return list(value) if isinstance(value, list | tuple) else [value]


def parse_literal(text: str) -> Any:
    """Parse a CSV cell that holds JSON, or Python's notation if pandas wrote it."""
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        try:
            return ast.literal_eval(text.strip() if len(text) < _LONGEST_LITERAL else "")
        except (ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
            raise BadCell("opens like a list of messages, but is not valid JSON") from None


def _message(item: Any, default_role: str) -> Message:
    if isinstance(item, Message):
        return item
    if isinstance(item, str | int | float):
        return Message(role=default_role, content=clean(str(item)))
    if not isinstance(item, Mapping):
        raise BadCell(f"holds {shown(item)}, which is neither a text nor a message")
    if item.get("type") == "function_call":
        return Message.model_validate({"role": "assistant", "tool_calls": [dict(item)]})
    if item.get("type") == "function_call_output":
        answer = {"content": _text(item.get("output")), "tool_call_id": item.get("call_id")}
        return Message.model_validate({"role": "tool", **answer})
    if item.get("from") == "function_call":
        return Message.model_validate({"role": "assistant", "tool_calls": [item.get("value")]})
    if not item.keys() & {"content", "value", "text", "tool_calls", "function_call", "role"}:
        raise BadCell(f"holds {shown(item)}, which has no `role` or `content`")
    role = str(item.get("role") or item.get("from") or default_role).strip().lower()
    content = unboxed(
        next((item[key] for key in ("content", "value", "text") if key in item), None)
    )
    fields = {str(key): value for key, value in item.items() if value is not None}
    calls = fields.get("tool_calls", fields.get("function_call", []))
    calls = (
        [calls] if isinstance(calls, str | Mapping) or not hasattr(calls, "__iter__") else [*calls]
    )
    parts = [p for p in content if isinstance(p, Mapping)] if isinstance(content, list) else []
    calls += [dict(part) for part in parts if part.get("type") == "tool_use"]
    if thought := " ".join(_text(p.get("thinking") or p.get("reasoning")) for p in parts).strip():
        fields["reasoning_content"] = thought
    fields |= {
        "role": clean(_ROLES.get(role, role)),
        "content": _text(content),
        "tool_calls": calls,
    }
    if not calls:
        del fields["tool_calls"]
    return Message.model_validate(fields)


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if isinstance(content, Mapping):
        return _text(content.get("text") or content.get("content"))
    return "" if content is None else clean(str(content))
