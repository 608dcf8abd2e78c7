"""Describe the text that the model wrote in one episode."""

import re
from zlib import crc32

from winnow.diagnosis.summaries.actions import tool_action, without_padding
from winnow.records import Episode
from winnow.records.diagnosis import ReplyTraits
from winnow.util.text import clean, is_degenerate

_TAG = re.compile(r"</?[A-Za-z_][\w:-]{0,40}>")
# A closing tag with no `>`. A path such as `</dev/null` is none, nor is a tag that was cut off.
_BROKEN_TAG = re.compile(r"</[A-Za-z_][\w:-]{1,40}+(?!/|\s*>|\s*\Z)\S?")
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
# A word that changes case or script in the middle, and is not used as a name in code.
_MALFORMED_WORD = re.compile(
    r"(?<![\w.\\/\"'$-])(?:[a-z]{2,12}+[A-Z][A-Za-z]{0,12}+|[A-Za-z]{2,12}+[^\W\x00-\u03ff]{1,12}+)"
    r"(?![\w\"'(\[]|\s*=)"
)
# A quick test that most texts hold no such word.
_ODD_LETTER = re.compile(r"[A-Z](?<=[a-z]{2}[A-Z])|[^\x00-\u03ff]")
# Letters of scripts besides Latin and Greek, which mathematics uses.
_OTHER_SCRIPT = re.compile(r"[\u0400-\u1cff\u3040-\ud7ff]")
_LEAST_LETTERS = 5
_ANSWERS = [
    re.compile(pattern, re.DOTALL | re.IGNORECASE)
    for pattern in (
        r"<answer>([^<]{1,200})<",
        r"\\boxed\{((?:[^{}]|\{[^{}]{0,60}\}){1,100})\}",
        r"(?:^|\n)#### *([^\n]{1,100})\s*\Z",
        r"\banswer(?: is:?|:) *([^\n]{1,100})\s*\Z",
    )
]
_BARE_ANSWER = 200  # characters of a reply that is taken whole as the answer
_SEARCHED = 1000  # characters at the start for malformed words, and at the end for the answer
_MOST_JUNK_WORDS = 5


def reply_text(episode: Episode) -> str:
    """Join all that the model wrote: its reasoning, its replies and its tool calls."""
    parts = []
    for message in episode.messages:
        if message.role == "assistant":
            extra = message.model_extra or {}
            calls = map(tool_action, extra.get("tool_calls") or [])
            parts += [extra.get("reasoning_content") or extra.get("reasoning"), message.content]
            parts += [f"{call.tool} {call.input}" for call in calls]
    text = "\n".join(part for part in parts if part and isinstance(part, str))
    return clean(without_padding(text))


def prompt_text(episode: Episode) -> str:
    """Join the messages that come before the first reply."""
    asked = []
    for message in episode.messages:
        if message.role == "assistant":
            break
        asked.append(message.content or "")
    return clean("\n".join(asked))


def traits_of(episode: Episode) -> ReplyTraits:
    text = reply_text(episode)
    prose = _CODE.sub(" ", text) if "`" in text else text
    broken = _BROKEN_TAG.findall(prose) if "</" in prose else []
    sampled = [len(turn.tokens.reply) for turn in episode.turns if turn.tokens]
    marked = _marked_answer(text)
    return ReplyTraits(
        length=len(_TAG.sub("", text).strip()),
        tokens=episode.reply_tokens or sum(sampled) or None,
        truncated=_was_cut_off(episode),
        repetitive=is_degenerate(text),
        fingerprint=crc32(text.strip().encode()),
        answer=_answer(episode, text, marked),
        marks_answer=marked is not None,
        other_script=_strays_in_script(episode, prose),
        broken_tag=broken[-1] if broken else None,
        junk_words=_junk_words(episode, prose),
    )


def _was_cut_off(episode: Episode) -> bool | None:
    if episode.cut_off is not None:
        return episode.cut_off
    if episode.status == "truncated" or any(turn.tokens for turn in episode.turns):
        return episode.status == "truncated"
    return None


def _marked_answer(text: str) -> str | None:
    marked = (found[-1] for pattern in _ANSWERS if (found := pattern.findall(text[-_SEARCHED:])))
    return next(marked, None)


def _answer(episode: Episode, text: str, marked: str | None) -> str | None:
    """Find the final answer: the one that is marked as such, or else all of one short reply."""
    answer = marked
    if answer is None and len(text) <= _BARE_ANSWER:
        replies = sum(message.role == "assistant" for message in episode.messages)
        answer = text if replies == 1 else None
    return " ".join((answer or "").split()).rstrip(".").lower() or None


def _strays_in_script(episode: Episode, prose: str) -> bool:
    """Whether a reply turns to another script, where its prompt and its tools use none."""
    if prose.isascii() or len(_OTHER_SCRIPT.findall(prose[-_SEARCHED:])) < _LEAST_LETTERS:
        return False
    given = (m.content or "" for m in episode.messages if m.role != "assistant")
    return not any(map(_OTHER_SCRIPT.search, given))


def _junk_words(episode: Episode, prose: str) -> list[str]:
    """List the malformed words that the model did not take from its prompt or its tools."""
    if not _ODD_LETTER.search(prose, 0, _SEARCHED):
        return []
    words = dict.fromkeys(_MALFORMED_WORD.findall(prose[:_SEARCHED]))
    given = [m.content or "" for m in episode.messages if m.role != "assistant"] if words else []
    return [word for word in words if not any(word in text for text in given)][:_MOST_JUNK_WORDS]
