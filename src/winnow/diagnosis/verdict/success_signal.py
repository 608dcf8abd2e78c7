"""Read the rate of success, which is the plainest evidence of what a model can do.

`pairs` compares the windows that end at a generation with earlier ones, as `windows` makes them.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from winnow.diagnosis.verdict import jackknife, thresholds
from winnow.diagnosis.verdict.comparison import Comparison
from winnow.diagnosis.verdict.finding import FIXED_PROMPTS, Finding, level_or_ruled_out
from winnow.diagnosis.verdict.sample import GenerationSample

_PROMPTS = {
    "same prompts": "on the same prompts",
    "same mix of task types": "on the same mix of task types",
    "other prompts": "on fresh prompts",
}


class _Move(NamedTuple):
    """How the rate of success moved in one comparison, overall or on one task type."""

    pair: Comparison
    task_type: str | None
    before: float
    after: float
    error: float
    z_score: float  # of the fall

    @property
    def fall(self) -> float:
        return 1 - self.after / self.before if self.before else 0.0

    @property
    def is_large(self) -> bool:
        if self.task_type:
            return self.fall >= thresholds.TYPE_FALL
        same = self.pair.basis == "same prompts"
        return self.fall >= (thresholds.SUCCESS if same else thresholds.FRESH_SUCCESS).least

    @property
    def is_sure(self) -> bool:
        bar = thresholds.Z_TYPE if self.task_type else thresholds.Z_SUCCESS
        return self.is_large and self.z_score >= bar

    def describe(self, verb: str) -> str:
        where = (
            f"on the task type `{self.task_type}`" if self.task_type else _PROMPTS[self.pair.basis]
        )
        return (
            f"Success {where} {verb} from {self.before:.0%} {self.pair.before.when} "
            f"to {self.after:.0%} {self.pair.after.when}"
        )


def success(sample: GenerationSample, pairs: Sequence[Comparison], has_failures: bool) -> Finding:
    if not (has_failures and sample.judged):
        what = "no failure" if sample.judged else "no outcome"
        note = f"The logs record {what}, so the rate of success is unknown."
        return Finding("unknown", note, wanted="Every attempt, each with its outcome.")
    estimate = jackknife.rate_estimate(sample.success_rate, sample.tasks)
    moves = [move for pair in pairs for move in _moves(pair, sample)]
    overall = [move for move in moves if move.task_type is None]
    if not overall:
        return Finding("unknown", "There is no earlier rate of success to compare with.", estimate)
    fresh = all(move.pair.basis != "same prompts" for move in overall)
    hints = [
        move
        for move in moves
        if move.z_score >= thresholds.Z_HINT
        and move.fall >= (thresholds.TYPE_FALL if move.task_type else thresholds.HINT_FALL)
    ]
    surest = max(hints, key=lambda move: move.z_score, default=None)
    hint = f"{surest.describe('went')}." if surest else None
    finding = partial(Finding, estimate=estimate, on_fresh_prompts=fresh, hint=hint)

    def most_telling(found: Sequence[_Move]) -> _Move:
        """Prefer all tasks to one type, and two single generations, whose rates are charted."""
        return max(
            found,
            key=lambda m: (
                m.task_type is None,
                not m.pair.after.pooled,
                not m.pair.before.pooled,
                m.z_score,
            ),
        )

    sure = [move for move in moves if move.is_sure]
    if trusted := [move for move in sure if move.pair.same_difficulty]:
        # A window may hold worse generations than the latest, so the latest decides what is left.
        best = max((move.before for move in trusted if move.task_type is None), default=0)
        dead = best > 0 and len(sample.won) <= thresholds.DEAD_AT * best * len(sample.tried)
        return finding("collapsing", f"{most_telling(trusted).describe('fell')}.", dead=dead)
    if sure:
        move = most_telling(sure)
        change = move.pair.prompt_change or move.pair.size_change
        why = f"changed ({change})" if change else "were not logged, and may have changed"
        note = f"{move.describe('fell')}, but the prompts {why}, and that could explain it."
        return finding("unknown", note, doubt=True, wanted=FIXED_PROMPTS)
    if likely := [m for m in overall if m.is_large and m.z_score >= thresholds.Z_LIKELY]:
        note = f"{most_telling(likely).describe('went')}, which may be a fall, but is not sure yet."
        return finding("unknown", note, doubt=True, wanted="A further generation.")
    return _since_the_start(overall, finding)


def _since_the_start(overall: Sequence[_Move], finding: partial[Finding]) -> Finding:
    """With no fall in sight, say whether success rose, is level, or is too loosely measured."""
    start = min(move.pair.before.first for move in overall)
    from_start = [move for move in overall if move.pair.before.first == start]
    enough = [
        move
        for move in from_start
        if min(len(move.pair.before.tried), len(move.pair.after.tried)) >= thresholds.LEAST_ATTEMPTS
        and len(move.pair.after.won) >= thresholds.LEAST_SUCCESSES
    ]
    # A dip just after the start lowers a pooled baseline, and a recovery from it is no rise.
    first = from_start[0].before
    for move in enough:
        if move.z_score <= -thresholds.Z_HINT and first < (move.before + move.after) / 2:
            change = move.pair.prompt_change
            caveat = f", though the prompts changed ({change})" if change else ""
            return finding("healthy", f"{move.describe('rose')}{caveat}.", rose=True)
    margin = thresholds.SUCCESS.margin
    for move in enough:
        lowest = move.after - thresholds.Z_RULED_OUT * move.error
        if lowest > (1 - margin) * move.before and not move.pair.prompt_change:
            meaning = level_or_ruled_out(move.before, move.after, margin)
            return finding("healthy", f"{move.describe('went')}, {meaning}.")
    move = from_start[0]
    if max(move.before, move.after) <= thresholds.HARDLY_ANY:
        return finding("unknown", f"{move.describe('went')}, which is too low for a fall to show.")
    if change := move.pair.prompt_change:
        note = f"{move.describe('went')}, but the prompts changed ({change})."
        return finding("unknown", note, wanted=FIXED_PROMPTS)
    note = f"{move.describe('went')}, on too few attempts to rule out a fall."
    return finding("unknown", note, wanted="More attempts in each generation, at more prompts.")


def _moves(pair: Comparison, latest: GenerationSample) -> Iterator[_Move]:
    """Test a comparison, overall and by task type. A fall that `latest` has made good is none."""
    types = sorted(pair.before.type_totals.keys() & pair.after.type_totals.keys())
    names = [None, *types] if len(types) > 1 else [None]
    for name in names:
        shift = pair.shift(lambda sample: sample.successes[:, None], name)
        before, after, z_score, error = (float(part[0]) for part in shift)
        if np.isnan(before):
            continue
        tried, won = (len(latest.tried), len(latest.won))
        if name:
            tried, won = latest.type_totals.get(name, (0, 0))  # type: ignore[assignment]
        recovered = pair.after.pooled and before > after and won > tried * (before + after) / 2
        if not recovered:
            yield _Move(pair, name, before, after, error, z_score)
