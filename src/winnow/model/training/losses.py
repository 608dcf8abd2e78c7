"""Log-probabilities and the supervised losses (SFT, DFT, ASFT) of a pack of rows."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from winnow.model.loading import supports_tree_attention
from winnow.model.training.packing import ROOT, Pack, TokenizedRow


def _logits(model: Any, pack: Pack) -> tuple[Tensor, Tensor, Tensor]:
    """Return the logits at the nodes that have targets, and each target's row and column."""
    visible = torch.eye(len(pack.tokens), dtype=torch.bool).numpy()
    for node, parent in enumerate(pack.parents):
        if parent != ROOT:
            visible[node] |= visible[parent]
    mask = torch.from_numpy(visible).to(model.device)
    tokens = torch.tensor(pack.tokens, device=model.device)
    nodes, wanted = torch.tensor(list(pack.targets), device=model.device).unbind(1)
    distinct, row = nodes.unique(return_inverse=True)
    if not supports_tree_attention(model):
        return _path_by_path(model, tokens, mask, distinct).float(), row, wanted
    logits: Tensor = model(
        input_ids=tokens[None],
        position_ids=mask.sum(1)[None] - 1,
        attention_mask=mask[None, None],
        logits_to_keep=distinct,
        use_cache=False,
    ).logits[0]
    return logits.float(), row, wanted


def _path_by_path(model: Any, tokens: Tensor, paths: Tensor, nodes: Tensor) -> Tensor:
    """Compute the logits of `nodes` one path at a time, for a model that takes no tree mask."""
    found: dict[int, Tensor] = {}
    while left := [node for node in nodes.tolist() if node not in found]:
        path = paths[left[-1]]
        on_it = [node for node in left if path[node]]
        places = path.cumsum(0)[on_it] - 1
        logits = model(input_ids=tokens[path][None], logits_to_keep=places, use_cache=False).logits
        found |= zip(on_it, logits[0], strict=True)
    return torch.stack([found[node] for node in nodes.tolist()])


def _distributions(model: Any, pack: Pack) -> tuple[Tensor, Tensor, Tensor]:
    logits, row, wanted = _logits(model, pack)
    return logits.log_softmax(1), row, wanted


def target_logprobs(model: Any, pack: Pack) -> Tensor:
    logprobs, row, wanted = _distributions(model, pack)
    return logprobs[row, wanted]


def row_logprobs(
    model: Any, rows: Sequence[TokenizedRow], temperatures: Sequence[float]
) -> list[Tensor]:
    """Return the log-probabilities of each row's reply tokens, at that row's temperature."""
    pack = Pack()
    targets = [pack.add(row) for row in rows]
    places = {target: place for place, target in enumerate(pack.targets)}
    logits, row, wanted = _logits(model, pack)
    tempered = {t: (logits / t).log_softmax(1)[row, wanted] for t in set(temperatures)}
    return [
        tempered[temperature][[places[target] for target in own]]
        for own, temperature in zip(targets, temperatures, strict=True)
    ]


def dft(logprobs: Tensor) -> Tensor:
    """Return the DFT loss: each token's loss times its own probability, which is held constant."""
    return -logprobs.detach().exp() * logprobs


def divergence(base: Tensor, own: Tensor) -> Tensor:
    """Return KL(base ‖ own) for each row of log-probabilities."""
    return (base.exp() * (base - own)).sum(-1)


def loss_of(model: Any, pack: Pack, kind: str, anchor: float = 0.0) -> Tensor:
    """Return the weighted sum of the pack's losses. Divide by `pack.weight` for the token mean."""
    logprobs, row, wanted = _distributions(model, pack)
    losses = -logprobs[row, wanted] if kind == "sft" else dft(logprobs[row, wanted])
    if kind == "asft":
        with torch.no_grad(), model.disable_adapter():
            base = _distributions(model, pack)[0]
        losses = losses + anchor * divergence(base, logprobs)[row]
    return (losses * losses.new_tensor(list(pack.targets.values()))).sum()
