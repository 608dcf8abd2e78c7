"""Standard errors and intervals, from leaving out one fold of tasks at a time. None is random."""

from collections.abc import Callable, Iterable, Sequence
from zlib import crc32

import numpy as np
from scipy import special

from winnow.util import intervals
from winnow.util.arrays import Array
from winnow.util.intervals import RATE, SHARE
from winnow.util.stats import Estimate, mended

_MOST_FOLDS = 50
_NO_SPREAD = 1e-5  # a smaller standard error is only rounding


def folds(tasks: Iterable[str]) -> dict[str, int]:
    shuffled = sorted(tasks, key=lambda task: (crc32(task.encode()), task))
    return {task: position % _MOST_FOLDS for position, task in enumerate(shuffled)}


def masks(tasks: Sequence[str], fold_of: dict[str, int]) -> Array:
    """Weights by task: row 0 keeps every task that has a fold, and each later row drops a fold."""
    fold = np.array([fold_of.get(task, -1) for task in tasks])
    left_out = np.arange(-1, min(len(fold_of), _MOST_FOLDS))[:, None]
    return np.asarray((fold != left_out) & (fold >= 0), dtype=float)


def standard_error(values: Array) -> float | None:
    """The standard error of `values[0]`, given a value for each row of the masks."""
    if len(values) < 3 or np.isnan(values).any():
        return None
    return float(values[1:].std() * np.sqrt(len(values) - 2))


def rate_estimate(statistic: Callable[[Array], Array], tasks: Sequence[str]) -> Estimate:
    """A rate, with the interval that a study's tables give to a mean over as many worlds."""
    value, error = _with_error(statistic, tasks)
    if value is None or error is None:
        return Estimate(value=value)
    low, high = intervals.over_units(value, error, len(tasks), RATE)
    return mended(Estimate(value=value, low=float(low), high=float(high)), RATE)


def variance_estimate(
    statistic: Callable[[Array], Array], tasks: Sequence[str], solved: int
) -> Estimate:
    """A variance of unit vectors, which lies between 0 and 1, with Student's 95% interval.

    If all the `solved` tasks agree, the interval allows for the share of others that might not.
    """
    value, error = _with_error(statistic, tasks)
    if value is None or error is None:
        return Estimate(value=value)
    t = float(special.stdtrit(min(len(tasks), _MOST_FOLDS) - 1, 0.975))
    half = error * t if error > _NO_SPREAD else wilson(0, solved)[1]
    return mended(Estimate(value=value, low=value - half, high=value + half), SHARE)


def _with_error(
    statistic: Callable[[Array], Array], tasks: Sequence[str]
) -> tuple[float | None, float | None]:
    values = statistic(masks(tasks, folds(tasks)))
    return None if np.isnan(values[0]) else float(values[0]), standard_error(values)


def wilson(share: float, trials: float, z: float = 1.96) -> tuple[float, float]:
    """Wilson's score interval. Unlike SciPy's, it takes a fractional number of trials."""
    pull = z**2 / trials
    half = z * np.sqrt(share * (1 - share) / trials + pull / (4 * trials))
    low, high = ((share + pull / 2 + sign * half) / (1 + pull) for sign in (-1, 1))
    return float(max(0.0, min(low, share))), float(min(1.0, max(high, share)))
