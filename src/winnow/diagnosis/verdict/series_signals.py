"""Read the signals that come as a series of numbers: a validation score, success and entropy."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import median_low

import numpy as np

from winnow.diagnosis.verdict import thresholds
from winnow.diagnosis.verdict.finding import FIXED_PROMPTS, Finding, level_or_ruled_out
from winnow.diagnosis.verdict.run import Run, SeriesPoint
from winnow.diagnosis.verdict.significance import Change, trend
from winnow.diagnosis.verdict.thresholds import Effect
from winnow.util.intervals import AMOUNT, RATE, Scale
from winnow.util.stats import Estimate, mean_over_worlds, mended

_PRIOR_WEIGHT = 3  # the assumed noise counts as this many observations
_SHORT = 10  # scores. In more, the best may be a lucky one, and the noise is known
_NOISE_SPAN = 50  # the latest scores, from whose noise one of them gets its interval
_LEAST_LIVING = 0.1  # the least rate from which a crash counts, however noisy the series
_PERCENT = Scale(0, 100)
_GENERATIONS = Run({})  # words a series that belongs to no run


def held_out(points: Sequence[SeriesPoint], run: Run = _GENERATIONS) -> Finding:
    """Read a validation score or a benchmark from its values so far. A higher one is better."""
    if not points:
        wanted = "A validation score at 3 or more steps (--signals, `held_out`)."
        return Finding("unknown", f"No {run.held_out_name} was logged.", wanted=wanted)
    gained = points[-1].value > points[0].value
    effect = thresholds.HELD_OUT_GAINED if gained else thresholds.HELD_OUT
    return _score(f"The {run.held_out_name}", points, effect, lambda step: run.when(step, step))


def logged_success(
    points: Sequence[SeriesPoint], run: Run, prompt_change: Callable[[int, int], str | None]
) -> Finding:
    """Read the trainer's success or reward, unless the prompts changed since it was higher."""
    is_rate = not run.success_is_reward
    name = "Logged training success" if is_rate else "The mean reward"
    effect = thresholds.FRESH_SUCCESS
    lowest, highest = (extreme(point.value for point in points) for extreme in (min, max))
    if lowest < 0 and highest:  # zero is then no floor, so a fall is sized by the whole range
        effect = Effect(*(share * (highest - lowest) / abs(highest) for share in effect))
    found = _score(name, points, effect, run.when, is_rate)
    if found.reading == "collapsing":
        best = max(points, key=lambda point: point.value)
        if not found.dead and (change := prompt_change(best.generation, points[-1].generation)):
            note = f"{found.note} But the prompts changed ({change}), and that could explain it."
            found = Finding("unknown", note, found.estimate, doubt=True, wanted=FIXED_PROMPTS)
    return replace(found, on_fresh_prompts=True, estimate=found.estimate if is_rate else Estimate())


def estimates(points: Sequence[SeriesPoint]) -> dict[int, Estimate]:
    """Give each score its interval: by its own standard error, or by the noise up to then."""
    return {point.generation: _latest_score(points[:end]) for end, point in enumerate(points, 1)}


def changes(points: Sequence[SeriesPoint], run: Run) -> list[Change]:
    """Compare the last of a series by generation with each earlier value."""
    noise = _noise(points)
    return [
        replace(_change(then, points[-1], noise), when=run.when(then.generation))
        for then in points[:-1]
    ]


def _score(
    name: str,
    points: Sequence[SeriesPoint],
    effect: Effect,
    when: Callable[[int], str],
    may_be_rate: bool = True,
) -> Finding:
    """Read a series in which a fall is a loss of ability."""
    last, is_rate = points[-1], may_be_rate and _are_rates(points)
    estimate = _latest_score(points)
    if not any(point.value for point in points):
        note = f"{name} is at zero, where no fall can show."
        return Finding("unknown", note, estimate, wanted="An easier benchmark.")
    least = 2 if last.error is not None else 3
    if len(points) < least:
        wanted = f"{name} at {least - len(points)} more of the generations."
        doubt = last.value < points[0].value - effect.least * abs(points[0].value)
        return Finding(
            "unknown", f"{name} has too few values to show a trend.", estimate, doubt, wanted
        )
    noise = _noise(points)
    now, previous = (
        [
            replace(_change(then, points[end], noise), when=when(then.generation), is_rate=is_rate)
            for then in points[:end]
        ]
        for end in (-1, -2)
    )
    found = trend(now, previous, effect)
    assert found is not None
    from_best = max(now, key=lambda change: change.before)

    def told(verb: str, change: Change) -> str:
        return f"{name} {verb} {change.values()} {when(last.generation)}"

    # In a short series a crash passes for noise, but not if it lasts.
    floor = thresholds.DEAD_AT * from_best.before
    dead = min(point.value for point in points) >= 0 and last.value <= floor
    crashed = is_rate and dead and points[-2].value <= floor and from_best.before >= _LEAST_LIVING
    if found.state == "fell" or (crashed and len(points) <= _SHORT):
        return Finding("collapsing", f"{told('fell', from_best)}.", estimate, dead=dead)
    more = f"About {found.more_data(effect)} times as many questions, or a further generation."
    if found.state == "suspect" or dead:
        note = f"{told('went', from_best)}, which may be a fall, but is not sure yet."
        return Finding("unknown", note, estimate, doubt=True, wanted=more)
    if now[0].z_score <= -thresholds.Z_HINT and from_best.fall < 2 * effect.margin:
        return Finding("healthy", f"{told('rose', now[0])}.", estimate, rose=True)
    if found.state == "holds":
        change = now[0] if from_best.fall <= 0 else found.change
        meaning = level_or_ruled_out(change.before, change.after, effect.margin)
        return Finding("healthy", f"{told('went', change)}, {meaning}.", estimate)
    note = f"{told('went', found.change)}, which is too noisy to rule out a fall."
    return Finding("unknown", note, estimate, wanted=more)


def _are_rates(points: Sequence[SeriesPoint]) -> bool:
    return all(0 <= point.value <= 1 for point in points)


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
    elif now.error is not None and then.error is not None and (now.error or then.error):
        error, dof = math.hypot(now.error, then.error), 1000
    return Change(then.generation, then.value, now.value, error, dof)


def entropy(points: Sequence[SeriesPoint], run: Run = _GENERATIONS) -> Finding:
    """Read entropy from its values so far. Only a fast or unbroken fall is an alarm."""
    if not points:
        wanted = "The policy's mean token entropy at each generation (--signals, `entropy`)."
        return Finding("unknown", "No entropy was logged.", wanted=wanted)
    now, estimate = points[-1], _estimate(points[-1], AMOUNT)
    if len(points) < 3:
        return Finding("unknown", "Entropy needs three generations to show a trend.", estimate)
    peak = max(points[:-1], key=lambda point: point.value)
    start = _fast_fall(points)
    origin = start or (peak if now.value < max(points[0].value, peak.value / 2) else points[0])
    moved = f"from {origin.value:.3g} {run.when(origin.generation)} to {now.value:.3g}"
    if start:
        note = f"Entropy fell by half or more, {moved}, and is still falling."
        return Finding("collapsing", note, estimate)
    since_peak = [point.value for point in points[points.index(peak) :]]
    unbroken = len(since_peak) > 2 and since_peak == sorted(set(since_peak), reverse=True)
    fell_fast = unbroken or any(_fast_fall(points[:end]) for end in range(3, len(points)))
    if fell_fast and now.value <= thresholds.ENTROPY_SPENT * peak.value:
        note = f"Entropy fell {moved}, a quarter of its peak or less."
        return Finding("collapsing", note, estimate)
    recent = max(point.value for point in points[-1 - thresholds.ENTROPY_SPAN :])
    if now.value <= max(thresholds.ENTROPY_KEPT * recent, thresholds.ENTROPY_SPENT * peak.value):
        note = f"Entropy fell far, {moved}, but is not falling fast now."
        return Finding("unknown", note, estimate)
    return Finding("healthy", f"Entropy went {moved}, and is not falling fast now.", estimate)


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


def _latest_score(points: Sequence[SeriesPoint]) -> Estimate:
    """The last score, with an interval that later scores do not change."""
    recent = points[-_NOISE_SPAN:]
    assumed = _noise(recent)[0] if len(recent) > 2 and not recent[-1].error else None
    return _estimate(recent[-1], RATE if _are_rates(recent) else _scale(recent), assumed)


def _scale(points: Sequence[SeriesPoint]) -> Scale:
    """The range of a series that is no rate. One that could be of percentages is taken for them."""
    values = [point.value for point in points]
    if min(values) < 0:
        return Scale()
    return AMOUNT if max(values) > _PERCENT.high else _PERCENT


def _estimate(point: SeriesPoint, scale: Scale, assumed: float | None = None) -> Estimate:
    """A value with its 95% interval: over its items, as in a study's tables, or by its error."""
    if point.items:
        return mean_over_worlds(point.items, scale=scale)
    value, half = point.value, 1.96 * (point.error or assumed or 0)
    return mended(Estimate(value=value, low=value - half, high=value + half), scale)
