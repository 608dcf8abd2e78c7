"""Run a pack as padded batches of its rows, for a model that takes no tree mask."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from winnow.model.training.packing import ROOT, Pack

_SHORTEST_SHARE = 0.5  # of a batch's longest row, so that under half of a batch is padding


def padded_logits(model: Any, pack: Pack, nodes: Tensor) -> Tensor:
    """Return the logits at some nodes of the pack, in their order."""
    left = {node: place for place, node in enumerate(nodes.tolist())}
    places, parts = [], []
    for paths in _batches(_paths(pack)):
        rows, columns = [], []
        for row, path in enumerate(paths):
            for column, node in enumerate(path):
                if node in left:
                    places.append(left.pop(node))
                    rows.append(row)
                    columns.append(column)
        # The padding is on the right, where no real token can see it, so it needs no mask.
        width = len(paths[0])
        tokens = [
            [pack.tokens[node] for node in path] + [0] * (width - len(path)) for path in paths
        ]
        parts.append(_logits_at(model, tokens, rows, columns))
    return torch.cat(parts)[torch.tensor(places, device=model.device).argsort()]


def _paths(pack: Pack) -> Iterator[list[int]]:
    """Yield the nodes from the root to each leaf of the pack's tree."""
    for node in sorted(set(range(len(pack.tokens))) - set(pack.parents)):
        path = [node]
        while pack.parents[path[-1]] != ROOT:
            path.append(pack.parents[path[-1]])
        yield path[::-1]


def _batches(paths: Iterator[list[int]]) -> list[list[list[int]]]:
    batches: list[list[list[int]]] = []
    for path in sorted(paths, key=len, reverse=True):
        if not batches or len(path) <= _SHORTEST_SHARE * len(batches[-1][0]):
            batches.append([])
        batches[-1].append(path)
    return batches


def _logits_at(model: Any, tokens: list[list[int]], rows: list[int], columns: list[int]) -> Tensor:
    """Run a batch, and give the output layer only the wanted positions.

    `logits_to_keep` would take the same columns of every row. A hook also keeps whatever the model
    does to its logits afterwards, such as capping them.
    """

    def select(_: Any, inputs: tuple[Tensor]) -> Tensor:
        return inputs[0][rows, columns][None]

    with model.get_output_embeddings().register_forward_pre_hook(select):
        output = model(input_ids=torch.tensor(tokens, device=model.device), use_cache=False)
    logits: Tensor = output.logits[0]
    return logits
