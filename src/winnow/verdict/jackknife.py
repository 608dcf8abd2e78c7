"""Standard errors from leaving out one fold of tasks at a time. Nothing here is random."""

from collections.abc import Callable, Sequence
from zlib import crc32

import numpy as np
from scipy import stats

from winnow.diversity.strategies import Array
from winnow.evaluation.estimators import Estimate

_MOST_FOLDS = 50


def folds(tasks: Sequence[str]) -> dict[str, int]:
    shuffled = sorted(tasks, key=lambda task: (crc32(task.encode()), task))
    return {task: position % _MOST_FOLDS for position, task in enumerate(shuffled)}


def masks(tasks: Sequence[str], fold_of: dict[str, int]) -> Array:
    """A row that keeps every task that has a fold, and then a row without each fold."""
    fold = np.array([fold_of.get(task, -1) for task in tasks])
    left_out = np.arange(-1, min(len(fold_of), _MOST_FOLDS))[:, None]
    return np.asarray((fold != left_out) & (fold >= 0), dtype=float)


def standard_error(values: Array) -> float | None:
    """Of `values[0]`, from the other rows."""
    if len(values) < 3 or np.isnan(values).any():
        return None
    return float(values[1:].std() * np.sqrt(len(values) - 2))


def estimate(statistic: Callable[[Array], Array], tasks: Sequence[str]) -> Estimate:
    values = statistic(masks(tasks, folds(tasks)))
    if np.isnan(value := float(values[0])):
        return Estimate()
    if (error := standard_error(values)) is None:
        return Estimate(value=value)
    half = error * stats.t.ppf(0.975, len(values) - 2)
    return Estimate(value=value, low=max(0.0, value - half), high=value + half)


def rate(statistic: Callable[[Array], Array], tasks: Sequence[str]) -> Estimate:
    """Wilson's interval, at the number of independent trials that the jackknife implies."""
    values = statistic(masks(tasks, folds(tasks)))
    if np.isnan(value := float(values[0])):
        return Estimate()
    if (error := standard_error(values)) is None:
        return Estimate(value=value)
    trials = value * (1 - value) / error**2 if error > 1e-9 else len(tasks)
    low, high = wilson(value, trials, stats.t.ppf(0.975, len(values) - 2))
    return Estimate(value=value, low=low, high=high)


def wilson(share: float, trials: float, z: float = 1.96) -> tuple[float, float]:
    pull = z**2 / trials
    half = z * np.sqrt(share * (1 - share) / trials + pull / (4 * trials))
    low, high = ((share + pull / 2 + sign * half) / (1 + pull) for sign in (-1, 1))
    return float(max(0.0, min(low, share))), float(min(1.0, max(high, share)))
