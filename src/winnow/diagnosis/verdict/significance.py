"""Whether a measure fell, holds, or is undecided, from its change since each earlier generation."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple
from zlib import crc32

import numpy as np
from scipy import special, stats

from winnow.diagnosis.verdict.thresholds import ONCE, RULED_OUT, TWICE, Effect
from winnow.util.arrays import Array
from winnow.util.stats import Estimate


@dataclass(frozen=True)
class Change:
    since: int
    before: float
    after: float
    error: float  # of the difference
    freedom: float
    trusted: bool = True  # False if other prompts could explain it

    @property
    def fall(self) -> float:
        """As a share of the earlier value."""
        return self._share(self.before - self.after)

    @cached_property
    def sureness(self) -> float:
        """That it fell, in standard errors of a normal distribution."""
        t = (self.before - self.after) / max(self.error, 1e-12)
        return float(-special.ndtri(special.stdtr(self.freedom, -t)))

    def reach(self, errors: float) -> float:
        """The half width of an interval that is as sure as that many normal standard errors."""
        return float(special.stdtrit(self.freedom, special.ndtr(errors))) * self.error

    def fall_bound(self, errors: float) -> float:
        return self._share(
            self.before - self.after + math.copysign(self.reach(abs(errors)), errors)
        )

    def shows(self, least: float, errors: float) -> bool:
        return self.trusted and self.fall >= least and self.sureness >= errors

    def describe(self) -> str:
        values = f"from {self.before:.3g} in generation {self.since} to {self.after:.3g}"
        if not self.before:
            return values
        low, high = max(-1.0, -self.fall_bound(1.96)), -self.fall_bound(-1.96)
        return f"{values} ({-self.fall:+z.0%}; 95% interval {low:+z.0%} to {high:+z.0%})"

    def _share(self, amount: float) -> float:
        return amount / abs(self.before) if self.before else math.copysign(amount > 0, amount)


class Trend(NamedTuple):
    """`suspect` may be a fall; `open` shows none, but too loosely to rule one out."""

    state: Literal["fell", "holds", "suspect", "open"]
    change: Change

    def more_data(self, effect: Effect) -> int:
        """About how many times the data would decide it."""
        room = max(effect.margin - self.change.fall, self.change.fall / 2, effect.least)
        width = self.change.fall_bound(RULED_OUT) - self.change.fall
        return min(100, max(2, math.ceil((width / room) ** 2)))


def trend(now: Mapping[int, Change], last: Mapping[int, Change], effect: Effect) -> Trend | None:
    """`last` holds the changes as they stood one generation ago."""
    fallen = [
        change
        for since, change in now.items()
        if change.shows(2 * effect.least, ONCE)
        or (since in last and all(c.shows(effect.least, TWICE) for c in (change, last[since])))
    ]
    if not now:
        return None
    # The reference is the generation that most surely stood higher.
    worst = max(fallen or now.values(), key=lambda c: c.before - c.after - c.reach(RULED_OUT))
    if fallen:
        return Trend("fell", worst)
    if worst.fall >= effect.least and worst.sureness >= TWICE:
        return Trend("suspect", worst)
    if worst.fall_bound(RULED_OUT) < effect.margin:
        return Trend("holds", worst)
    return Trend("suspect" if worst.fall >= effect.least else "open", worst)


# MERGED: Standard errors from leaving out one fold of tasks at a time. Nothing here is random.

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
