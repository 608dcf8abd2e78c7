"""Two generations side by side, such that a change of prompts is not taken for one of policy."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from winnow.diagnosis.verdict import significance as jackknife
from winnow.diagnosis.verdict.sample import GenerationSample
from winnow.diagnosis.verdict.significance import Change
from winnow.diagnosis.verdict.thresholds import LEAST_K, LEAST_SUCCESSES
from winnow.util.arrays import Array

Basis = Literal["same prompts", "same mix of task types", "other prompts"]
_FEW_TASKS = 12  # with fewer, blocks of attempts stand in for tasks
_BLOCKS = 24
_ENOUGH_RECURRING = 100
_DRIFT_SIZE, _DRIFT_ERRORS = 0.1, 3.0


class Shift(NamedTuple):
    """For each of some kinds of success: its rate in either generation, and how sure a fall is."""

    before: Array
    after: Array
    sureness: Array


class Comparison:
    def __init__(
        self,
        before: GenerationSample,
        after: GenerationSample,
        types_declared: bool,
        failures: bool,
    ) -> None:
        self.before, self.after, self._types_declared = before, after, types_declared
        self.recurring = sorted(before.index.keys() & after.index.keys())
        shares = [self._attempts(c).sum() / c.attempts.sum() for c in (before, after)]
        typed = all(len(set(c.types) - {""}) > 0 for c in (before, after))
        self.basis: Basis = "other prompts"
        # Of successes alone, a task that is missing has failed, if the user vouches for the mix.
        self.missing_failed = types_declared and not failures and shares[0] < 0.9 <= shares[1]
        if self.missing_failed:
            self.basis = "other prompts"
        elif min(shares) >= 0.5 or len(self.recurring) >= _ENOUGH_RECURRING:
            self.basis = "same prompts"
        elif typed and len({*before.types, *after.types}) > 1:
            self.basis = "same mix of task types"

    @cached_property
    def within_prompts(self) -> bool:
        """Whether variance is taken among the successes at one prompt."""
        grouped = min(np.median(c.attempts) for c in (self.before, self.after)) > 1
        unlike = self.basis == "other prompts" or self.drift is not None
        return bool(grouped and unlike and not self.missing_failed)

    @cached_property
    def trusted(self) -> bool:
        if self.basis != "other prompts":
            return self.drift is None
        checked = bool(self.before.wording and self.after.wording)
        return self.drift is None and (checked or self.within_prompts or self._types_declared)

    @cached_property
    def drift(self) -> str | None:
        """A word whose share of the prompts moved beyond chance, and so shows a new curriculum."""
        if self.basis == "same prompts" or self.missing_failed:
            return None
        shares, sizes = [], []
        for cohort, weights in self._sides:
            if not cohort.wording or not (read := weights[0, cohort.wording.columns]).any():
                return None
            held = read @ cohort.wording.held / read.sum()
            common = held > _DRIFT_SIZE / 10
            shares.append(
                defaultdict(float, zip(cohort.wording.words[common], held[common], strict=True))
            )
            sizes.append(read.sum() ** 2 / np.square(read).sum())

        def errors(word: str) -> float:
            one, other = shares[0][word], shares[1][word]
            mean = (one * sizes[0] + other * sizes[1]) / sum(sizes)
            return float(
                abs(one - other) / math.sqrt(mean * (1 - mean) * sum(1 / n for n in sizes))
            )

        words = sorted(shares[0].keys() | shares[1].keys())
        moved = [word for word in words if abs(shares[0][word] - shares[1][word]) > _DRIFT_SIZE]
        word = max(moved, key=errors, default=None)
        if word is None or errors(word) < _DRIFT_ERRORS:
            return None
        return f"`{word}` went from {shares[0][word]:.0%} to {shares[1][word]:.0%} of them"

    @cached_property
    def variance(self) -> Change | None:
        within = self.within_prompts
        counts = [(w[0] > 0) @ (c.pairs if within else c.successes) for c, w in self._sides]
        if min(counts) < LEAST_SUCCESSES:
            return None
        statistic = GenerationSample.within_variance if within else GenerationSample.variance
        return self._change(statistic, self._sides, self.trusted)

    @cached_property
    def success(self) -> Change | None:
        return self._change(GenerationSample.success_rate, self._sides, self.trusted)

    def pass_at(self, largest_k: int) -> tuple[int, Change] | None:
        """Only on prompts that recur. It comes with the k that their attempts allow."""
        if not self.recurring:
            return None
        k = min(largest_k, *(cohort.usual_attempts(w[0] > 0) for cohort, w in self._paired))
        enough = [{c.tasks[n] for n in np.flatnonzero(c.attempts >= k)} for c, _ in self._paired]
        fold_of = jackknife.folds(sorted(enough[0] & enough[1]))
        sides = [(cohort, jackknife.masks(cohort.tasks, fold_of)) for cohort, _ in self._paired]
        if k < min(largest_k, LEAST_K) or len(fold_of) < 4:
            return None
        change = self._change(lambda cohort, weights: cohort.pass_at(k, weights), sides, True)
        # Were every task to move alike, the error would be zero, however few they are.
        return (k, replace(change, error=max(change.error, 1 / len(fold_of)))) if change else None

    def shift(self, hits: Callable[[GenerationSample], Array]) -> Shift:
        """A stratified permutation test: of attempts within tasks that recur, or else of tasks
        within task types. It is corrected for continuity."""
        strata, sums = self._strata, []
        for cohort in (self.before, self.after):
            value = hits(cohort)
            units, square = cohort.attempts[:, None], value
            if self.basis != "same prompts":
                value = value / units
                units, square = np.ones_like(units), value**2
            stratum = np.array([strata.get(key, len(strata)) for key in self._keys(cohort)])
            sums.append([_sum_by(stratum, part, len(strata)) for part in (units, value, square)])
        (n, x, xx), (m, y, yy) = sums
        weight = n * m / (n + m)
        before, after = (weight * x / n).sum(axis=0), (weight * y / m).sum(axis=0)
        variance = (weight * (xx + yy - (x + y) ** 2 / (n + m)) / (n + m - 1)).sum(axis=0)
        grain = 1 if self.basis == "same prompts" else 1 / np.median(self.before.attempts)
        gap = np.sign(before - after) * (np.abs(before - after) - grain / 2).clip(min=0)
        return Shift(before, after, gap / np.sqrt(variance.clip(min=1e-12)))

    def _attempts(self, cohort: GenerationSample) -> Array:
        return cohort.attempts[[cohort.index[task] for task in self.recurring]]

    def _keys(self, cohort: GenerationSample) -> list[str]:
        if self.basis == "other prompts":
            return [""] * len(cohort.tasks)
        return cohort.tasks if self.basis == "same prompts" else cohort.types

    @cached_property
    def _strata(self) -> dict[str, int]:
        """Those that both generations have. A task type needs two tasks to show its own noise."""
        least = 1 if self.basis == "same prompts" else 2
        both = Counter(self._keys(self.before)) & Counter(self._keys(self.after))
        return {key: n for n, key in enumerate(sorted(k for k in both if both[k] >= least))}

    @cached_property
    def _paired(self) -> list[tuple[GenerationSample, Array]]:
        """The recurring tasks, each with equal weight in both generations."""
        one, other = self.before, self.after
        if len(self.recurring) < _FEW_TASKS:
            fewest = min(self._attempts(one).min(), self._attempts(other).min())
            count = int(min(math.ceil(_BLOCKS / len(self.recurring)), fewest // (2 * LEAST_K)))
            if count > 1:
                one, other = one.blocks(count), other.blocks(count)
        shared = {
            task: min(one.attempts[one.index[task]], other.attempts[other.index[task]])
            for task in one.index.keys() & other.index.keys()
        }
        fold_of = jackknife.folds(list(shared))
        return [
            (
                c,
                jackknife.masks(c.tasks, fold_of)
                * [shared.get(t, 0) for t in c.tasks]
                / c.attempts,
            )
            for c in (one, other)
        ]

    @cached_property
    def _sides(self) -> list[tuple[GenerationSample, Array]]:
        """Each generation, with weights that give both the same mix of prompts."""
        if self.basis == "same prompts":
            return self._paired
        cohorts, strata = (self.before, self.after), self._strata
        kept = {
            t for c in cohorts for t, k in zip(c.tasks, self._keys(c), strict=True) if k in strata
        }
        fold_of = jackknife.folds(list(kept))
        parts = []
        for cohort in cohorts:
            mask = jackknife.masks(cohort.tasks, fold_of)
            stratum = np.array([strata.get(key, len(strata)) for key in self._keys(cohort)])
            parts.append(
                (mask, stratum, _sum_by(stratum, (mask * cohort.attempts).T, len(strata)).T)
            )
        mix = np.minimum(*(totals[0] for _, _, totals in parts))
        return [
            (cohort, mask * np.pad(mix / totals.clip(min=1), [(0, 0), (0, 1)])[:, stratum])
            for cohort, (mask, stratum, totals) in zip(cohorts, parts, strict=True)
        ]

    def _change(
        self,
        statistic: Callable[[GenerationSample, Array], Array],
        sides: list[tuple[GenerationSample, Array]],
        trusted: bool,
    ) -> Change | None:
        before, after = (statistic(cohort, weights) for cohort, weights in sides)
        if (error := jackknife.standard_error(after - before)) is None:
            return None
        freedom = min(len(before) - 1, *(int(np.count_nonzero(w[0])) for _, w in sides)) - 1
        if freedom < 1:
            return None
        return Change(self.before.number, before[0], after[0], error, freedom, trusted)


def _sum_by(stratum: Array, values: Array, strata: int) -> Array:
    """Rows in a stratum past the last are left out."""
    sums = np.zeros((strata + 1, values.shape[1]))
    np.add.at(sums, stratum, values)
    return sums[:-1]
