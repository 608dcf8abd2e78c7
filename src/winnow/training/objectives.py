"""Losses on a pack."""

from typing import Any

import torch
from torch import Tensor

from winnow.training.packing import ROOT, Pack


def _distributions(model: Any, pack: Pack) -> tuple[Tensor, Tensor, Tensor]:
    """Log-probabilities at the nodes that have targets, and each target's row and column."""
    visible = torch.eye(len(pack.tokens), dtype=torch.bool).numpy()
    for node, parent in enumerate(pack.parents):
        if parent != ROOT:
            visible[node] |= visible[parent]
    mask = torch.from_numpy(visible).to(model.device)
    nodes, wanted = torch.tensor(list(pack.targets), device=model.device).unbind(1)
    distinct, row = nodes.unique(return_inverse=True)
    logits: Tensor = model(
        input_ids=torch.tensor([pack.tokens], device=model.device),
        position_ids=mask.sum(1)[None] - 1,
        attention_mask=mask[None, None],
        logits_to_keep=distinct,
        use_cache=False,
    ).logits[0]
    return logits.float().log_softmax(1), row, wanted


def target_logprobs(model: Any, pack: Pack) -> Tensor:
    logprobs, row, wanted = _distributions(model, pack)
    return logprobs[row, wanted]


def dft(logprobs: Tensor) -> Tensor:
    """Each token's loss is scaled by its own probability, through which no gradient flows."""
    return -logprobs.detach().exp() * logprobs


def divergence(base: Tensor, own: Tensor) -> Tensor:
    """KL(base ‖ own) of each row of log-probabilities."""
    return (base.exp() * (base - own)).sum(-1)


def loss_of(model: Any, pack: Pack, kind: str, anchor: float = 0.0) -> Tensor:
    """The weighted sum over the pack's targets. Divide by `pack.weight` for the token mean."""
    logprobs, row, wanted = _distributions(model, pack)
    losses = -logprobs[row, wanted] if kind == "sft" else dft(logprobs[row, wanted])
    if kind == "asft":
        with torch.no_grad(), model.disable_adapter():
            base = _distributions(model, pack)[0]
        losses = losses + anchor * divergence(base, logprobs)[row]
    return (losses * losses.new_tensor(list(pack.targets.values()))).sum()


def sft_loss(model: Any, pack: Pack) -> Tensor:
    return loss_of(model, pack, "sft")
