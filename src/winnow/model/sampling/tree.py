"""Decode a batch as trees of tokens, for a model with plain full attention."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from winnow.model.sampling.openings import alike, opening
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
    """Run what all prompts share, then what some do, then the rest. Return their last nodes."""
    everyone, shared, sets = list(range(len(prompts))), opening(prompts), alike(prompts)
    stages = [[(everyone, shared)]] if shared else []
    if len(sets) < len(prompts) and min(map(len, prompts)) > shared + 1:
        stages.append([(own, opening([prompts[it] for it in own])) for own in sets])
    stages.append([([it], len(prompts[it])) for it in everyone])

    cache = TreeCache(1, model.device)
    paths = torch.zeros(1, 0, dtype=torch.bool, device=model.device)
    reached = dict.fromkeys(everyone, (0, 0))  # each prompt's tree, and its tokens there so far
    for stage in stages:
        parents = torch.tensor([reached[own[0]][0] for own, _ in stage], device=model.device)
        pieces = [prompts[own[0]][reached[own[0]][1] : end] for own, end in stage]
        cache.fan_out(parents)
        hidden, paths = _prefill(model, cache, pieces, paths[parents])
        reached = {it: (tree, end) for tree, (own, end) in enumerate(stage) for it in own}
    return cache, hidden, paths


def _prefill(
    model: Any, cache: TreeCache, pieces: list[Sequence[int]], paths: Tensor
) -> tuple[Tensor, Tensor]:
    """Add a piece to the end of each tree's path."""
    lengths = torch.tensor([len(piece) for piece in pieces], device=model.device)
    tokens = torch.tensor([token for piece in pieces for token in piece], device=model.device)
    trees = torch.repeat_interleave(lengths)
    paths = cache.extend(trees, paths[trees], chained=True)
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
