"""Questions whose answers show which weights a server has. A name proves nothing.

Each is a text whose likeliest next token is a close call: clear enough to survive rounding, and
close enough to change with another adapter. The texts are rows that the adapter was trained on,
where it differs most from the base, and chats that trail off into random words.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, islice
from pathlib import Path
from random import Random
from typing import Any

import torch

from winnow.model.chat import prompt_text, token_ids
from winnow.model.loading import merged
from winnow.records import Message

_TEXTS, _WORDS, _QUESTIONS = 12, 32, 24
_AGREEMENT = 0.85
# Between the two highest logits. bfloat16 is off by up to about half the coarse one.
COARSE_MARGIN, FINE_MARGIN = 0.3, 0.01


@dataclass(frozen=True)
class CanaryPrompts:
    prompts: list[str]
    answers: list[str]
    unlike_base: list[bool]

    def agreement(self, answers: Sequence[str | None]) -> list[bool]:
        pairs = zip(self.answers, answers, strict=True)
        return [ours == (theirs or "").strip() for ours, theirs in pairs]

    def holds(self, agreement: Sequence[bool]) -> bool:
        """On all the questions, and again on those that the base model answers otherwise."""
        telling = list(compress(agreement, self.unlike_base))
        return bool(agreement) and all(sum(a) >= _AGREEMENT * len(a) for a in (agreement, telling))


def witness(
    base: Any, tokenizer: Any, adapter: Path | None, least_margin: float = COARSE_MARGIN
) -> tuple[CanaryPrompts, Any]:
    """Also returns the merged model, which takes the place of `base`."""
    texts = [token_ids(tokenizer, text) for text in _texts(tokenizer)] + _trained_on(adapter)
    before = [_calls(base, ids) for ids in texts]
    model = merged(base, adapter)
    after = [_calls(model, ids) for ids in texts] if adapter else before
    candidates = set()
    for ids, old, new in zip(texts, before, after, strict=True):
        for end, (token, margin) in new.items():
            prompt, answer = tokenizer.decode(ids[:end]), tokenizer.decode([token]).strip()
            readable = answer.isascii() and answer and token not in tokenizer.all_special_ids
            if margin >= least_margin and readable and token_ids(tokenizer, prompt) == ids[:end]:
                candidates.add((margin, prompt, answer, old[end][0] != token))
    # Up to half are where the base model differs. The rest are the closest calls.
    closest = list({call[1]: call for call in sorted(candidates)}.values())
    chosen = [call for call in closest if call[3]][: _QUESTIONS // 2]
    chosen += [call for call in closest if call not in chosen][: _QUESTIONS - len(chosen)]
    return CanaryPrompts(
        [c[1] for c in chosen], [c[2] for c in chosen], [c[3] for c in chosen]
    ), model


def _trained_on(adapter: Path | None) -> list[list[int]]:
    """In a study, an adapter's rows lie beside it."""
    if adapter is None or not (file := adapter.with_name("training_set.jsonl")).exists():
        return []
    with file.open("rb") as lines:
        rows = [json.loads(line)["tokens"] for line in islice(lines, 500)]
    distinct = sorted({(*row["prompt"], *row["reply"]) for row in rows if row})
    return [list(ids) for ids in Random(0).sample(distinct, min(_TEXTS, len(distinct)))]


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
    return dict(
        enumerate(zip(tokens[:, 0].tolist(), margins, strict=True), len(ids) - len(margins) + 1)
    )
