"""Statistical estimators. What cannot be estimated is None, never NaN."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

RESAMPLES = 4000


class Estimate(BaseModel):
    """A value with its 95% interval."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


def pass_at_k(attempts: int, successes: int, k: int) -> float | None:
    """The unbiased chance that k attempts hold a success. Undefined with fewer than k attempts."""
    if attempts < k:
        return None
    return 1 - math.comb(attempts - successes, k) / math.comb(attempts, k)


def mean_over_worlds(values: Sequence[float | None], niches: Sequence[object]) -> Estimate:
    """The mean over niches of one value per world, with a percentile bootstrap over worlds.

    Worlds are resampled across niches. That is wider than resampling within each, which covers
    too little when a niche has only a few worlds.
    """
    known = [
        (value, niche) for value, niche in zip(values, niches, strict=True) if value is not None
    ]
    if not known:
        return Estimate()
    kinds = [niche for _, niche in known]
    scores = np.array([value for value, _ in known])
    sizes = Counter(kinds)
    weights = np.array([1 / sizes[niche] for niche in kinds])
    value = float(np.average(scores, weights=weights))
    if len(known) < 2:
        return Estimate(value=value)
    drawn = np.random.default_rng(0).integers(len(known), size=(RESAMPLES, len(known)))
    low, high = np.quantile(np.average(scores[drawn], 1, weights[drawn]), [0.025, 0.975])
    return Estimate(value=value, low=float(low), high=float(high))
