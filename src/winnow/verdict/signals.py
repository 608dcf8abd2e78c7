"""The signals that come from the episodes themselves: variance, and pass@k."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from winnow.evaluation.estimators import Estimate
from winnow.verdict import jackknife
from winnow.verdict import thresholds as limit
from winnow.verdict.cohort import Cohort
from winnow.verdict.comparison import Comparison
from winnow.verdict.finding import Finding, of_trend, undecided
from winnow.verdict.trend import Change, trend

FIXED_PROMPTS = "8 or more attempts at each of 50 or more fixed prompts, each generation (--eval)."
BASELINE = "This generation is the baseline, so there is no change to read yet."
_NEAR_ZERO = 0.1  # of the earlier variance
_LATE_SPANS = (2, 3, 4)  # generations


class Narrowing(NamedTuple):
    finding: Finding
    fell: bool = False
    late: bool = False  # still falling after success has levelled off


def variance(
    cohort: Cohort, now: Sequence[Comparison], last: Sequence[Comparison], failures: bool
) -> Narrowing:
    """`now` sets the cohort against each earlier one, and `last` did so for the one before."""
    estimate = jackknife.estimate(cohort.variance, cohort.tasks)
    changes = [{p.before.number: p.variance for p in pairs if p.variance} for pairs in (now, last)]
    if (found := trend(changes[0], changes[1], limit.VARIANCE)) is None:
        note = "There are too few successes at comparable prompts to measure a change in variance."
        wanted = f"300 or more successes in each generation; the last has {len(cohort.won)}."
        return Narrowing(Finding("unknown", note if now else BASELINE, estimate, wanted=wanted))
    pair = next(pair for pair in now if pair.before.number == found.change.since)
    name = (
        f"Strategy variance {'within a prompt' if pair.within_prompts else f'on the {pair.basis}'}"
    )
    name = name.replace(" on the other prompts", "")
    moved = found.change.describe()
    if found.state == "holds" and found.change.freedom < limit.LEAST_TASKS - 1:
        found = found._replace(state="open")
    if found.state == "holds":
        note = f"{name} holds: it went {moved}, which rules out a fall of "
        return Narrowing(Finding("healthy", f"{note}{limit.VARIANCE.margin:.0%}.", estimate))
    if not pair.trusted:
        cause = f"changed ({pair.drift})" if pair.drift else "may have changed"
        note = f"{name} went {moved}, but the prompts {cause}, and that could explain it."
        return Narrowing(Finding("unknown", note, estimate, wanted=FIXED_PROMPTS))
    if found.state != "fell":
        return Narrowing(undecided(name, found, limit.VARIANCE, estimate, "prompts"))
    scale = max(found.change.before, estimate.value or 0, limit.LEAST_SCALE)
    if failures and (late := _late_fall(now, scale)):
        success = next(pair.success for pair in now if pair.variance is late)
        assert success is not None
        note = (
            f"{name} is still falling, {late.describe()}, while success has stopped rising "
            f"({success.before:.0%} to {success.after:.0%})."
        )
        return Narrowing(Finding("collapsing", note, estimate), fell=True, late=True)
    # One strategy for each prompt is where pruning ends, so only the whole must stay above zero.
    if found.change.fall > 1 - _NEAR_ZERO and not pair.within_prompts:
        note = f"{name} fell almost to zero, {moved}."
        return Narrowing(Finding("collapsing", note, estimate), fell=True)
    return Narrowing(Finding("healthy", f"{name} fell {moved}.", estimate), fell=True)


def _late_fall(now: Sequence[Comparison], scale: float) -> Change | None:
    """A fall over the last few generations, in which success gained nothing."""
    latest = [pair.variance for pair in now[-2:]]
    least = limit.VARIANCE.least * scale
    if len(latest) < 2 or not (latest[0] and latest[1]):
        return None
    if latest[1].fall <= 0 or latest[0].before - latest[0].after < least:
        return None
    for pair in (now[-span] for span in _LATE_SPANS if span <= len(now)):
        spread, success = pair.variance, pair.success
        if spread and success and spread.shows(limit.VARIANCE.least, limit.TWICE):
            rise = success.after - success.before
            if (
                rise < limit.LEVEL_RISE
                and rise + success.reach(limit.RULED_OUT) < limit.LEVEL_BOUND
            ):
                return spread
    return None


def pass_at_k(
    cohort: Cohort, now: Sequence[Comparison], last: Sequence[Comparison], k: int | None
) -> Finding:
    """`k` is None in logs with no failures."""
    if k is None:
        note = "The logs record no failure, so success and pass@k are unknown."
        return Finding("unknown", note, wanted="The failed attempts too, each with its outcome.")
    estimate = Estimate()
    if k > 1:
        estimate = jackknife.rate(lambda weights: cohort.pass_at(k, weights), cohort.tasks)
    if k < limit.LEAST_K:
        note = f"pass@k needs {limit.LEAST_K} or more attempts at a prompt, and there are {k}."
        return Finding("unknown", note, estimate, wanted=FIXED_PROMPTS)
    tested = [[test for p in pairs if (test := p.pass_at(k))] for pairs in (now, last)]
    changes = [{change.since: change for _, change in tests} for tests in tested]
    if (found := trend(changes[0], changes[1], limit.PASS_AT_K)) is None:
        note = f"Too few prompts recur with {limit.LEAST_K} attempts or more to compare pass@k."
        return Finding("unknown", note if now else BASELINE, estimate, wanted=FIXED_PROMPTS)
    used = next(used for used, change in tested[0] if change is found.change)
    name = f"pass@{used} on the prompts that recur"
    return of_trend(name, found, limit.PASS_AT_K, estimate, "fixed prompts")


def with_success(unknown: Finding, now: Sequence[Comparison]) -> Finding:
    """Where pass@k cannot be compared, a clear fall in success is reason enough for doubt."""
    changes = (pair.success for pair in now if pair.success)
    fallen = [c for c in changes if c.fall >= limit.PASS_AT_K.margin and c.sureness >= limit.ONCE]
    if not fallen:
        return unknown
    moved = max(fallen, key=lambda change: change.fall).describe()
    note = f"{unknown.note} Success fell {moved}: the policy got worse, or the prompts harder."
    return replace(unknown, note=note, doubt=True)
