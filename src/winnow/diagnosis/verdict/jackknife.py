"""Standard errors and intervals, from leaving out one fold of tasks at a time. None is random."""

from collections.abc import Callable, Iterable, Sequence
from zlib import crc32

import numpy as np
from scipy import special

from winnow.util.arrays import Array
from winnow.util.stats import Estimate

_MOST_FOLDS = 50
_LARGEST_VARIANCE = 2.0  # of vectors of unit length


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
    """A rate with Wilson's 95% interval, at the number of trials that its error implies."""
    value, error, t = _with_error(statistic, tasks)
    if value is None or error is None:
        return Estimate(value=value)
    trials = value * (1 - value) / error**2 if error > 1e-9 else len(tasks)
    low, high = wilson(value, trials, t)
    return Estimate(value=value, low=low, high=high)


def variance_estimate(
    statistic: Callable[[Array], Array], tasks: Sequence[str], solved: int
) -> Estimate:
    """A variance with Student's 95% interval.

    If all the `solved` tasks agree, the interval allows for the share of others that might not.
    """
    value, error, t = _with_error(statistic, tasks)
    if value is None or error is None:
        return Estimate(value=value)
    half = error * t if error > 1e-6 else wilson(0, solved)[1]
    return Estimate(
        value=value, low=max(0.0, value - half), high=min(_LARGEST_VARIANCE, value + half)
    )


def _with_error(
    statistic: Callable[[Array], Array], tasks: Sequence[str]
) -> tuple[float | None, float | None, float]:
    """A statistic's value, its standard error, and the quantile of t for a 95% interval."""
    values = statistic(masks(tasks, folds(tasks)))
    value = None if np.isnan(values[0]) else float(values[0])
    return value, standard_error(values), float(special.stdtrit(len(values) - 2, 0.975))


def wilson(share: float, trials: float, z: float = 1.96) -> tuple[float, float]:
    """Wilson's score interval. Unlike SciPy's, it takes a fractional number of trials."""
    pull = z**2 / trials
    half = z * np.sqrt(share * (1 - share) / trials + pull / (4 * trials))
    low, high = ((share + pull / 2 + sign * half) / (1 + pull) for sign in (-1, 1))
    return float(max(0.0, min(low, share))), float(min(1.0, max(high, share)))
