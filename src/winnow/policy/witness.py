"""Questions whose answers show which weights a server has. A name proves nothing.

Each is a chat that trails off into random words, where the likeliest next token is a close call:
clear enough to survive rounding, and close enough to change with any other adapter.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import torch

from winnow.policy.chat import prompt_text, token_ids
from winnow.policy.loading import merged
from winnow.records import Message

_TEXTS, _WORDS, _QUESTIONS = 12, 32, 24
_LEAST_MARGIN = 0.3  # between the two highest logits; bfloat16 is off by up to about half that
_AGREEMENT = 0.85


@dataclass(frozen=True)
class Witness:
    prompts: list[str]
    answers: list[str]
    like_base: int  # how many of the answers the base model gives too

    def agreed(self, answers: Sequence[str | None]) -> int:
        pairs = zip(self.answers, answers, strict=True)
        return sum(ours == (theirs or "").strip() for ours, theirs in pairs)

    @property
    def needed(self) -> float:
        return _AGREEMENT * len(self.answers)


def witness(base: Any, tokenizer: Any, adapter: Path | None) -> tuple[Witness, Any]:
    """Also returns the merged model, which takes the place of `base`."""
    texts = [token_ids(tokenizer, text) for text in _texts(tokenizer)]
    before = [_calls(base, ids) for ids in texts]
    model = merged(base, adapter)
    after = [_calls(model, ids) for ids in texts] if adapter else before
    candidates = []
    for ids, old, new in zip(texts, before, after, strict=True):
        for end, (token, margin) in new.items():
            prompt, answer = tokenizer.decode(ids[:end]), tokenizer.decode([token]).strip()
            readable = answer.isascii() and answer and token not in tokenizer.all_special_ids
            if margin >= _LEAST_MARGIN and readable and token_ids(tokenizer, prompt) == ids[:end]:
                candidates.append((old[end][0] == token, margin, prompt, answer))
    # Half are where the base model differs, if there are so many. The rest are the closest calls.
    chosen = sorted(candidates)[: _QUESTIONS // 2]
    chosen += sorted(set(candidates) - set(chosen), key=lambda c: c[1:])[: _QUESTIONS // 2]
    prompts, answers = [c[2] for c in chosen], [c[3] for c in chosen]
    return Witness(prompts, answers, sum(c[0] for c in chosen)), model


def _texts(tokenizer: Any) -> list[str]:
    rng = Random(0)
    pieces = (tokenizer.decode([token]).strip() for token in range(min(len(tokenizer), 5000)))
    words = [piece for piece in pieces if piece.isascii() and piece.isalpha()]

    def some(count: int) -> str:
        return " ".join(rng.choices(words, k=count))

    return [
        prompt_text(tokenizer, [Message(role="user", content=some(6))], some(_WORDS))
        for _ in range(_TEXTS)
    ]


@torch.inference_mode()
def _calls(model: Any, ids: list[int]) -> dict[int, tuple[int, float]]:
    """The likeliest token and its margin, after each of the last prefixes, by their length."""
    logits = model(torch.tensor([ids], device=model.device), logits_to_keep=_WORDS).logits[0]
    values, tokens = logits.float().topk(2)
    margins = (values[:, 0] - values[:, 1]).tolist()
    return dict(enumerate(zip(tokens[:, 0].tolist(), margins, strict=True), len(ids) - _WORDS + 1))
