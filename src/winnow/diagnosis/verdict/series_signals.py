"""Read the two signals that come as a number for each generation: a benchmark, and entropy."""

import math
from collections.abc import Sequence
from statistics import median_low

import numpy as np

from winnow.diagnosis.verdict import thresholds
from winnow.diagnosis.verdict.finding import Finding, of_trend
from winnow.diagnosis.verdict.run import SeriesPoint
from winnow.diagnosis.verdict.significance import Change, trend
from winnow.util.stats import Estimate

_PRIOR_WEIGHT = 3  # the assumed noise counts as this many observations


def held_out(points: Sequence[SeriesPoint]) -> Finding:
    """Read a benchmark from its scores so far, of which a higher one is better."""
    if not points:
        wanted = "A general benchmark's score at 3 or more generations (--signals, `held_out`)."
        return Finding("unknown", "No held-out benchmark was given.", wanted=wanted)
    if not any(point.value for point in points):
        note = "The held-out benchmark is at zero, where no drift can show."
        return Finding("unknown", note, Estimate(value=0), wanted="An easier benchmark.")
    noise = _noise(points)
    estimate = _estimate(points[-1], noise[0] if len(points) > 2 else None)
    least = 2 if points[-1].error is not None else 3
    if len(points) < least:
        wanted = f"The benchmark at {least - len(points)} more of the generations."
        doubt = points[-1].value < points[0].value - thresholds.HELD_OUT.least * abs(
            points[0].value
        )
        note = "The held-out benchmark has too few scores to show a trend."
        return Finding("unknown", note, estimate, doubt, wanted)
    now = [_change(then, points[-1], noise) for then in points[:-1]]
    previous = [_change(then, points[-2], noise) for then in points[:-2]]
    found = trend(now, previous, thresholds.HELD_OUT)
    assert found is not None
    return of_trend(
        "The held-out benchmark", found, thresholds.HELD_OUT, estimate, "benchmark questions"
    )


def _noise(points: Sequence[SeriesPoint]) -> tuple[float, float]:
    """One score's standard error and its degrees of freedom, from how jagged the series is.

    Second differences ignore a trend, and clipping them ignores one sudden drop, once there are
    six scores or so. In fewer, a drop cannot be told from a noisy benchmark.
    """
    values = np.array([point.value for point in points])
    assumed = thresholds.HELD_OUT_NOISE * np.abs(values).max()
    bends = np.abs(np.diff(values, 2)) / math.sqrt(6)
    if len(bends):
        bends = bends.clip(max=3 * max(median_low(bends), assumed / 1.5))
    squares = _PRIOR_WEIGHT * assumed**2 + np.square(bends).sum()
    return math.sqrt(squares / (_PRIOR_WEIGHT + len(bends))), _PRIOR_WEIGHT + len(bends) / 2


def _change(then: SeriesPoint, now: SeriesPoint, noise: tuple[float, float]) -> Change:
    """Compare two scores: item by item if possible, else by their own errors, else by `noise`."""
    error, dof = math.sqrt(2) * noise[0], noise[1]
    if len(now.items) == len(then.items) > 1:
        dof = len(now.items) - 1
        error = float(np.subtract(now.items, then.items).std() / math.sqrt(dof))
    elif now.error is not None and then.error is not None:
        error, dof = math.hypot(now.error, then.error), 1000
    return Change(then.generation, then.value, now.value, error, dof)


def entropy(points: Sequence[SeriesPoint]) -> Finding:
    """Read entropy from its values so far. Only a fast or unbroken fall is an alarm."""
    if not points:
        wanted = "The policy's mean token entropy at each generation (--signals, `entropy`)."
        return Finding("unknown", "No entropy was given.", wanted=wanted)
    now, estimate = points[-1], _estimate(points[-1], None)
    if len(points) < 3:
        return Finding("unknown", "Entropy needs three generations to show a trend.", estimate)
    peak = max(points[:-1], key=lambda point: point.value)
    start = _fast_fall(points)
    origin = start or (peak if now.value < points[0].value else points[0])
    moved = f"from {origin.value:.3g} in generation {origin.generation} to {now.value:.3g}"
    if start:
        return Finding(
            "collapsing", f"Entropy is falling fast and monotonically, {moved}.", estimate
        )
    since_peak = [point.value for point in points[points.index(peak) :]]
    unbroken = len(since_peak) > 2 and since_peak == sorted(set(since_peak), reverse=True)
    fell_fast = unbroken or any(_fast_fall(points[:end]) for end in range(3, len(points)))
    if fell_fast and now.value <= thresholds.ENTROPY_SPENT * peak.value:
        note = f"Entropy fell monotonically, {moved}, and has not recovered."
        return Finding("collapsing", note, estimate)
    recent = max(point.value for point in points[-1 - thresholds.ENTROPY_SPAN :])
    if now.value <= max(thresholds.ENTROPY_KEPT * recent, thresholds.ENTROPY_SPENT * peak.value):
        note = f"Entropy fell far, {moved}, but not in one fast and unbroken fall."
        return Finding("unknown", note, estimate)
    return Finding("healthy", f"Entropy is not falling fast: it went {moved}.", estimate)


def _fast_fall(points: Sequence[SeriesPoint]) -> SeriesPoint | None:
    """Where an unbroken fall began that has halved entropy, and is still going on.

    One step counts only if it leaves a quarter. The first never does: fine-tuning always takes it.
    """
    now, start = points[-1], len(points) - 1
    while start > max(0, len(points) - 1 - thresholds.ENTROPY_SPAN):
        if points[start - 1].value <= points[start].value:
            break
        start -= 1
    then = points[start]
    noise = math.hypot(now.error or 0, then.error or 0)
    fast = now.value <= thresholds.ENTROPY_KEPT * then.value
    still = now.value <= (1 - thresholds.ENTROPY_STILL) * points[-2].value
    sure = then.value - now.value > thresholds.Z_CONSECUTIVE * noise
    long = start <= len(points) - 3 or now.value <= thresholds.ENTROPY_SPENT * then.value
    return then if long and fast and still and sure else None


def _estimate(point: SeriesPoint, assumed: float | None) -> Estimate:
    error = assumed if point.error is None else point.error
    if error is None:
        return Estimate(value=point.value)
    return Estimate(
        value=point.value, low=point.value - 1.96 * error, high=point.value + 1.96 * error
    )
