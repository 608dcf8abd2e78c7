"""Pool many small steps into fewer generations, each named after its last step."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import fmean, stdev

from winnow.diagnosis.verdict.run import SeriesPoint
from winnow.diagnosis.verdict.thresholds import Z_SINGLE
from winnow.errors import WinnowError
from winnow.logs.read.series import Series

MAX_GENERATIONS = 100
_MANY_STEPS, _TOO_MANY_STEPS = 16, 30
_SMALL, _WANTED = 100, 300  # successes
_FEWEST_POOLS, _MOST_POOLS = 6, 24
_LEAST_NOISE = 0.01  # in a step's rate of success


def pool_steps(successes: Mapping[int, int], size: int | None) -> list[list[int]]:
    """Return the steps of each generation, given the successes at each step."""
    steps = sorted(successes)
    size = size or _pool_size(len(steps), fmean(successes.values()))
    groups = [steps[start : start + size] for start in range(0, len(steps), size)]
    if len(groups) > 1 and len(groups[-1]) <= size / 2:
        groups[-2:] = [groups[-2] + groups[-1]]
    if len(groups) > MAX_GENERATIONS:
        least = math.ceil(len(steps) / MAX_GENERATIONS)
        raise WinnowError(
            f"--pool {size} leaves {len(groups)} generations, and {MAX_GENERATIONS} are the most. "
            f"Pass --pool {least} or more."
        )
    return groups


def split_at_last_drop(groups: list[list[int]], rates: Mapping[int, float]) -> list[list[int]]:
    """Split the last generation where success drops in it, which its earlier steps would hide.

    The drop is held against how much success moved from step to step before.
    """
    if any(step not in rates for group in groups[-2:] for step in group):
        return groups
    before = [rates[step] for group in groups[:-1] for step in group if step in rates]
    if len(groups[-1]) < 2 or len(before) < _MANY_STEPS / 2:
        return groups
    noise = max(_LEAST_NOISE, stdev(b - a for a, b in pairwise(before)) / math.sqrt(2))
    last = groups[-1]

    def z_score(cut: int) -> float:
        head, tail = [*groups[-2], *last[:cut]], last[cut:]
        drop = fmean(rates[step] for step in head) - fmean(rates[step] for step in tail)
        return drop / noise / math.sqrt(1 / len(head) + 1 / len(tail))

    cut = max(range(1, len(last)), key=z_score)
    return [*groups[:-1], last[:cut], last[cut:]] if z_score(cut) >= Z_SINGLE else groups


def _pool_size(steps: int, successes: float) -> int:
    if steps <= _MANY_STEPS or (steps <= _TOO_MANY_STEPS and successes >= _SMALL):
        return 1
    wanted = min(math.ceil(_WANTED / max(successes, 1)), steps // _FEWEST_POOLS)
    return max(wanted, math.ceil(steps / _MOST_POOLS))


class Timeline:
    """Places the steps of an evaluation or a signal among the generations."""

    def __init__(self, groups: Sequence[Sequence[int]]) -> None:
        self._first, self._ends = groups[0][0], [group[-1] for group in groups]

    def place(self, step: int, earliest: int) -> int | None:
        """Return a step's generation. One before the first stays apart, as a baseline."""
        if step < self._first:
            return earliest
        index = bisect_left(self._ends, step)
        return self._ends[index] if index < len(self._ends) else None

    def pooled(self, series: Series) -> list[SeriesPoint]:
        earliest = min(series, default=0)
        held = defaultdict(list)
        for step in sorted(series):
            if (generation := self.place(step, earliest)) is not None:
                held[generation].append(series[step])
        return [_mean(generation, points) for generation, points in held.items()]


def _mean(generation: int, points: Sequence[tuple[float, float | None]]) -> SeriesPoint:
    values, errors = [value for value, _ in points], [e for _, e in points if e is not None]
    if len(errors) == len(values):
        return SeriesPoint(generation, fmean(values), fmean(errors))
    spread = stdev(values) / math.sqrt(len(values)) if len(values) >= 5 else None
    return SeriesPoint(generation, fmean(values), spread)
