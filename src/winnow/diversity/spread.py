"""The variance of strategies, with no projection and no bias from the number of episodes."""

from collections.abc import Sequence

import numpy as np

from winnow.diversity.strategies import Array
from winnow.evaluation.estimators import RESAMPLES, Estimate


def robust_variance(vectors: Array, tasks: Sequence[str]) -> Estimate:
    """The interval resamples tasks, since attempts at one task are not independent."""
    if len(vectors) < 2:
        return Estimate()
    centred = vectors - vectors.mean(axis=0)
    value = float((centred**2).sum() / (len(vectors) - 1))
    names, task = np.unique(tasks, return_inverse=True)
    if len(names) < 2:
        return Estimate(value=value)
    sums = np.zeros((len(names), vectors.shape[1]))
    np.add.at(sums, task, centred)
    chances = np.full(len(names), 1 / len(names))
    drawn = np.random.default_rng(0).multinomial(len(names), chances, size=RESAMPLES)
    count = drawn @ np.bincount(task)  # at least 2, as there are at least 2 draws
    squares = drawn @ np.bincount(task, (centred**2).sum(axis=1))
    resampled = (squares - ((drawn @ sums) ** 2).sum(axis=1) / count) / (count - 1)
    low, high = np.quantile(resampled.clip(min=0), [0.025, 0.975])
    return Estimate(value=value, low=float(low), high=float(high))
