"""Losses on a pack."""

from typing import Any

import torch
from torch import Tensor

from winnow.training.packing import ROOT, Pack


def target_logprobs(model: Any, pack: Pack) -> Tensor:
    """The log-probability of each of the pack's targets. Only their nodes get logits."""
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
    return logits.float().log_softmax(1)[row, wanted]


def sft_loss(model: Any, pack: Pack) -> Tensor:
    """The weighted sum of negative log-likelihoods. Divide by `pack.weight` for the token mean."""
    logprobs = target_logprobs(model, pack)
    return -(logprobs * logprobs.new_tensor(list(pack.targets.values()))).sum()
