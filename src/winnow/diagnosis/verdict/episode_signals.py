"""The signals that come from the episodes themselves: variance, and pass@k."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from winnow.diagnosis.verdict import significance as jackknife
from winnow.diagnosis.verdict import thresholds as limit
from winnow.diagnosis.verdict.basin_history import BasinHistory, type_totals
from winnow.diagnosis.verdict.comparison import Comparison
from winnow.diagnosis.verdict.finding import Finding, of_trend, undecided
from winnow.diagnosis.verdict.sample import GenerationSample
from winnow.diagnosis.verdict.significance import Change, trend
from winnow.util.stats import Estimate

FIXED_PROMPTS = "8 or more attempts at each of 50 or more fixed prompts, each generation (--eval)."
BASELINE = "This generation is the baseline, so there is no change to read yet."
_NEAR_ZERO = 0.1  # of the earlier variance
_LATE_SPANS = (2, 3, 4)  # generations


class Narrowing(NamedTuple):
    finding: Finding
    fell: bool = False
    late: bool = False  # still falling after success has levelled off


def variance(
    cohort: GenerationSample, now: Sequence[Comparison], last: Sequence[Comparison], failures: bool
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
    cohort: GenerationSample, now: Sequence[Comparison], last: Sequence[Comparison], k: int | None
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


# MERGED: The signal of clusters against task types. Only a fall counts: a low count alone does not.

_EXPECTED = 5  # successes at its best rate, for a task type to count as still on offer
_LISTED = 3


class Clusters(NamedTuple):
    finding: Finding
    task_types: int | None = None
    shrank: bool = False


def clusters(
    cohort: GenerationSample,
    repertoire: BasinHistory,
    declared: int | None,
    failures: bool,
    policy_moved: bool,
) -> Clusters:
    """`policy_moved` is False where a change of prompts could have emptied a basin."""
    estimate, count = repertoire.count(cohort), len(repertoire.counted[cohort.number])
    most = max(map(len, repertoire.counted.values()))
    lost = listed(repertoire.basins.names[basin] for basin in repertoire.lost)
    shrank = bool(repertoire.lost) and count < most and policy_moved
    needed = declared or _on_offer(cohort, repertoire)

    def result(finding: Finding) -> Clusters:
        return Clusters(finding, needed, shrank)

    def unknown(note: str, wanted: str | None = None, doubt: bool = False) -> Clusters:
        return result(Finding("unknown", note, estimate, doubt, wanted))

    if needed is None:
        wanted = "Each episode's `task_type`, or their number (--task-types)."
        return unknown("No task types are known to hold the clusters against.", wanted)
    if len(repertoire.counted) == 1:
        return unknown(BASELINE)
    against = f"{count} for {needed} task type{'s' * (needed != 1)}"
    if shrank and count < needed:
        note = f"Clusters dropped from {most} to {against}. Lost beyond chance: {lost}."
        return result(Finding("collapsing", note, estimate))
    if repertoire.lost and policy_moved and repertoire.failing.sure:
        types = listed(repertoire.failing.sure)
        note = f"No cluster is left for the task type {types}. Lost beyond chance: {lost}."
        return result(Finding("collapsing", note, estimate))
    more = "More successes of each task type, 300 or more in all, or a further generation."
    if count < min(needed, most):
        why = "no loss is beyond chance yet" if policy_moved else "other prompts could explain it"
        note = f"Clusters went from {most} to {against}, but {why}."
        return unknown(note, more if policy_moved else FIXED_PROMPTS, doubt=True)
    if repertoire.failing.suspects:
        note = f"There are clusters enough, but success on {listed(repertoire.failing.suspects)} "
        return unknown(f"{note}may have fallen.", more, doubt=True)
    leaders, most_leaders = repertoire.leaders[cohort.number], max(repertoire.leaders.values())
    firm = len(repertoire.counted[cohort.number] - repertoire.falling.suspects)
    if repertoire.lost and leaders < min(needed, most_leaders):
        note = f"Clusters are {against}, but the types' main strategies went from {most_leaders} "
        return unknown(f"{note}to {leaders}.", more, doubt=True)
    if firm < needed <= count:
        return unknown(f"Clusters are {against}, but some may be emptying.", more, doubt=True)
    if not (failures or declared) and (gone := repertoire.solved.keys() - type_totals(cohort)):
        note = f"No success of {listed(gone)} is logged any more: it fails, or is not posed."
        wanted = "The failed attempts too, or --task-types if every type is still posed."
        return unknown(note, wanted, doubt=True)
    if needed < 2:
        return unknown("At most one task type has been solved, so clusters can show no collapse.")
    if count < needed:
        return unknown(f"Clusters are {against}, and have never been more, so none was lost.")
    return result(Finding("healthy", f"Clusters hold, at {against}.", estimate))


def _on_offer(cohort: GenerationSample, repertoire: BasinHistory) -> int | None:
    """The task types that were once solved, and are still posed often enough to show it."""
    totals = type_totals(cohort)
    if not totals:
        return None
    posed = {name: attempts for name, (attempts, _) in totals.items()}
    return sum(
        bool(posed.get(name, 0) * rate >= _EXPECTED) for name, rate in repertoire.solved.items()
    )


def listed(names: Iterable[str]) -> str:
    quoted = [f"`{name}`" for name in sorted(names)]
    rest = len(quoted) - _LISTED
    return ", ".join(quoted[:_LISTED]) + (f" and {rest} more" if rest > 0 else "")
