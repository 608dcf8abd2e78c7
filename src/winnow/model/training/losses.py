"""Log-probabilities and the supervised losses (SFT, DFT, ASFT) of a pack of rows."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from winnow.model.loading import supports_tree_attention
from winnow.model.training.packing import ROOT, Pack, TokenizedRow
from winnow.model.training.padded import padded_logits


def _logits(model: Any, pack: Pack) -> tuple[Tensor, Tensor, Tensor]:
    """Return the logits at the nodes that have targets, and each target's row and column."""
    nodes, wanted = torch.tensor(list(pack.targets), device=model.device).unbind(1)
    distinct, row = nodes.unique(return_inverse=True)
    logits_of = _tree_logits if supports_tree_attention(model) else padded_logits
    return logits_of(model, pack, distinct).float(), row, wanted


def _tree_logits(model: Any, pack: Pack, nodes: Tensor) -> Tensor:
    visible = torch.eye(len(pack.tokens), dtype=torch.bool).numpy()
    for node, parent in enumerate(pack.parents):
        if parent != ROOT:
            visible[node] |= visible[parent]
    mask = torch.from_numpy(visible).to(model.device)
    logits: Tensor = model(
        input_ids=torch.tensor([pack.tokens], device=model.device),
        position_ids=mask.sum(1)[None] - 1,
        attention_mask=mask[None, None],
        logits_to_keep=nodes,
        use_cache=False,
    ).logits[0]
    return logits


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


def mean_entropy(model: Any, row: TokenizedRow) -> float:
    """Return the mean entropy of the distributions from which a reply's tokens were drawn."""
    logprobs = _distributions(model, Pack.of([row]))[0]
    return float(-torch.linalg.vecdot(logprobs.exp(), logprobs).mean())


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
