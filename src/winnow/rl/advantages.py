"""Turn a group's rewards into advantages, in float64, so that equal rewards give zeros."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def grpo(rewards: Sequence[float]) -> Floats:
    """Standardise the rewards as TRL does, by their sample deviation plus 1e-4."""
    values = np.array(rewards, dtype=float)
    if len(set(rewards)) < 2:
        return np.zeros_like(values)
    return np.asarray((values - values.mean()) / (values.std(ddof=1) + 1e-4))


def maxrl(successes: Sequence[float]) -> Floats:
    values = np.array(successes, dtype=float)
    return np.asarray((values - values.mean()) / (values.mean() + 1e-6))


def set_diversity(embeddings: ArrayLike) -> Floats:
    """Return what each unit vector adds to its group's diversity, as in SetPO's released code.

    The sum for the set without i still has a term for i, so identical replies all score above 0.
    """
    vectors = np.array(embeddings, dtype=float)
    if (size := len(vectors)) < 3:
        return np.zeros(size)
    alike = np.maximum(0, vectors @ vectors.T)
    np.fill_diagonal(alike, 0)
    crowding = alike.sum(0)
    whole = -np.log1p(crowding / (size - 1)).mean()
    without: Floats = -np.log1p((crowding - alike) / (size - 2)).sum(1) / (size - 1)
    return float(whole) - without
