"""Attention over trees of tokens: what several attempts share is computed and stored once.

Each prompt is the root of a tree, and each distinct continuation is a branch. The model sees the
new tokens of all trees as one flat sequence, so its linear layers do no work on padding.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AttentionInterface

ATTENTION = "winnow_tree"


class TreeCache:
    """A key-value cache for trees of tokens, shaped (tree, head, slot, channel) in each layer.

    A `path` is a row of booleans over slots: the tokens from a tree's root to one of its nodes.
    """

    def __init__(self, trees: int, device: torch.device) -> None:
        self._layers: dict[int, list[Tensor]] = {}
        self._used = torch.zeros(trees, dtype=torch.long, device=device)
        self._capacity = 0

    def fan_out(self, parents: Tensor) -> None:
        """Make tree i a copy of the former tree `parents[i]`."""
        self._used = self._used[parents]
        for pair in self._layers.values():
            pair[:] = [stored[parents] for stored in pair]

    def extend(self, tree: Tensor, paths: Tensor, chained: bool = False) -> Tensor:
        """Make room for one new token at the end of each path, and return the longer paths.

        `tree` is sorted, and says whose each token is. The new tokens of a tree are siblings or
        cousins, unless `chained`: then each follows the one before.
        """
        counts = torch.bincount(tree, minlength=len(self._used))
        if int((self._used + counts).max()) > self._capacity:
            paths = self._compact(tree, paths, int(counts.max()))
        token = torch.arange(len(tree), device=tree.device)
        self._tree, self._column = tree, token - (counts.cumsum(0) - counts)[tree]
        self._slot = self._used[tree] + self._column
        first = self._used[tree] if chained else self._slot
        slots = torch.arange(self._capacity, device=tree.device)
        paths = paths | ((slots >= first[:, None]) & (slots <= self._slot[:, None]))
        self._used += counts
        self._live, self._row = torch.unique_consecutive(tree, return_inverse=True)
        length = int(self._used[self._live].max())
        self._mask = paths.new_ones(len(self._live), int(counts.max()), length)
        self._mask[self._row, self._column] = paths[:, :length]
        self._bias: Tensor | None = None
        return paths

    def _compact(self, tree: Tensor, paths: Tensor, width: int) -> Tensor:
        """Drop the slots of finished branches, and leave room for a few more steps."""
        users = paths.new_zeros(len(self._used), self._capacity, dtype=torch.int32)
        in_use = users.index_add_(0, tree, paths.int()) > 0
        self._used = in_use.sum(1)
        kept = int(self._used.max())
        order = torch.argsort(~in_use, dim=1, stable=True)[:, :kept]
        self._capacity = kept + width + min(5 * width, 160)
        spare = self._capacity - kept
        for pair in self._layers.values():
            index = order[:, None, :, None].expand(-1, pair[0].shape[1], -1, pair[0].shape[3])
            pair[:] = [functional.pad(stored.gather(2, index), (0, 0, 0, spare)) for stored in pair]
        return functional.pad(paths.gather(1, order[tree]), (0, spare))

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """Store the new keys and values, and attend. Inputs are shaped (token, head, channel).

        Query heads that share a key head go in together.
        """
        tokens, heads, channels = key.shape
        sharing = query.shape[1] // heads
        live, width, length = self._mask.shape
        if layer not in self._layers:
            shape = (len(self._used), heads, self._capacity, channels)
            self._layers[layer] = [key.new_zeros(shape), value.new_zeros(shape)]
        if self._bias is None:
            bias = query.new_zeros(self._mask.shape).masked_fill_(~self._mask, -torch.inf)
            self._bias = bias.repeat_interleave(sharing, dim=1)[:, None]
        keys, values = self._layers[layer]
        keys[self._tree, :, self._slot], values[self._tree, :, self._slot] = key, value
        trees = slice(None) if live == len(self._used) else self._live
        padded = query.new_zeros(live, heads, width, sharing, channels)
        padded[self._row, :, self._column] = query.reshape(tokens, heads, sharing, channels)
        output = functional.scaled_dot_product_attention(
            padded.flatten(2, 3),
            keys[trees, :, :length],
            values[trees, :, :length],
            attn_mask=self._bias,
            scale=scale,
        )
        return output.reshape(padded.shape)[self._row, :, self._column].flatten(1, 2)


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, *_: object, **options: Any
) -> tuple[Tensor, None]:
    flat = (states[0].transpose(0, 1) for states in (query, key, value))
    return options["tree_cache"].attend(module.layer_idx, *flat, options["scaling"])[None], None


AttentionInterface.register(ATTENTION, _attention)
