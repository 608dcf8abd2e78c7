"""Gradient coreset replay: a few weighted successes whose gradient is that of them all."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from winnow.retention.success import Success
from winnow.util.arrays import Array

_MATCHED = 1e-6  # the residual's share of the full gradient at which nothing is left to match


def coreset(
    successes: Sequence[Success], gradients: Mapping[str, Array], size: int
) -> list[Success]:
    """Choose at most `size` successes, with weights that add their gradients up to that of all.

    Each niche is matched on its own, with places in proportion to its successes. A success that is
    too long to train on has no gradient, and is left out.
    """
    by_niche = defaultdict(list)
    for success in successes:
        if success.source in gradients:
            by_niche[success.rows[0].task_type].append(success)
    weights: dict[int, float] = {}
    groups = list(by_niche.values())
    for group, quota in zip(groups, _apportion([len(g) for g in groups], size), strict=True):
        matrix = np.array([gradients[success.source] for success in group])
        weights |= {id(group[index]): w for index, w in matching_pursuit(matrix, quota).items()}
    return [
        replace(success.because("in the gradient coreset"), weight=weights[id(success)])
        for success in successes
        if id(success) in weights
    ]


def matching_pursuit(gradients: Array, size: int) -> dict[int, float]:
    """Orthogonal matching pursuit with positive weights. It stops early once no row helps."""
    target = gradients.sum(axis=0, dtype=float)
    residual, chosen, weights = target, list[int](), np.zeros(0)
    for _ in range(2 * size):  # a row that is dropped frees its place
        gains = gradients @ residual.astype(gradients.dtype)
        best = int(gains.argmax())
        matched = np.linalg.norm(residual) <= _MATCHED * np.linalg.norm(target)
        if len(chosen) == size or matched or best in chosen or gains[best] <= 0:
            break
        chosen.append(best)
        while chosen:
            rows = gradients[chosen].astype(float)
            weights = np.linalg.lstsq(rows @ rows.T, rows @ target)[0]
            if weights.min() > 0:
                residual = target - weights @ rows
                break
            del chosen[int(weights.argmin())]
    return dict(zip(chosen, weights.tolist(), strict=False))


def _apportion(counts: Sequence[int], places: int) -> list[int]:
    """Share out places: one each while they last, largest first, and then by Sainte-Laguë."""
    given = Counter[int]()
    for _ in range(min(places, sum(counts))):
        claims = [(not given[n], count / (2 * given[n] + 1)) for n, count in enumerate(counts)]
        given[claims.index(max(claims))] += 1
    return [given[index] for index in range(len(counts))]
