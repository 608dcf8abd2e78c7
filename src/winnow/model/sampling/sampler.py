"""Shared-prompt sampling. Attempts that have written the same tokens so far share one row."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor

from winnow.model.loading import supports_tree_attention
from winnow.model.sampling.padded import PaddedBatch
from winnow.model.sampling.tree import TreeBatch, tree_attention
from winnow.util import activity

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
    prompts = [group.prompt for group in groups]
    with _batch_of(model, prompts) as batch:
        branches = [(group, group.draws) for group in groups]
        for step in activity.counted(range(max_new_tokens), "token"):
            _add_tokens(branches, batch.logits, end_ids, temperature)
            children: dict[tuple[int, int], list[SampledSequence]] = {}
            for parent, (_, draws) in enumerate(branches):
                for draw in draws:
                    if not draw.finished:
                        children.setdefault((parent, draw.ids[-1]), []).append(draw)
            if not children or step + 1 == max_new_tokens:
                break
            branches = [(branches[parent][0], draws) for (parent, _), draws in children.items()]
            batch.extend([parent for parent, _ in children], [token for _, token in children])


@contextmanager
def _batch_of(model: Any, prompts: list[Sequence[int]]) -> Iterator[TreeBatch | PaddedBatch]:
    if supports_tree_attention(model):
        with tree_attention(model):
            yield TreeBatch(model, prompts)
    else:
        yield PaddedBatch(model, prompts)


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
