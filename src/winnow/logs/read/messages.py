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
_LISTED = re.compile(
    r"""\s*\[\s*\{\s*["'](?:(?:role|content|from|tool_calls)["']"""
    r"""|type["']:\s*["'](?:message|reasoning|function_call)["']|id["']:\s*["'](?:msg|rs|fc)_)"""
)
_ENCODED = re.compile(r'\{\s*"role"\s*:.*\}', re.DOTALL)
_PARTS = {"text", "input_text", "output_text", "thinking", "tool_use", "image", "image_url"}
_LONGEST_LITERAL = 1 << 20


def conversation(value: Any, role: str) -> list[Message]:
    """Parse a cell into messages. A plain text is one message of the given role."""
    if isinstance(value, str) and not _LISTED.match(value):
        return [Message(role=role, content=clean(value))]
    return [_message(item, role) for item in items_of(value)]


def role_of(item: Mapping[str, Any], default: str) -> str:
    role = str(item.get("role") or item.get("from") or default).strip().lower()
    return clean(_ROLES.get(role, role))


def unboxed(value: Any) -> Any:
    """Turn the numpy arrays and scalars of a data frame into plain Python values."""
    return value.tolist() if hasattr(value, "tolist") else value


def items_of(value: Any) -> list[Any]:
    """List a cell's messages, each as it was logged."""
    if isinstance(value, str) and _LISTED.match(value) and re.search("role|from", value):
        value = parse_literal(value)
    value = _without_envelope(unboxed(value))
    if not isinstance(value, list | tuple):
        return [value]
    value = [*map(_without_envelope, value)]
    if any(
        isinstance(v, Mapping) and "role" not in v and str(v.get("type")) in _PARTS for v in value
    ):
        return [{"content": list(value)}]  # the parts of one message
    # pandas leaves the messages of a Parquet JSON column as text.
    return [parse_literal(v) if isinstance(v, str) and _ENCODED.fullmatch(v) else v for v in value]


def _without_envelope(value: Any) -> Any:
    """Take the messages out of an API's whole request or answer, or out of one of its choices."""
    if not isinstance(value, Mapping) or "role" in value or "call_id" in value:
        return value
    if isinstance(value.get("message"), Mapping):
        return value["message"]
    if isinstance(choices := value.get("choices"), list) and choices:
        return _without_envelope(choices[0])
    held = (value.get(key) for key in ("output", "messages", "input"))
    is_item = "type" in value and not value.keys() & {"model", "usage"}
    return value if is_item else next((v for v in held if isinstance(v, list | str)), value)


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
    if item.get("type") == "reasoning" and "role" not in item:
        thought = _text([item.get(key) for key in ("reasoning", "content", "summary")])
        return Message.model_validate({"role": "assistant", "reasoning_content": thought})
    kind = "" if "role" in item else str(item.get("type"))
    if kind.endswith("_call"):  # of a function, or of a tool that the API runs itself
        return Message.model_validate({"role": "assistant", "tool_calls": [dict(item)]})
    if kind.endswith("_call_output"):
        answer = {"content": _text(item.get("output")), "tool_call_id": item.get("call_id")}
        return Message.model_validate({"role": "tool", **answer})
    if item.get("from") == "function_call":
        return Message.model_validate({"role": "assistant", "tool_calls": [item.get("value")]})
    if not item.keys() & {"content", "value", "text", "tool_calls", "function_call", "role"}:
        raise BadCell(f"holds {shown(item)}, which has no `role` or `content`")
    content = unboxed(
        next((item[key] for key in ("content", "value", "text", "parts") if key in item), None)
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
        "role": role_of(item, default_role),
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
        return _text(content.get("text") or content.get("content") or content.get("refusal"))
    return "" if content is None else clean(str(content))
