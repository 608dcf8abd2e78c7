"""Each success's gradient on a LoRA's weights, made small by a fixed random projection."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from winnow.model.training.lora import fresh_adapter, train
from winnow.model.training.losses import loss_of
from winnow.model.training.packing import Pack, TokenizedRow

if TYPE_CHECKING:
    from winnow.config.settings import TrainingSettings

DIMENSIONS = 8192
_WARM_UP_STEPS = 3


def warm_adapter(
    base: Any, rows: Sequence[TokenizedRow], settings: TrainingSettings, seed: int
) -> Any:
    """Return a LoRA trained for a few steps. In a fresh one, B is zero, so A has no gradient."""
    model = fresh_adapter(base, settings, seed)
    list(train(model, rows, settings, seed, _WARM_UP_STEPS))
    return model


def gradient(model: Any, rows: Sequence[TokenizedRow]) -> Tensor:
    """Return the gradient of the rows' SFT loss, summed over their tokens."""
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    total = torch.zeros(sum(weight.numel() for weight in weights))
    for row in rows:
        parts = torch.autograd.grad(loss_of(model, Pack.of([row]), "sft"), weights)
        total += torch.cat([part.flatten() for part in parts]).float().cpu()
    return total


class CountSketch:
    """A random projection by a ±1 matrix with one entry for each weight.

    It is linear and keeps inner products in expectation, as a dense one does, which would have
    20 billion entries even for a 135M model.
    """

    def __init__(self, model: Any, seed: int) -> None:
        count = sum(weight.numel() for weight in model.parameters() if weight.requires_grad)
        generator = torch.Generator().manual_seed(seed)
        self._places = torch.randint(DIMENSIONS, (count,), generator=generator)
        self._signs = 2.0 * torch.randint(2, (count,), generator=generator) - 1

    def __call__(self, vector: Tensor) -> Tensor:
        return torch.zeros(DIMENSIONS).index_add_(0, self._places, self._signs * vector)
