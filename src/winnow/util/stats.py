"""Statistical estimators. What cannot be estimated is None, never NaN."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

import numpy as np
from pydantic import BaseModel

from winnow.util import intervals
from winnow.util.intervals import RATE, Bounds, Scale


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


def mean_over_worlds(
    values: Sequence[float | None], niches: Sequence[object] = (), scale: Scale = RATE
) -> Estimate:
    """The mean of one value for each world or question. With `niches`, each weighs the same.

    The error is taken across niches. That is wider than taking it within each, which covers too
    little when a niche has only a few worlds.
    """
    pairs = zip(values, niches or [None] * len(values), strict=True)
    known = [(value, niche) for value, niche in pairs if value is not None]
    if len(known) < 2:
        return Estimate(value=known[0][0] if known else None)
    scores = np.array([value for value, _ in known])
    sizes = Counter(niche for _, niche in known)
    weights = np.array([1 / sizes[niche] for _, niche in known])
    mean = float(np.average(scores, weights=weights))
    squares = np.square(weights / weights.sum() * (scores - mean)).sum()
    error = math.sqrt(squares * len(known) / (len(known) - 1))
    return _estimate(mean, intervals.over_units(mean, error, len(known), scale))


def mean_over_repeats(values: Iterable[float | None], scale: Scale) -> Estimate:
    """The mean of one value for each seed or run, or of paired differences."""
    known = [float(value) for value in values if value is not None and not math.isnan(value)]
    if len(known) < 2:
        return Estimate(value=known[0] if known else None)
    return _estimate(fmean(known), intervals.over_repeats(known, scale))


def mended(stored: Estimate, scale: Scale) -> Estimate:
    """A stored estimate, with an interval that keeps to its range and has a width, or with none."""
    if stored.value is None or stored.low is None or stored.high is None:
        return Estimate(value=stored.value)
    return _estimate(stored.value, intervals.mended(stored.value, stored.low, stored.high, scale))


def _estimate(value: float, bounds: Bounds) -> Estimate:
    low, high = (None if np.isnan(bound) else float(bound) for bound in bounds)
    return Estimate(value=value, low=low, high=high)
