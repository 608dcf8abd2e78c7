"""Standard errors and intervals, from leaving out one fold of tasks at a time. None is random."""

from collections.abc import Callable, Iterable, Sequence
from zlib import crc32

import numpy as np
from scipy import special

from winnow.util.arrays import Array
from winnow.util.stats import Estimate

_MOST_FOLDS = 50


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


def estimate(
    statistic: Callable[[Array], Array], tasks: Sequence[str], is_rate: bool = False
) -> Estimate:
    """A statistic's value, with Student's 95% interval.

    A rate gets Wilson's, at the number of independent trials that its standard error implies.
    """
    values = statistic(masks(tasks, folds(tasks)))
    if np.isnan(value := float(values[0])):
        return Estimate()
    if (error := standard_error(values)) is None:
        return Estimate(value=value)
    t = special.stdtrit(len(values) - 2, 0.975)
    if not is_rate:
        return Estimate(value=value, low=max(0.0, value - error * t), high=value + error * t)
    trials = value * (1 - value) / error**2 if error > 1e-9 else len(tasks)
    low, high = wilson(value, trials, t)
    return Estimate(value=value, low=low, high=high)


def wilson(share: float, trials: float, z: float = 1.96) -> tuple[float, float]:
    """Wilson's score interval. Unlike SciPy's, it takes a fractional number of trials."""
    pull = z**2 / trials
    half = z * np.sqrt(share * (1 - share) / trials + pull / (4 * trials))
    low, high = ((share + pull / 2 + sign * half) / (1 + pull) for sign in (-1, 1))
    return float(max(0.0, min(low, share))), float(min(1.0, max(high, share)))
