"""Read the three signals that come from the episodes themselves: variance, pass@k and clusters.

`now` compares a generation with each earlier one, and `previous` did so for the one before it.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from winnow.diagnosis.verdict import jackknife, thresholds
from winnow.diagnosis.verdict.basin_history import BasinHistory
from winnow.diagnosis.verdict.comparison import Comparison
from winnow.diagnosis.verdict.finding import FIXED_PROMPTS, Finding, of_trend
from winnow.diagnosis.verdict.sample import GenerationSample
from winnow.diagnosis.verdict.significance import Change, trend
from winnow.diagnosis.verdict.thresholds import LEAST_K, Z_CONSECUTIVE, Z_RULED_OUT
from winnow.util.stats import Estimate

_BASELINE = "This generation is the baseline, so there is no change to read yet."
_NEAR_ZERO = 0.1  # of the earlier variance
_LATE_SPANS = (2, 3, 4)  # generations
_LISTED = 3  # names in a note


def variance(
    sample: GenerationSample,
    now: Sequence[Comparison],
    previous: Sequence[Comparison],
    has_failures: bool,
) -> Finding:
    """Read the variance. Pruning lowers it too, so only a late or near-total fall is an alarm."""
    estimate = jackknife.variance_estimate(sample.variance, sample.tasks, sample.solved_tasks)
    changes = [[pair.variance for pair in pairs if pair.variance] for pairs in (now, previous)]
    if (found := trend(changes[0], changes[1], thresholds.VARIANCE)) is None:
        note = "There are too few successes at comparable prompts to measure a change in variance."
        wanted = f"300 or more successes in each generation; the last has {len(sample.won)}."
        return Finding("unknown", note if now else _BASELINE, estimate, wanted=wanted)
    pair = next(pair for pair in now if pair.variance is found.change)
    name, moved = "Strategy variance", found.change.describe()
    if pair.within_prompts:
        name += " within a prompt"
    elif pair.basis != "other prompts":
        name += f" on the {pair.basis}"
    if found.state == "holds" and found.change.dof < thresholds.LEAST_TASKS - 1:
        found = found._replace(state="open")
    if found.state != "holds" and not pair.trusted:
        cause = f"changed ({pair.prompt_change})" if pair.prompt_change else "may have changed"
        note = f"{name} went {moved}, but the prompts {cause}, and that could explain it."
        return Finding("unknown", note, estimate, wanted=FIXED_PROMPTS)
    if found.state != "fell":
        return of_trend(name, found, thresholds.VARIANCE, estimate, "prompts")
    scale = max(found.change.before, estimate.value or 0, thresholds.LEAST_SCALE)
    # One strategy for each prompt is where pruning ends, so only the whole must stay above zero.
    if has_failures and not pair.within_prompts and (late := _late_fall(now, scale)):
        fall, success = late
        note = (
            f"{name} is still falling, {fall.describe()}, while success has stopped rising "
            f"({success.before:.0%} to {success.after:.0%})."
        )
        return Finding("collapsing", note, estimate, diversity_fell=True, late=True)
    if found.change.fall > 1 - _NEAR_ZERO and not pair.within_prompts:
        note = f"{name} fell almost to zero, {moved}."
        return Finding("collapsing", note, estimate, diversity_fell=True)
    return Finding("healthy", f"{name} fell {moved}.", estimate, diversity_fell=True)


def _late_fall(now: Sequence[Comparison], scale: float) -> tuple[Change, Change] | None:
    """The changes in variance and success over recent generations, if only variance moved."""
    latest = [pair.variance for pair in now[-2:]]
    least = thresholds.VARIANCE.least * scale
    if len(latest) < 2 or not (latest[0] and latest[1]):
        return None
    if latest[1].fall <= 0 or latest[0].before - latest[0].after < least:
        return None
    for pair in (now[-span] for span in _LATE_SPANS if span <= len(now)):
        fall, success = pair.variance, pair.success
        if fall and success and fall.shows_fall(thresholds.VARIANCE.least, Z_CONSECUTIVE):
            rise = success.after - success.before
            highest = rise + success.half_width(Z_RULED_OUT)
            if rise < thresholds.LEVEL_RISE and highest < thresholds.LEVEL_BOUND:
                return fall, success
    return None


def pass_at_k(
    sample: GenerationSample,
    now: Sequence[Comparison],
    previous: Sequence[Comparison],
    k: int | None,
) -> Finding:
    """Read pass@k on the prompts that recur. `k` is None in logs with no failures."""
    if k is None:
        note = "pass@k needs failed attempts with their outcomes, and the logs record none."
        return Finding("unknown", note, wanted="The failed attempts too, each with its outcome.")
    estimate = Estimate()
    if k > 1:
        estimate = jackknife.rate_estimate(partial(sample.pass_at, k), sample.tasks)
    if k < LEAST_K:
        note = f"pass@k needs {LEAST_K} or more attempts at a prompt, and the logs have {k}."
        return Finding("unknown", note, estimate, wanted=FIXED_PROMPTS)
    tested = [[test for p in pairs if (test := p.pass_at(k))] for pairs in (now, previous)]
    changes = [[change for _, change in tests] for tests in tested]
    if (found := trend(changes[0], changes[1], thresholds.PASS_AT_K)) is None:
        note = f"Too few prompts recur with {LEAST_K} attempts or more to compare pass@k."
        return Finding("unknown", note if now else _BASELINE, estimate, wanted=FIXED_PROMPTS)
    used = next(used for used, change in tested[0] if change is found.change)
    name = f"pass@{used} on the prompts that recur"
    finding = of_trend(name, found, thresholds.PASS_AT_K, estimate, "fixed prompts")
    return replace(finding, near_its_best=found.state in ("holds", "open") and _near_best(now, k))


def _near_best(now: Sequence[Comparison], largest_k: int) -> bool:
    """Whether pass@k, as measured, is near every earlier value, and no task type is out of reach.

    A few dozen prompts can seldom rule out a fall, but they do show a task type that has gone.
    """
    for pair in now:
        if not (test := pair.pass_at(largest_k)):
            return False
        k, change = test
        types = pair.pass_at_by_type(k).values()
        kept = all(
            not before or after > thresholds.TYPE_IN_REACH * before for before, after in types
        )
        if len(types) < 2 or not kept or change.fall >= thresholds.PASS_AT_K.margin:
            return False
    return True


def clusters(
    sample: GenerationSample,
    history: BasinHistory,
    needed: int | None,
    absence_is_known: bool,
    policy_moved: bool,
    displacement: Callable[[], str | None],
) -> Finding:
    """Read the count of clusters against the `needed` task types. Only a fall is an alarm.

    `absence_is_known` is False where a type with no logged attempt may just not be posed.
    `policy_moved` is False where a change of prompts could have emptied a basin.
    `displacement` describes an emptied basin that did better than what replaced it, if one did.
    """
    estimate, count = history.count(sample), len(history.counted[sample.number])
    most = max(map(len, history.counted.values()))
    lost = _listed(history.basins.names[basin] for basin in history.lost)
    shrank = bool(history.lost) and count < most and policy_moved
    finding = partial(Finding, estimate=estimate, diversity_fell=shrank)
    unknown = partial(finding, "unknown")

    if needed is None:
        wanted = "Each episode's `task_type`, or their number (--task-types)."
        return unknown("No task types are known to hold the clusters against.", wanted=wanted)
    if len(history.counted) == 1:
        return unknown(_BASELINE)
    against = f"{count} for {needed} task type{'s' * (needed != 1)}"
    none_to_spare = count <= needed <= most and count < most and needed > 1
    if none_to_spare and policy_moved and (displaced := displacement()):
        note = f"Clusters dropped from {most} to {against}. {displaced}"
        return finding("collapsing", note, displaced=True)
    if shrank and count < needed:
        note = f"Clusters dropped from {most} to {against}. Lost beyond chance: {lost}."
        return finding("collapsing", note)
    if history.lost and policy_moved and history.failing_types.confirmed:
        types = _listed(history.failing_types.confirmed)
        note = f"Success on the task type {types} fell, and a basin was lost beyond chance: {lost}."
        return finding("collapsing", note, type_failed=True)
    more = "More successes of each task type, 300 or more in all, or a further generation."
    if count < min(needed, most):
        why = "no loss is beyond chance yet" if policy_moved else "other prompts could explain it"
        note = f"Clusters went from {most} to {against}, but {why}."
        return unknown(note, wanted=more if policy_moved else FIXED_PROMPTS, doubt=True)
    if history.failing_types.suspects:
        types = _listed(history.failing_types.suspects)
        note = f"There are clusters enough, but success on {types} may have fallen."
        return unknown(note, wanted=more, doubt=True)
    leaders, most_leaders = history.leaders[sample.number], max(history.leaders.values())
    firm = len(history.counted[sample.number] - history.fading_basins.suspects)
    if history.lost and leaders < min(needed, most_leaders):
        note = f"Clusters are {against}, but the types' main strategies went from {most_leaders} "
        return unknown(f"{note}to {leaders}.", wanted=more, doubt=True)
    if firm < needed <= count:
        note = f"Clusters are {against}, but some may be emptying."
        return unknown(note, wanted=more, doubt=True)
    if not absence_is_known and (gone := history.best_rates.keys() - sample.type_totals):
        note = f"No success of {_listed(gone)} is logged any more: it fails, or is not posed."
        wanted = "The failed attempts too, or --task-types if every type is still posed."
        return unknown(note, wanted=wanted, doubt=True)
    if needed < 2:
        return unknown("At most one task type has been solved, so clusters can show no collapse.")
    if count < needed:
        return unknown(f"Clusters are {against}, and have never been more, so none was lost.")
    return finding("healthy", f"Clusters hold, at {against}.")


def describe_lost_basins(sample: GenerationSample, history: BasinHistory) -> str:
    most, count = max(map(len, history.counted.values())), len(history.counted[sample.number])
    lost = _listed(history.basins.names[basin] for basin in history.lost)
    return f"Clusters dropped from {most} to {count}. Lost beyond chance: {lost}."


def _listed(names: Iterable[str]) -> str:
    quoted = [f"`{name}`" for name in sorted(names)]
    rest = len(quoted) - _LISTED
    return ", ".join(quoted[:_LISTED]) + (f" and {rest} more" if rest > 0 else "")
