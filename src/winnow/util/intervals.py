"""The arithmetic of 95% intervals. docs/methods.md explains it, and gives its coverage.

The functions take arrays, so that a simulation runs the same code as a table. A bound that cannot
be estimated is NaN. `winnow.util.stats` gives the same for single numbers.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Bounds = tuple[Floats, Floats]

_TAIL = 0.025
_LEAST_WIDTH = 1e-5  # the tables keep five decimals
_AGREEMENT = 1e-3  # differences within this share of their mean are taken to be the same


class Scale(NamedTuple):
    """What is known of a measure before its values are seen."""

    low: float = -math.inf
    high: float = math.inf
    step: float = 0  # how far one world or question may lie from all the others; 0 if unknown
    units: float = 0  # the worlds or questions behind one seed's or run's value; 0 if unknown
    is_difference: bool = False  # so that an interval without zero claims an effect
    shares_units: bool = False  # whether every seed meets the same worlds or questions

    def over(self, units: float) -> "Scale":
        return self._replace(units=units)

    def difference(self) -> "Scale":
        """The scale of the difference between two such values."""
        width = self.high - self.low
        return self._replace(low=-width, high=width, is_difference=True)


RATE = Scale(0, 1, step=1)
SHARE = Scale(0, 1)  # may be tiny by nature, so that no world is expected to reach 1
AMOUNT = Scale(low=0)
COUNT = Scale(low=0, step=1, units=1)
LOG_LIKELIHOOD = Scale(high=0)
DIFFERENCE = Scale(is_difference=True)


def over_units(mean: ArrayLike, error: ArrayLike, units: int, scale: Scale) -> Bounds:
    """Bound a mean over two or more worlds or questions, given its standard error.

    A measure that starts at zero gets Wilson's score interval, at the number of independent trials
    that the error implies. Any other gets Student's interval.
    """
    mean, error = np.asarray(mean, dtype=float), np.asarray(error, dtype=float)
    t = _t_quantile(units - 1)
    if scale.low != 0:
        return _finished(mean, mean - t * error, mean + t * error, units, scale)
    # The variance of the mean is taken to be `dispersion * mean * (1 - mean / high)`.
    shape = mean * (1 - mean / scale.high)
    is_rate = scale.high == scale.step
    has_spread = (error > 1e-9) & (shape > 0)
    dispersion = np.where(has_spread, error**2 / np.where(has_spread, shape, 1), is_rate / units)
    pull = t**2 * dispersion
    half = np.sqrt(pull * shape.clip(min=0) + pull**2 / 4)
    low, high = ((mean + pull / 2 + side * half) / (1 + pull / scale.high) for side in (-1, 1))
    return _finished(mean, low, high, units, scale)


def over_repeats(values: ArrayLike, scale: Scale) -> Bounds:
    """Bound a mean over two or more seeds or runs, on the last axis, with Student's interval.

    The spread of two differences, or of any number that agree, may be small by luck. It is then
    taken to be at least what it would be if one of them were zero.
    """
    values = np.asarray(values, dtype=float)
    count, mean, spread = values.shape[-1], values.mean(axis=-1), values.std(axis=-1, ddof=1)
    if scale.is_difference:
        is_doubtful = (count == 2) | (spread <= _AGREEMENT * abs(mean))
        spread = np.maximum(spread, is_doubtful * abs(mean) / math.sqrt(count))
    half = _t_quantile(count - 1) * spread / math.sqrt(count)
    units = scale.units * (1 if scale.shares_units else count)
    return _finished(mean, mean - half, mean + half, units, scale)


def mended(value: ArrayLike, low: ArrayLike, high: ArrayLike, scale: Scale) -> Bounds:
    """Cut a stored interval to its range. Give one of no width what `scale.units` allow."""
    value, low, high = (np.asarray(array, dtype=float) for array in (value, low, high))
    units = np.where(high - low < _LEAST_WIDTH, scale.units, 0)
    return _finished(value, low, high, units, scale)


def _finished(mean: Floats, low: Floats, high: Floats, units: ArrayLike, scale: Scale) -> Bounds:
    """Allow for what the sample may have missed, keep to the range, and drop what has no width.

    Once in 40 times, a sample of n units holds none of a kind whose share is 1 - 0.025^(1/n). The
    interval reaches as far as that share would move the mean, if it lay one step away.
    """
    units = np.asarray(units)
    missed = np.where(units > 0, 1 - _TAIL ** (1 / units.clip(min=1)), 0)
    low = np.minimum(low, mean - missed * np.minimum(scale.step, mean - scale.low))
    high = np.maximum(high, mean + missed * np.minimum(scale.step, scale.high - mean))
    low, high = (
        np.minimum(mean, low.clip(min=scale.low)),
        np.maximum(mean, high.clip(max=scale.high)),
    )
    has_width = high - low >= _LEAST_WIDTH
    return np.where(has_width, low, np.nan), np.where(has_width, high, np.nan)


def _t_quantile(dof: int) -> float:
    from scipy.special import stdtrit  # not at the top, where every reader of records would wait

    return float(stdtrit(dof, 1 - _TAIL))
