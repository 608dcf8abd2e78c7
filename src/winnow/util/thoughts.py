"""Separate a reasoning model's answer from its thoughts."""

import re
from itertools import islice

_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<seed:think>": "</seed:think>",
    "<thought>": "</thought>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>thought": "<channel|>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
}
# The harmony format, as it reads once it has been decoded without its special tokens.
_BARE_HARMONY = re.compile(r"\Aanalysis(?=[A-Z])(?s:.*?)assistantfinal")
# What some models put around the answer that follows their thoughts.
_AROUND_THE_ANSWER = re.compile(
    r"\A\s*<\|(?:begin_of_solution|START_RESPONSE)\|>\n*"
    r"|<\|(?:end_of_solution|END_RESPONSE|return)\|>\s*\Z"
)
_MOST_QUOTED = 20  # closing tags that thoughts may mention before their own
_OPENING = "|".join(map(re.escape, _TAGS))
_TAG = "|".join(map(re.escape, [*_TAGS, *_TAGS.values()]))
_ANY_TAG = re.compile(_TAG)
_TAG_OR_QUOTATION = re.compile(
    rf"""(?P<tag>{_TAG})|```.*?```|`[^`\n]*`|(?<!\w)[rbf]?(?:"[^"\n]*"|'[^'\n]*'(?!\w))""",
    re.DOTALL,
)
_ON_ITS_OWN_LINE = re.compile(rf"^(?P<tag>{_TAG})[ \t\r]*$", re.MULTILINE)
_PREFILL_THEN_THOUGHTS = re.compile(rf"[^`<]*(```|`)(?:\w*\n)?(?=(?:{_OPENING})[^`])")
_BLANK_START = re.compile(r"\A[ \t]*(?:\s*\n)?")
_LEFT_OPEN = re.compile(rf"({_OPENING})\s*\Z")


def after_thoughts(reply: str) -> str:
    """Return what follows a reply's thoughts: nothing if they never end, and all if it has none.

    A closing tag needs no opening one, which the chat template may have written. A tag that is
    quoted, or within a line of code, is ordinary text.
    """
    if prefill := _PREFILL_THEN_THOUGHTS.match(reply):  # as in "Run `<think>…</think>ls`"
        answer = after_thoughts(reply[prefill.end() :])
        return prefill[0] + answer if answer.count(prefill[1]) % 2 else answer
    reply = _BARE_HARMONY.sub("", reply)
    while tag := _first_tag(reply):
        end = tag.end()
        if tag["tag"] in _TAGS:
            found = re.compile(re.escape(_TAGS[tag["tag"]])).finditer(reply, end)
            closings = list(islice(found, _MOST_QUOTED))
            if not closings:
                return ""
            end = next((it for it in closings if not _is_quoted(it)), closings[0]).end()
        reply = _BLANK_START.sub("", _AROUND_THE_ANSWER.sub("", reply[end:]))
    return reply


def has_stopped(opening: str, sampled: str, stop: str) -> bool:
    """Whether sampled text holds a task's `stop` outside the model's thoughts.

    `opening` is the prefill, or the tag with which the chat template opened the thoughts.
    """
    first = sampled.find(stop)
    if first < 0 or _ANY_TAG.search(stop):
        return first >= 0
    if re.match(rf"\s*(?:{_OPENING})", sampled):  # the model thinks in spite of a prefill
        return stop in after_thoughts(sampled)
    texts = (opening + sampled[: first + len(stop)], opening + sampled)
    return any(stop in after_thoughts(text).removeprefix(opening) for text in texts)


def _is_quoted(tag: re.Match[str]) -> bool:
    before, after = tag.string[tag.start() - 1], tag.string[tag.end() : tag.end() + 2]
    return before in "`'\"" and bool(re.fullmatch(rf"{before}[\s.,)]", after))


def _first_tag(text: str) -> re.Match[str] | None:
    if not _ANY_TAG.search(text):
        return None
    for found in _TAG_OR_QUOTATION.finditer(text):
        if tag := found if found["tag"] else _ON_ITS_OWN_LINE.search(text, *found.span()):
            return tag
    return None


def tags_left_open(prompt: str) -> tuple[str, str] | None:
    """Return the opening and the closing tag, if a prompt ends by opening the model's thoughts."""
    found = _LEFT_OPEN.search(prompt[-64:])
    return (found[1], _TAGS[found[1]]) if found else None
