"""List a run's evidence of ability by step, and choose the checkpoint to keep from the best."""

import math
from collections.abc import Sequence
from statistics import median_low

from winnow.diagnosis.verdict import series_signals
from winnow.diagnosis.verdict.decision import Decision
from winnow.diagnosis.verdict.run import Run
from winnow.diagnosis.verdict.split_history import SplitHistory
from winnow.diagnosis.verdict.thresholds import LEAST_K
from winnow.records.diagnosis import AbilitySeries, AbilitySource, Checkpoint, StepValue
from winnow.util.stats import Estimate

_CURRENT = 3  # a series is out of date if it ends before the last so many generations
_ROUNDING = 0.001  # of a logged rate
_SAME_SCORE = 0.02  # of the best score, where there is no interval to compare by


def ability_series(
    run: Run, training: SplitHistory, evaluation: SplitHistory, passes: SplitHistory, last: Decision
) -> list[AbilitySeries]:
    """List the series with the best evidence first: one that fell, and then by kind of source."""

    def series(source: AbilitySource, name: str, values: dict[int, Estimate]) -> AbilitySeries:
        points = [
            StepValue(
                first_step=step if source == "validation" else run.first_step(step),
                step=step,
                **dict(estimate),
            )
            for step, estimate in values.items()
            if estimate.value is not None
        ]
        is_rate = all(0 <= (point.value or 0) <= 1 for point in points)
        is_rate &= not (source == "logged_training" and run.success_is_reward)
        return AbilitySeries(source=source, name=name, is_rate=is_rate, points=points)

    def success_of(split: SplitHistory) -> dict[int, Estimate]:
        return {number: signals.success.estimate for number, signals in split.signals.items()}

    def fell(split: SplitHistory) -> bool:
        latest = split.latest(max(run.generations))
        return latest is not None and latest.success.reading == "collapsing"

    unseen = "on unseen worlds" if run.live_worlds else "on the evaluation prompts"
    pass_at_k = {n: s.pass_at_k.estimate for n, s in passes.signals.items()}
    found = [
        series("validation", run.held_out_name, series_signals.estimates(run.held_out)),
        series("evaluation", f"success {unseen}", success_of(evaluation)),
        series(
            "logged_training",
            "mean reward" if run.success_is_reward else "logged training success",
            _logged_estimates(run, success_of(training)),
        ),
        series("training", "success rate", {} if run.live_worlds else success_of(training)),
        series("pass_at_k", f"pass@{passes.k}", pass_at_k if (passes.k or 0) >= LEAST_K else {}),
    ]
    success_fell = last.success.reading == "collapsing"
    fallen = {
        "validation": last.findings["held_out"].reading == "collapsing",
        "evaluation": success_fell and fell(evaluation),
        "logged_training": success_fell and last.success.on_fresh_prompts,
        "training": success_fell and fell(training),
        "pass_at_k": last.findings["pass_at_k"].reading == "collapsing",
    }
    recent = sorted(run.generations)[-_CURRENT:][0]

    def rank(one: AbilitySeries) -> tuple[bool, ...]:
        # A study's benchmark is of general questions, and says less than its own unseen worlds.
        off_task = run.live_worlds and one.source == "validation"
        too_little = len(one.points) < 2 or one.points[-1].step < recent
        return not fallen[one.source], too_little, off_task

    return sorted((one for one in found if one.points), key=rank)


def _logged_estimates(run: Run, counted: dict[int, Estimate]) -> dict[int, Estimate]:
    """Where the trainer's rate is that of the episodes throughout, take their exact intervals."""
    logged = series_signals.estimates(run.logged_success)
    rates = {number: rate.value for number, rate in counted.items() if rate.value is not None}
    same = all(
        abs(rates.get(point.generation, math.inf) - point.value) <= _ROUNDING
        for point in run.logged_success
    )
    return {number: counted[number] for number in logged} if same else logged


def choose_checkpoint(
    run: Run, ability: Sequence[AbilitySeries], sound: bool, before: int | None
) -> Checkpoint | None:
    """Choose the best point of the best series. If `sound`, the latest wins if it is as good.

    `before` rules out that generation and all later ones.
    """
    if not ability or len(ability[0].points) < 2:
        return None
    series, latest = ability[0], ability[0].points[-1]
    allowed = [p for p in series.points if before is None or p.step < before] or series.points
    best = max(allowed, key=lambda point: (point.value, point.step))
    if not any(point.value for point in series.points):
        return None

    def told(point: StepValue) -> str:
        return format(point.value, ".0%" if series.is_rate else ".3g")

    if best is latest:
        reason = f"It is the latest, and has the best {series.name}, {told(best)}."
    elif sound and _as_good(latest, best):
        reason = (
            f"It is the latest, and its {series.name}, {told(latest)}, is within noise of the "
            f"best, {told(best)} {run.when(best.step, best.first_step)}."
        )
        best = latest
    else:
        is_best_of_all = best.value == max(point.value or 0 for point in series.points)
        scope = "" if is_best_of_all else " before the collapse"
        pooled = f"lies {run.when(best.step, best.first_step)}, which have"
        reason = (
            f"It {pooled if best.first_step < best.step else 'has'} the best {series.name}{scope}, "
            f"{told(best)}, against {told(latest)} at the end."
        )
    step = best.step
    if best is not latest and best.first_step < best.step:  # its last step may be past the peak
        attempts = (run.evaluations if series.source == "evaluation" else run.generations)[step]
        step = median_low({step if attempt.step is None else attempt.step for attempt in attempts})
    return Checkpoint(step=step, score=best, is_latest=best is latest, reason=reason)


def _as_good(latest: StepValue, best: StepValue) -> bool:
    if latest.high is not None and best.low is not None:
        return latest.high >= best.low
    return (best.value or 0) - (latest.value or 0) <= _SAME_SCORE * abs(best.value or 0)
