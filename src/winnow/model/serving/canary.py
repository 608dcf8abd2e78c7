"""Canary prompts, whose answers show which weights a server has, as a model's name cannot.

Each is a text whose likeliest next token is a close call: clear enough to survive rounding, and
close enough to change with another adapter. The texts are rows that the adapter was trained on,
where it differs most from the base, and chats that trail off into random words.
"""

import json
from collections.abc import Sequence
from itertools import compress, islice
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import torch

from winnow.model.chat import prompt_text, token_ids
from winnow.model.loading import merge_adapter
from winnow.records import Message

_TEXTS, _WORDS, _CANARIES = 12, 32, 24
_AGREEMENT = 0.85
# The least gap between the top two logits. bfloat16 is off by up to about half the coarse one.
COARSE_MARGIN, FINE_MARGIN = 0.3, 0.01
_Top = dict[int, tuple[int, float]]


class CanaryPrompt(NamedTuple):
    """A prompt, and the token that the wanted model puts next."""

    margin: float  # first, so that the closest calls sort first
    prompt: str
    answer: str
    unlike_base: bool


def enough_agree(canaries: Sequence[CanaryPrompt], agreement: Sequence[bool]) -> bool:
    """Whether enough answers match: of all, and of those where the base model differs.

    One miss is always allowed. Rounding can cause it, and a rerun would ask the same prompts.
    """
    telling = list(compress(agreement, (canary.unlike_base for canary in canaries)))
    return any(agreement) and all(
        sum(answers) >= min(_AGREEMENT * len(answers), len(answers) - 1)
        for answers in (agreement, telling)
    )


def choose_canaries(
    base: Any, tokenizer: Any, adapter: Path | None, least_margin: float = COARSE_MARGIN
) -> tuple[list[CanaryPrompt], Any]:
    """Return the canaries and the merged model, which takes the place of `base`."""
    texts = [token_ids(tokenizer, text) for text in _random_chats(tokenizer)] + _trained_on(adapter)
    before = [_top_tokens(base, ids) for ids in texts]
    model = merge_adapter(base, adapter)
    after = [_top_tokens(model, ids) for ids in texts] if adapter else before
    return _closest_calls(tokenizer, texts, before, after, least_margin), model


def canaries_in_training(model: Any, tokenizer: Any, least_margin: float) -> list[CanaryPrompt]:
    """Return canaries for a model with full weights, or with an adapter that is not merged."""
    texts = [token_ids(tokenizer, text) for text in _random_chats(tokenizer)]
    before = after = [_top_tokens(model, ids) for ids in texts]
    if hasattr(model, "peft_config"):
        with model.disable_adapter():
            before = [_top_tokens(model, ids) for ids in texts]
    return _closest_calls(tokenizer, texts, before, after, least_margin)


def _closest_calls(
    tokenizer: Any,
    texts: list[list[int]],
    before: list[_Top],
    after: list[_Top],
    least_margin: float,
) -> list[CanaryPrompt]:
    candidates = set()
    for ids, old, new in zip(texts, before, after, strict=True):
        for end, (token, margin) in new.items():
            prompt, answer = tokenizer.decode(ids[:end]), tokenizer.decode([token]).strip()
            readable = answer.isascii() and answer and token not in tokenizer.all_special_ids
            if margin >= least_margin and readable and token_ids(tokenizer, prompt) == ids[:end]:
                candidates.add(CanaryPrompt(margin, prompt, answer, old[end][0] != token))
    # Up to half are where the base model differs. The rest are the closest calls.
    closest = list({canary.prompt: canary for canary in sorted(candidates)}.values())
    chosen = [canary for canary in closest if canary.unlike_base][: _CANARIES // 2]
    chosen += [canary for canary in closest if canary not in chosen][: _CANARIES - len(chosen)]
    return chosen


def _trained_on(adapter: Path | None) -> list[list[int]]:
    """Pick some of the adapter's training rows, which in a study lie beside it."""
    if adapter is None or not (file := adapter.with_name("training_set.jsonl")).exists():
        return []
    with file.open("rb") as lines:
        rows = [json.loads(line)["tokens"] for line in islice(lines, 500)]
    distinct = sorted({(*row["prompt"], *row["reply"]) for row in rows if row})
    return [list(ids) for ids in Random(0).sample(distinct, min(_TEXTS, len(distinct)))]


def _random_chats(tokenizer: Any) -> list[str]:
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
def _top_tokens(model: Any, ids: list[int]) -> _Top:
    """Map the length of each of the last prefixes to its likeliest next token and its margin."""
    logits = model(torch.tensor([ids], device=model.device), logits_to_keep=_WORDS).logits[0]
    values, tokens = logits.float().topk(2)
    margins = (values[:, 0] - values[:, 1]).tolist()
    return dict(
        enumerate(zip(tokens[:, 0].tolist(), margins, strict=True), len(ids) - len(margins) + 1)
    )
