"""Student's t interval over a few independent repeats: seeds, or offline runs."""

import math
from collections.abc import Iterable
from statistics import fmean, stdev

from scipy import stats

from winnow.util.stats import Estimate


def mean_with_t_interval(values: Iterable[float | None]) -> Estimate:
    """The mean of the values that are defined, with Student's 95% interval."""
    known = [float(value) for value in values if value is not None and not math.isnan(value)]
    if len(known) < 2:
        return Estimate(value=known[0] if known else None)
    half = float(stats.t.ppf(0.975, len(known) - 1)) * stdev(known) / len(known) ** 0.5
    return Estimate(value=fmean(known), low=fmean(known) - half, high=fmean(known) + half)
