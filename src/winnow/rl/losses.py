"""An on-policy loss is a sum of terms, each a function of one row's log-probabilities."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from winnow.model.training.losses import row_logprobs
from winnow.model.training.packing import TokenizedRow


@dataclass(frozen=True)
class LossTerm:
    """One row's part of the loss: `weight` times the sum of `loss` over its reply's tokens."""

    row: TokenizedRow
    weight: float
    loss: Callable[[Tensor], Tensor]
    temperature: float = 1.0


def clipped(
    logprobs: Tensor, old: Tensor | None, advantage: float, clip: Sequence[float]
) -> Tensor:
    """Return PPO's clipped loss. `old` is None if the weights have not changed since sampling."""
    ratio = (logprobs - (logprobs.detach() if old is None else old)).exp()
    return -torch.min(ratio * advantage, ratio.clamp(1 - clip[0], 1 + clip[1]) * advantage)


def forward_kl(logprobs: Tensor, stored: Sequence[float]) -> Tensor:
    change = (logprobs - logprobs.new_tensor(stored)).clamp(-20, 20)
    return (change.exp() - change - 1).clamp(max=10)


def policy_terms(
    rows: Sequence[TokenizedRow],
    advantages: Sequence[float],
    clip: Sequence[float],
    share: float = 1.0,
    temperature: float = 1.0,
    old: Callable[[TokenizedRow], Tensor | None] = lambda _: None,
) -> list[LossTerm]:
    """Build the policy loss, a token mean. A row with no advantage counts, but is not run."""
    weight = share / max(1, sum(len(row.reply) for row in rows))
    return [
        LossTerm(
            row, weight, partial(clipped, old=old(row), advantage=gain, clip=clip), temperature
        )
        for row, gain in zip(rows, advantages, strict=True)
        if gain and share
    ]


def elite_replay_terms(rows: Sequence[TokenizedRow], mu: float) -> list[LossTerm]:
    """Build EliteReplay's loss: the mean over rows of each one's mean negative log-likelihood."""
    return [LossTerm(row, mu / len(rows) / len(row.reply), torch.neg) for row in rows if mu]


def preservation_terms(
    rows: Sequence[tuple[TokenizedRow, Sequence[float]]], eta: float
) -> list[LossTerm]:
    """Build DPH-F's loss. Each row comes with the log-probabilities that generation 1 gave it."""
    weight = eta / max(1, sum(len(row.reply) for row, _ in rows))
    return [
        LossTerm(row, weight, partial(forward_kl, stored=stored)) for row, stored in rows if eta
    ]


def summed_loss(model: Any, terms: Sequence[LossTerm]) -> Tensor:
    """Return the sum of the terms, whose rows go through the model as one pack."""
    logprobs = row_logprobs(model, [t.row for t in terms], [t.temperature for t in terms])
    parts = (t.weight * t.loss(lp).sum() for t, lp in zip(terms, logprobs, strict=True))
    return torch.stack(list(parts)).sum()
