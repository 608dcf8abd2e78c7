"""Find what the replies of a conversation did: tool calls, code blocks, and bare commands."""

import json
import re
import shlex
import textwrap
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from winnow.diagnosis.summaries.language import bare_code, is_command, typed_lines
from winnow.records import Action, Message

CACHED_LENGTH = 2000  # characters. Only short replies recur word for word
_LANGUAGES = {
    "shell": "bash sh shell zsh console terminal execute_bash run_shell run_command exec_command",
    "python": "python python3 py ipython execute_ipython execute_ipython_cell code_interpreter "
    "run_python execute_python",
    "sql": "sql sqlite mysql postgresql execute_sql run_sql",
}
_LANGUAGE = {name: language for language, names in _LANGUAGES.items() for name in names.split()}
_NOT_CODE = {"output", "text", "txt", "plaintext", "latex", "math", "markdown", "md", "json"}
_CODE_ARGUMENTS = ("command", "cmd", "code", "script", "query", "sql", "input")
_MODE_ARGUMENTS = ("command", "action", "operation")  # as in an editor's `view` or `create`
_TAGS = "tool_call|action|search|code|bash|shell|python|sql|execute_bash|execute_ipython|answer"
# A block that is never closed runs to the end, which also keeps each search linear.
_BLOCK = re.compile(
    r"```(?:(?P<language>[\w+#-]{0,20})[ \t]*\r?\n)?(?P<code>.*?)(?:```|\Z)"
    rf"|<(?P<tag>{_TAGS})>(?P<body>.*?)(?:</(?P=tag)>|\Z)"
    r"|<function=(?P<function>[\w.-]{1,80})>(?P<parameters>.*?)(?:</function>|\Z)"
    r"|^Action(?: \d+)?: *(?P<line>[^\n]+)(?:\nAction Input: *(?P<given>[^\n]+))?",
    re.DOTALL | re.MULTILINE,
)
_OPENINGS = ("```", "<", "Action")
_THOUGHT = re.compile(r"<(think|thinking)>.*?(?:</\1>|\Z)", re.DOTALL)
_PADDING = re.compile(r"(<(?:[|\uff5c][\w▁-]{1,30}[|\uff5c]|pad|/s|eos)>)\1+")
_OBSERVED = re.compile(r"<(tool_response|information|observation)>.*?(?:</\1>|\Z)", re.DOTALL)


class Replies(NamedTuple):
    text: str  # all that the model wrote
    plan: str  # what it wrote before it first acted
    actions: list[Action]


def without_padding(text: str) -> str:
    """Drop runs of a special token. Some trainers log a batch with the tokens that pad it."""
    return _PADDING.sub("", text)


def read_replies(messages: Sequence[Message]) -> Replies:
    """Read the text, plan and actions of the replies. Code in a thought is not an action."""
    written: list[str] = []
    plan: list[str] = []
    actions: list[Action] = []
    replies = [message for message in messages if message.role == "assistant"]
    called = any((message.model_extra or {}).get("tool_calls") for message in replies)
    for message in replies:
        extra = message.model_extra or {}
        thought, said = _split_thought(_OBSERVED.sub("", without_padding(message.content or "")))
        thought += f" {extra.get('reasoning_content') or extra.get('reasoning') or ''}"
        read = cached_actions if len(said) < CACHED_LENGTH else _actions_in
        opening, found = (said, []) if called else read(said)
        written += [thought, said]
        plan += [] if actions else [thought, opening]
        actions += [*found, *map(tool_action, extra.get("tool_calls") or [])]
    return Replies("\n".join(written), "\n".join(plan), actions)


def _split_thought(text: str) -> tuple[str, str]:
    """Split a reply into its thinking and the rest. `<think>` may have been in the prompt."""
    if "think" not in text:
        return "", text
    before, closed, _ = text.partition("</think>")
    text = f"<think>{text}" if closed and "<think>" not in before else text
    thoughts = " ".join(match[0] for match in _THOUGHT.finditer(text))
    return re.sub(r"</?think(?:ing)?>", " ", thoughts), _THOUGHT.sub("\n", text)


def _actions_in(text: str) -> tuple[str, list[Action]]:
    """The text before a reply's first action, and all its actions."""
    blocks = _BLOCK.finditer(text) if any(opening in text for opening in _OPENINGS) else ()
    if found := [(match.start(), action) for match in blocks for action in _block_actions(match)]:
        return text[: found[0][0]], [action for _, action in found]
    bare = _json_calls(text) or bare_code(text)
    return "" if bare else text, bare


cached_actions = lru_cache(maxsize=20_000)(_actions_in)


def _json_calls(text: str) -> list[Action]:
    """Read tool calls in JSON: one, a list of them, or one on each line."""
    text = text.strip().removeprefix("[TOOL_CALLS]").removeprefix("<|python_tag|>").strip()
    if not text.startswith(("{", "[")):
        return []
    value = _from_json(text)
    calls = [value] if isinstance(value, dict) else value
    calls = calls if isinstance(calls, list) else map(_from_json, text.splitlines())
    return [
        tool_action(call)
        for call in calls
        if isinstance(call, dict) and call.keys() & {"arguments", "parameters", "function", "args"}
    ]


def _block_actions(match: re.Match[str]) -> Iterator[Action]:
    kind = (match["language"] or match["tag"] or "").lower()
    body = textwrap.dedent(match["code"] or match["body"] or match["line"] or "").strip()
    if kind in _LANGUAGE:
        yield Action(tool=_LANGUAGE[kind], input=typed_lines(body))
    elif match["function"]:
        given = re.findall(r"<parameter=(\w{1,40})>([^<]*)", match["parameters"])
        arguments = {key: value.strip() for key, value in given} or match["parameters"]
        yield tool_action({"name": match["function"], "arguments": arguments})
    elif match["given"]:
        yield tool_action({"name": body, "arguments": match["given"]})
    elif kind == "search":
        yield Action(tool=kind, input=body)
    elif calls := _json_calls(body):
        yield from calls
    elif kind == "answer":  # code, or else just the result, such as f(x)
        code = _actions_in(body.replace("<answer>", ""))[1]
        yield from (action for action in code if action.tool in _LANGUAGES)
    elif kind == "tool_call":
        named = re.search(r'"name"\s*:\s*"([^"]+)|<function=([^>]+)', body)
        yield Action(tool=_tool_name(named[1] or named[2] if named else "broken call"), input=body)
    elif kind == "action" or match["line"]:
        verb = re.match(r"\W*([A-Za-z]\w*)", body)
        tool = (
            "shell" if is_command(body) else _tool_name(verb[1].lower()) if verb else "broken call"
        )
        yield Action(tool=tool, input=body)
    elif kind in ("", "code"):
        yield from bare_code(body)
    elif kind not in _NOT_CODE:
        yield Action(tool=f"write {kind} code", input=body)


def tool_action(call: Any) -> Action:
    """Read a call as OpenAI, Anthropic or Inspect write it, or the same as a JSON string."""
    call = _from_json(call)
    if not isinstance(call, dict):
        return Action(tool="broken call", input=str(call))
    call = call["function"] if isinstance(call.get("function"), dict) else call
    name = _tool_name(call.get("name") or call.get("function") or call.get("tool") or "broken call")
    given = (call[key] for key in ("arguments", "parameters", "input", "args") if key in call)
    arguments = _from_json(next(given, {}))
    values = arguments if isinstance(arguments, dict) else {"input": arguments}
    if name.lower() in _LANGUAGE:
        code = next((values[key] for key in _CODE_ARGUMENTS if values.get(key)), "")
        code = shlex.join(map(str, code)) if isinstance(code, list) else str(code)
        return Action(tool=_LANGUAGE[name.lower()], input=code)
    mode = next((values[key] for key in _MODE_ARGUMENTS if isinstance(values.get(key), str)), "")
    if re.fullmatch("[a-z_]{2,20}", mode):
        name += f" {mode}"
    elif is_command(mode):
        return Action(tool="shell", input=mode)
    return Action(tool=name, input=json.dumps(arguments, ensure_ascii=False, default=str))


def _tool_name(name: object) -> str:
    return re.sub(r"[^\w.-]+", " ", str(name)[:80]).strip() or "broken call"


def _from_json(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value
