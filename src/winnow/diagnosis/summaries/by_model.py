"""Summaries that a model at an endpoint writes, in place of the parsers."""

import json
import re
from collections.abc import Sequence
from typing import Any

from winnow.config.settings import SummariserSettings
from winnow.diagnosis.summaries.steps import join, split
from winnow.diagnosis.summaries.summary import summarise
from winnow.errors import WinnowError
from winnow.records import Episode
from winnow.util.cache import Cache, cache_folder
from winnow.util.text import clean

_FILE = "summaries-1.sqlite"
_PIECE_CHARS, _MOST_TOKENS = 12_000, 96
_INSTRUCTION = (
    "Below is what an agent wrote while it worked on a task. List its method as a few short steps "
    "in order, separated by semicolons: its plan, what it did, and what it checked. Leave out all "
    "names, paths, numbers and results. Reply with the list alone."
)


def summarise_all(episodes: Sequence[Episode], settings: SummariserSettings) -> list[str]:
    """Summarise episodes, by a model if the settings name one. A user's own summary wins.

    A long reply is sent in pieces, and each distinct piece only once.
    """
    if not settings.model:
        return [summarise(episode) for episode in episodes]
    pieces = [[] if (episode.summary or "").strip() else _pieces(episode) for episode in episodes]
    written = _ask_model(sorted({piece for parts in pieces for piece in parts}), settings)
    return [
        join(step for piece in parts for step in _steps(written[piece])) if parts else summarise(e)
        for e, parts in zip(episodes, pieces, strict=True)
    ]


def _pieces(episode: Episode) -> list[str]:
    replies = (message for message in episode.messages if message.role == "assistant")
    parts = (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        for reply in replies
        for key, value in reply.model_dump().items()
        if value and key in ("reasoning_content", "content", "tool_calls")
    )
    text = ("\n\n".join(parts).strip() or "\n".join(a.input for a in episode.actions)).strip()
    text = clean(text)
    return [text[start : start + _PIECE_CHARS] for start in range(0, len(text), _PIECE_CHARS)]


def _steps(summary: str) -> list[str]:
    unlisted = re.sub(r"(?m)^\s*(?:\d+[.)]|[-*])\s+", "", summary)
    return [step.lower().removesuffix(".") for step in split(unlisted)]


def _ask_model(pieces: list[str], settings: SummariserSettings) -> dict[str, str]:
    from winnow.util.openai_client import Endpoint  # which a run with no summariser need not load

    endpoint = Endpoint(str(settings.url), settings)
    cache = Cache(cache_folder() / _FILE, f"{endpoint.url} {settings.model} {_INSTRUCTION}")

    def read(choice: Any) -> str:
        return endpoint.without_secrets(choice["message"]["content"] or "")

    def ask(piece: str) -> bytes:
        messages = [{"role": "user", "content": f"{_INSTRUCTION}\n\n{piece}"}]
        body: dict[str, Any] = {"model": settings.model, "messages": messages}
        body |= {"temperature": 0, "max_tokens": _MOST_TOKENS}
        summary = endpoint.choice("chat/completions", body, read).encode(errors="replace")
        cache.put({piece: summary})
        return summary

    known = cache.get(pieces)
    missing = [piece for piece in pieces if piece not in known]
    answers, error = endpoint.each(ask, missing)
    if error:
        raise WinnowError(f"{error}\nMend the summariser and run again: its summaries are kept.")
    known |= {piece: answer or b"" for piece, answer in zip(missing, answers, strict=True)}
    return {piece: summary.decode() for piece, summary in known.items()}
