"""Decode a batch as trees of tokens, for a model with plain full attention."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor

from winnow.model.sampling.tree_cache import ATTENTION, TreeCache


class TreeBatch:
    """Some sequences that are being decoded. `logits` has a row for the next token of each.

    The model must be within `tree_attention`.
    """

    def __init__(self, model: Any, prompts: list[Sequence[int]]) -> None:
        self._model, self._trees = model, torch.arange(len(prompts), device=model.device)
        self._cache, hidden, self._paths = _prefill_prompts(model, prompts)
        self.logits: Tensor = model.get_output_embeddings()(hidden)

    def extend(self, parents: list[int], tokens: list[int]) -> None:
        """Make row i the former row `parents[i]` followed by `tokens[i]`, and drop the rest."""
        model = self._model
        rows, added = torch.tensor([parents, tokens], device=model.device)
        self._trees = self._trees[rows]
        self._paths = self._cache.extend(self._trees, self._paths[rows])
        hidden = _forward(model, self._cache, added, self._paths)
        self.logits = model.get_output_embeddings()(hidden)


def _prefill_prompts(model: Any, prompts: list[Sequence[int]]) -> tuple[TreeCache, Tensor, Tensor]:
    """Run the prefix that all prompts share, then the rest of each. Return their last nodes."""
    cache = TreeCache(1, model.device)
    columns = zip(*(prompt[:-1] for prompt in prompts), strict=False)
    shared = len(list(takewhile(lambda column: len(set(column)) == 1, columns)))
    path = torch.zeros(1, 0, dtype=torch.bool, device=model.device)
    if shared:
        _, path = _prefill(model, cache, [prompts[0][:shared]], path)
    cache.fan_out(len(prompts))
    return cache, *_prefill(model, cache, [prompt[shared:] for prompt in prompts], path)


def _prefill(
    model: Any, cache: TreeCache, pieces: list[Sequence[int]], path: Tensor
) -> tuple[Tensor, Tensor]:
    lengths = torch.tensor([len(piece) for piece in pieces], device=model.device)
    tokens = torch.tensor([token for piece in pieces for token in piece], device=model.device)
    trees = torch.repeat_interleave(lengths)
    paths = cache.extend(trees, path.expand(len(tokens), -1), chained=True)
    last = lengths.cumsum(0) - 1
    return _forward(model, cache, tokens, paths)[last], paths[last]


def _forward(model: Any, cache: TreeCache, tokens: Tensor, paths: Tensor) -> Tensor:
    output = model.get_decoder()(
        input_ids=tokens[None],
        position_ids=paths.sum(1)[None] - 1,
        use_cache=False,
        tree_cache=cache,
    )
    hidden: Tensor = output.last_hidden_state[0]
    return hidden


@contextmanager
def tree_attention(model: Any) -> Iterator[None]:
    usual = model.config._attn_implementation
    model.set_attn_implementation(ATTENTION)
    try:
        yield
    finally:
        model.set_attn_implementation(usual)
