"""Say what plainly happened in a run, whatever the verdict."""

from collections.abc import Iterator, Sequence

from winnow.diagnosis.replies.measures import effective_size, equal_reward_share, rise_z_score
from winnow.diagnosis.verdict.split_history import SplitHistory
from winnow.diagnosis.verdict.thresholds import LEAST_ATTEMPTS, Z_HINT
from winnow.records.diagnosis import Basin, Diagnosis, SampleMeasures, StepValue, when

_NOTABLE = 0.1  # a change in a share of the attempts
_NEVER_WORKS = 0.02  # of a basin's attempts succeed, at most
_NOTABLE_LENGTH = 1.25  # a factor


def highlights(diagnosis: Diagnosis, judged: SplitHistory, live_worlds: bool) -> list[str]:
    """Word the measures of the `judged` split, which the basins and the charts are of too."""
    evaluated = diagnosis.judged_on == "evaluation"
    rows = [(g, m) for g in diagnosis.generations if (m := g.evaluation if evaluated else g)]
    episodes = [e for signals in judged.signals.values() for e in signals.sample.episodes]
    found = [_live_success(diagnosis)] if live_worlds else []
    if (equal := equal_reward_share(episodes)) is not None:
        found.append(f"Over the whole run, {equal:.0%} of the groups have equal rewards.")
    if len(rows) < 2:
        return found
    rates = [
        StepValue(first_step=g.first_step, step=g.generation, **dict(m.success_rate))
        for g, m in rows
        if m.success_rate.value is not None
    ]
    lengths = [
        StepValue(first_step=g.first_step, step=g.generation, value=m.replies.length)
        for g, m in rows
        if m.replies and m.replies.length is not None
    ]
    if start := diagnosis.opening:
        lengths.insert(
            0, StepValue(first_step=start.first_step, step=start.step, value=start.replies.length)
        )
    if not any(cause.kind in ("shortened", "lengthened") for cause in diagnosis.causes):
        found += _length_highlights(lengths, diagnosis.unit)
    # The trainer's own rate covers every rollout, where the episodes may be a few of them.
    if evaluated or all(series.source != "logged_training" for series in diagnosis.ability):
        found += _success_highlights(rates, diagnosis.unit)
    ends = [(g.generation, m) for g, m in (rows[0], rows[-1])]
    sizes = [effective_size(judged.signals[number].sample.episodes) for number, _ in ends]
    return [*found, *_basin_highlights(ends, sizes, diagnosis.basins, bool(rates))]


def _live_success(diagnosis: Diagnosis) -> str:
    rates = {g.generation: g.success_rate.value or 0 for g in diagnosis.generations}
    best, last = max(rates, key=rates.__getitem__), max(rates)
    peak = f", and was {rates[best]:.0%} in {diagnosis.unit} {best}" if best != last else ""
    return (
        f"Success in training ended at {rates[last]:.0%}{peak}. The verdict and the other "
        "figures rest on unseen worlds."
    )


def _length_highlights(lengths: Sequence[StepValue], unit: str) -> Iterator[str]:
    if len(lengths) < 2:
        return
    first, last = lengths[0], lengths[-1]
    short, long = sorted([first.value or 0, last.value or 0])
    if long > _NOTABLE_LENGTH * short:
        yield (
            f"The median reply went from {first.value or 0:,.0f} characters "
            f"{when(unit, first.first_step, first.step)} to {last.value:,.0f} "
            f"{when(unit, last.first_step, last.step)}."
        )


def _success_highlights(rates: Sequence[StepValue], unit: str) -> Iterator[str]:
    def told(rate: StepValue) -> str:
        interval = "" if rate.low is None else f" ({rate.low:.0%} to {rate.high:.0%})"
        return f"{rate.value:.0%}{interval} {when(unit, rate.first_step, rate.step)}"

    if len(rates) < 2 or not any(rate.value for rate in rates):
        return
    yield f"Success went from {told(rates[0])} to {told(rates[-1])}."
    dips = [
        ((peak.value or 0) - (rate.value or 0), peak, rate)
        for index, rate in enumerate(rates[1:], 1)
        for peak in [max(rates[:index], key=lambda earlier: earlier.value or 0)]
        if rate.high is not None and rate.high < (peak.value or 0)
        if rate.value == min(later.value or 0 for later in rates[index:])
    ]
    depth, peak, dip = max(dips, key=lambda found: found[0], default=(0, rates[0], rates[0]))
    if depth >= _NOTABLE and (peak, dip) != (rates[0], rates[-1]):
        yield f"The deepest fall in success was from {told(peak)} to {told(dip)}."


def _basin_highlights(
    ends: Sequence[tuple[int, SampleMeasures]],
    sizes: Sequence[float],
    basins: Sequence[Basin],
    rated: bool,
) -> Iterator[str]:
    """Compare the first generation with the last. `sizes` are their effective sizes."""

    def notable(before: float, after: float) -> bool:
        sure = abs(rise_z_score(before, sizes[0], after, sizes[1])) >= Z_HINT
        return abs(after - before) >= _NOTABLE and sure

    def shares(group: Sequence[Basin]) -> list[float]:
        uses = [use for basin in group for use in basin.uses]
        return [
            sum(use.attempts for use in uses if use.generation == number) / measured.analysed
            for number, measured in ends
        ]

    def gain(basin: Basin) -> float:
        return shares([basin])[1] - shares([basin])[0]

    if min(measured.analysed for _, measured in ends) < LEAST_ATTEMPTS:
        return
    for basin in (extreme(basins, key=gain) for extreme in (max, min) if basins):
        before, after = shares([basin])
        if notable(before, after):
            rate = _success_rate(basin) if rated else None
            works = "" if rate is None else f". Over the run, {rate:.0%} of its attempts succeed"
            name = f"The basin {basin.name}" if basin.name.startswith("“") else f"`{basin.name}`"
            yield f"{name} went from {before:.0%} to {after:.0%} of the attempts{works}."
    working = shares(
        [basin for basin in basins if (rate := _success_rate(basin)) is None or rate > _NEVER_WORKS]
    )
    if rated and notable(*working):
        moved = f"from {1 - working[0]:.0%} to {1 - working[1]:.0%}"
        yield f"Strategies that are rare or hardly ever succeed went {moved} of the attempts."


def _success_rate(basin: Basin) -> float | None:
    """The rate among a basin's attempts with a known outcome."""
    judged = sum(use.attempts - use.unknown_outcomes for use in basin.uses)
    return sum(use.successes for use in basin.uses) / judged if judged else None
