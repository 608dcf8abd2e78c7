"""Shared-prompt sampling. Attempts that have written the same tokens so far share one row."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import takewhile
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor

from winnow.model.loading import supports_tree_attention
from winnow.model.sampling.tree_cache import ATTENTION, TreeCache

_UNSHARED_TOKENS = 65_536  # in one batch
# Rows of logits in one pass. One row stays in a CPU's cache, but each pass waits for a GPU.
_ROWS_ON_A_CPU, _ROWS_ON_A_GPU = 1, 256
_NOT_DRAWN = -1.0


@dataclass
class SampledSequence:
    """One attempt, with a random stream of its own, so that batching cannot change its reply."""

    rng: Random = field(default_factory=Random)
    script: Sequence[int] = ()  # tokens to score, in place of sampling
    ids: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    entropies: list[float] = field(default_factory=list)
    finished: bool = False

    def rewind(self, state: Any) -> None:
        """Discard the tokens, and put the random stream back to `state`."""
        self.rng.setstate(state)
        self.ids, self.logprobs, self.entropies, self.finished = [], [], [], False


@dataclass(frozen=True)
class PromptGroup:
    """The attempts at one prompt. A reply that is `complete` is given the end token next."""

    prompt: Sequence[int]
    draws: list[SampledSequence]
    complete: Callable[[list[int]], bool] = lambda _: False


_Branch = tuple[PromptGroup, list[SampledSequence]]  # attempts that have written the same so far


@torch.inference_mode()
def sample(
    model: Any,
    groups: Sequence[PromptGroup],
    end_ids: Sequence[int],
    temperature: float,
    max_new_tokens: int,
) -> None:
    """Sample or score every sequence, in place. `end_ids` starts with the end-of-turn token."""
    if not supports_tree_attention(model):
        for group in groups:
            _sample_unshared(model, group, end_ids, temperature, max_new_tokens)
        return
    with _tree_attention(model):
        cache, hidden, paths = _prefill_prompts(model, [group.prompt for group in groups])
        branches = [(tree, group.draws) for tree, group in enumerate(groups)]
        for step in range(max_new_tokens):
            logits = model.get_output_embeddings()(hidden)
            children: dict[tuple[int, int], list[SampledSequence]] = {}
            _add_tokens([(groups[t], draws) for t, draws in branches], logits, end_ids, temperature)
            for parent, (_, draws) in enumerate(branches):
                for draw in draws:
                    if not draw.finished:
                        children.setdefault((parent, draw.ids[-1]), []).append(draw)
            if not children or step + 1 == max_new_tokens:
                break
            branches = [(branches[parent][0], draws) for (parent, _), draws in children.items()]
            parents, tokens = torch.tensor(list(children), device=model.device).unbind(1)
            trees = torch.tensor([tree for tree, _ in branches], device=model.device)
            paths = cache.extend(trees, paths[parents])
            hidden = _forward(model, cache, tokens, paths)


def _sample_unshared(
    model: Any, group: PromptGroup, end_ids: Sequence[int], temperature: float, max_new_tokens: int
) -> None:
    """Sample with a row for each attempt, in the model's own cache. One prompt needs no padding."""
    size = max(1, _UNSHARED_TOKENS // (len(group.prompt) + max_new_tokens))
    for draws in (group.draws[start : start + size] for start in range(0, len(group.draws), size)):
        ids, cache = [list(group.prompt)] * len(draws), None
        for _ in range(max_new_tokens):
            inputs = torch.tensor(ids, device=model.device)
            output = model(inputs, cache=cache, use_cache=True, logits_to_keep=1)
            rows = [row for row, draw in enumerate(draws) if not draw.finished]
            branches = [(group, [draws[row]]) for row in rows]
            _add_tokens(branches, output.logits[rows, -1], end_ids, temperature)
            if all(draw.finished for draw in draws):
                break
            ids, cache = [draw.ids[-1:] for draw in draws], output.cache


def _add_tokens(
    branches: Sequence[_Branch], logits: Tensor, end_ids: Sequence[int], temperature: float
) -> None:
    """Add a token to every attempt. `logits` has a row for each branch."""
    size = _ROWS_ON_A_CPU if logits.is_cpu else _ROWS_ON_A_GPU
    for start in range(0, len(branches), size):
        rows = slice(start, start + size)
        _draw_tokens(branches[rows], logits[rows].float(), end_ids, temperature)


def _draw_tokens(
    branches: Sequence[_Branch], logits: Tensor, end_ids: Sequence[int], temperature: float
) -> None:
    ended = [group.complete(draws[0].ids) for group, draws in branches]
    shape = len(branches), max(len(draws) for _, draws in branches)
    given, uniform = np.zeros(shape, np.int64), np.full(shape, _NOT_DRAWN)
    for row, (_, draws) in enumerate(branches):
        for column, draw in enumerate(draws):
            if draw.script or ended[row]:
                given[row, column] = draw.script[len(draw.ids)] if draw.script else end_ids[0]
            else:
                uniform[row, column] = draw.rng.random()
    tokens = torch.from_numpy(given).to(logits.device)
    if (uniform != _NOT_DRAWN).any():
        at = torch.from_numpy(uniform).to(logits.device)
        mass = (logits / temperature).softmax(1).cumsum(1, dtype=torch.float64)
        drawn = torch.searchsorted(mass, at * mass[:, -1:], right=True)
        tokens = tokens.where(at == _NOT_DRAWN, drawn)
    logprobs = logits.log_softmax(1)
    entropies = (-torch.linalg.vecdot(logprobs.exp(), logprobs)).tolist()
    chosen, scores = tokens.tolist(), logprobs.gather(1, tokens).tolist()
    for row, (_, draws) in enumerate(branches):
        for draw, token, score in zip(draws, chosen[row], scores[row], strict=False):
            draw.ids.append(token)
            draw.logprobs.append(score)
            if not ended[row]:
                draw.entropies.append(entropies[row])
            draw.finished = token in end_ids or len(draw.ids) == len(draw.script)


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
def _tree_attention(model: Any) -> Iterator[None]:
    usual = model.config._attn_implementation
    model.set_attn_implementation(ATTENTION)
    try:
        yield
    finally:
        model.set_attn_implementation(usual)
