"""Decode a left-padded batch in the model's own cache, for a model that takes no tree mask.

That is any model with linear attention or a sliding window. Each prompt still goes through the
model once, and its row of the cache is copied when its attempts begin to differ.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


class PaddedBatch:
    """Some sequences that are being decoded. `logits` has a row for the next token of each."""

    logits: Tensor

    def __init__(self, model: Any, prompts: Sequence[Sequence[int]]) -> None:
        self._model = model
        self._cache: Any = None
        layers = getattr(model.config.get_text_config(), "layer_types", None) or ()
        # A model such as Mamba keeps only a state, so it takes a mask for the new tokens alone.
        self._keeps_past_tokens = set(layers) != {"linear_attention"}
        width = max(map(len, prompts))
        padded = [[0] * (width - len(prompt)) + list(prompt) for prompt in prompts]
        tokens = torch.tensor(padded, device=model.device)
        lengths = torch.tensor(list(map(len, prompts)), device=model.device)
        self._mask = (torch.arange(width, device=model.device) >= width - lengths[:, None]).long()
        self._forward(tokens)

    def extend(self, parents: list[int], tokens: list[int]) -> None:
        """Make row i the former row `parents[i]` followed by `tokens[i]`, and drop the rest."""
        device = self._mask.device
        if parents != list(range(len(self._mask))):
            rows = torch.tensor(parents, device=device)
            self._cache.reorder_cache(rows)
            self._mask = self._mask[rows]
        self._mask = functional.pad(self._mask, (0, 1), value=1)
        self._forward(torch.tensor(tokens, device=device)[:, None])

    def _forward(self, tokens: Tensor) -> None:
        new = slice(-tokens.shape[1], None)
        output = self._model(
            input_ids=tokens,
            attention_mask=self._mask if self._keeps_past_tokens else self._mask[:, new],
            position_ids=(self._mask.cumsum(1) - 1).clamp(min=0)[:, new],
            cache=self._cache,
            use_cache=True,
            logits_to_keep=1,
        )
        self._cache, self.logits = output.cache, output.logits[:, -1]
