"""Compare two generations on like prompts, so that new prompts are not taken for a new policy.

The `basis` of a comparison says what is held equal: the prompts that recur, the mix of task types,
or nothing. Tasks are grouped into strata accordingly (a task each, a type each, or one for all),
and weighted so that each stratum counts the same in both generations.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from winnow.diagnosis.verdict import jackknife
from winnow.diagnosis.verdict.sample import GenerationSample
from winnow.diagnosis.verdict.significance import Change
from winnow.diagnosis.verdict.thresholds import LEAST_K, LEAST_SUCCESSES
from winnow.util.arrays import Array

Basis = Literal["same prompts", "same mix of task types", "other prompts"]
Weighted = list[tuple[GenerationSample, Array]]  # both generations, with their jackknife weights
_FEW_TASKS = 12  # with fewer, blocks of attempts stand in for tasks
_BLOCKS = 24
_ENOUGH_RECURRING = 100
_WORD_CHANGE, _WORD_Z = 0.1, 3.0  # a word's share of the prompts must move this far, and surely
_SIZE_CHANGE, _LEAST_SIZE_CHANGE = 1.5, 2  # a factor, and a count of characters or digits


class Shift(NamedTuple):
    """Weighted success rates of some basins or task types, and the z-score of each one's fall."""

    before: Array
    after: Array
    z_score: Array
    error: Array  # of the difference


class Comparison:
    def __init__(
        self,
        before: GenerationSample,
        after: GenerationSample,
        types_declared: bool,
        has_failures: bool,
    ) -> None:
        self.before, self.after, self._types_declared = before, after, types_declared
        self._stratum_numbers: dict[GenerationSample, Array] = {}
        self.recurring = sorted(before.index.keys() & after.index.keys())
        shares = [self._recurring_attempts(s).sum() / s.attempts.sum() for s in (before, after)]
        typed = any(before.types) and any(after.types)
        self.basis: Basis = "other prompts"
        # In logs of successes alone, a missing task has failed, if the user vouches for the mix.
        self._missing_failed = types_declared and not has_failures and shares[0] < 0.9 <= shares[1]
        if self._missing_failed:
            self.basis = "other prompts"
        elif min(shares) >= 0.5 or len(self.recurring) >= _ENOUGH_RECURRING:
            self.basis = "same prompts"
        elif typed and len({*before.types, *after.types}) > 1:
            self.basis = "same mix of task types"

    @cached_property
    def within_prompts(self) -> bool:
        """Whether variance is taken among the successes at one prompt."""
        grouped = min(np.median(s.attempts) for s in (self.before, self.after)) > 1
        unlike = self.basis == "other prompts" or self.prompt_change is not None
        return bool(grouped and unlike and not self._missing_failed)

    @cached_property
    def trusted(self) -> bool:
        """Whether a change can be put down to the policy, and not to the prompts."""
        if self.prompt_change is not None:
            return False
        if self.basis != "other prompts" or self.within_prompts or self._types_declared:
            return True
        return bool(self.before.prompt_words and self.after.prompt_words)  # they were checked

    @cached_property
    def same_difficulty(self) -> bool:
        """Whether a fall in success can be put down to the policy, and not to harder prompts."""
        if self.basis == "same prompts":
            return True
        if not (self.before.prompts and self.after.prompts):
            # With nothing to check, only task types or an end to all success can vouch for it.
            return self.basis != "other prompts" or self._types_declared or not self.after.won
        return self.prompt_change is None and self.size_change is None

    @cached_property
    def size_change(self) -> str | None:
        """Describe a sure growth in the prompts' length or digits, as a harder curriculum has."""
        sizes: dict[str, Callable[[str], int]] = {
            "characters": len,
            "digits": lambda prompt: sum(map(str.isdigit, prompt)),
        }
        for unit, size in sizes.items():
            one, other = (
                np.array([*map(size, s.prompts.values())]) for s in (self.before, self.after)
            )
            if min(len(one), len(other)) < 2:
                return None
            error = math.sqrt(sum(side.var(ddof=1) / len(side) for side in (one, other)))
            least = max(_LEAST_SIZE_CHANGE, _WORD_Z * error, (_SIZE_CHANGE - 1) * one.mean())
            if other.mean() - one.mean() >= least:
                return f"they grew from {one.mean():.0f} to {other.mean():.0f} {unit}"
        return None

    @cached_property
    def prompt_change(self) -> str | None:
        """Describe a word whose share of the prompts moved beyond chance: a new curriculum."""
        if self.basis == "same prompts" or self._missing_failed:
            return None
        shares, sizes = [], []
        for sample, weights in self._weighted:
            prompts = sample.prompt_words
            if not prompts or not (read := weights[0, prompts.columns]).any():
                return None
            held = read @ prompts.occurs / read.sum()
            common = held > _WORD_CHANGE / 10
            shares.append(defaultdict(float, zip(prompts.words[common], held[common], strict=True)))
            sizes.append(read.sum() ** 2 / np.square(read).sum())

        def z_score(word: str) -> float:
            one, other = shares[0][word], shares[1][word]
            mean = (one * sizes[0] + other * sizes[1]) / sum(sizes)
            error = math.sqrt(mean * (1 - mean) * sum(1 / n for n in sizes))
            return float(abs(one - other) / error)

        words = sorted(shares[0].keys() | shares[1].keys())
        moved = [word for word in words if abs(shares[0][word] - shares[1][word]) > _WORD_CHANGE]
        word = max(moved, key=z_score, default=None)
        if word is None or z_score(word) < _WORD_Z:
            return None
        return f"`{word}` went from {shares[0][word]:.0%} to {shares[1][word]:.0%} of them"

    @cached_property
    def variance(self) -> Change | None:
        within = self.within_prompts
        counts = [(w[0] > 0) @ (s.within_dof if within else s.successes) for s, w in self._weighted]
        if min(counts) < LEAST_SUCCESSES:
            return None
        statistic = GenerationSample.within_variance if within else GenerationSample.variance
        return self._change(statistic, self._weighted, self.trusted)

    @cached_property
    def success(self) -> Change | None:
        return self._change(GenerationSample.success_rate, self._weighted, self.trusted)

    def pass_at(self, largest_k: int) -> tuple[int, Change] | None:
        """The change in pass@k on the prompts that recur, and the k that their attempts allow."""
        if not self.recurring:
            return None
        recurring = self._weighted_recurring
        k = min(largest_k, *(sample.usual_attempts(w[0] > 0) for sample, w in recurring))
        enough = [set(compress(sample.tasks, sample.attempts >= k)) for sample, _ in recurring]
        fold_of = jackknife.folds(enough[0] & enough[1])
        sides = [(sample, jackknife.masks(sample.tasks, fold_of)) for sample, _ in recurring]
        if k < min(largest_k, LEAST_K) or len(fold_of) < 4:
            return None
        change = self._change(lambda sample, weights: sample.pass_at(k, weights), sides, True)
        # Were every task to move alike, the error would be zero, however few they are.
        if change is None:
            return None
        return k, replace(change, error=max(change.error, 1 / len(fold_of)), is_rate=True)

    def pass_at_by_type(self, k: int) -> dict[str, tuple[float, float]]:
        """Each task type's pass@k before and after, on the prompts that recur."""
        names, sides = sorted(self.before.type_totals), []
        for sample in (self.before, self.after):
            of_type = np.array(names, dtype=str)[:, None] == np.array(sample.types)
            sides.append(sample.pass_at(k, of_type & np.isin(sample.tasks, self.recurring)))
        return dict(zip(names, zip(*sides, strict=True), strict=True))

    def shift(
        self, hits: Callable[[GenerationSample], Array], task_type: str | None = None
    ) -> Shift:
        """Test each column of `hits` for a fall, by a stratified permutation test.

        It permutes attempts within recurring tasks, or else tasks within task types, and is
        corrected for continuity. With a `task_type`, it takes only the tasks of that type.
        """
        strata, sums = self._strata, []
        for sample in (self.before, self.after):
            value = hits(sample)
            units, square = sample.attempts[:, None], value
            if self.basis != "same prompts":
                value = value / units
                units, square = np.ones_like(units), value**2
            stratum = self._stratum_of(sample)
            if task_type:
                stratum = np.where(np.array(sample.types) == task_type, stratum, len(strata))
            sums.append([_sum_by(stratum, part, len(strata)) for part in (units, value, square)])
        both = (sums[0][0] * sums[1][0])[:, 0] > 0
        if not both.any():
            return Shift(*[np.full(value.shape[1], np.nan)] * 4)
        # By stratum: the units, their sum, and their sum of squares.
        (n, x, xx), (m, y, yy) = ([part[both] for part in side] for side in sums)
        weight = n * m / (n + m)
        before, after = (weight * x / n).sum(axis=0), (weight * y / m).sum(axis=0)
        variance = (weight * (xx + yy - (x + y) ** 2 / (n + m)) / (n + m - 1)).sum(axis=0)
        grain = 1 if self.basis == "same prompts" else 1 / np.median(self.before.attempts)
        gap = np.sign(before - after) * (np.abs(before - after) - grain / 2).clip(min=0)
        error, total = np.sqrt(variance.clip(min=1e-12)), weight.sum()
        return Shift(before / total, after / total, gap / error, error / total)

    def _recurring_attempts(self, sample: GenerationSample) -> Array:
        return sample.attempts[[sample.index[task] for task in self.recurring]]

    def _stratum_names(self, sample: GenerationSample) -> list[str]:
        if self.basis == "other prompts":
            return [""] * len(sample.tasks)
        return sample.tasks if self.basis == "same prompts" else sample.types

    def _stratum_of(self, sample: GenerationSample) -> Array:
        """Each task's stratum: one past the last, if the other generation lacks it."""
        if sample not in self._stratum_numbers:
            strata, names = self._strata, self._stratum_names(sample)
            self._stratum_numbers[sample] = np.array([strata.get(n, len(strata)) for n in names])
        return self._stratum_numbers[sample]

    @cached_property
    def _strata(self) -> dict[str, int]:
        """Number the strata that both generations have. A task type needs two tasks in each."""
        least = 1 if self.basis == "same prompts" else 2
        both = Counter(self._stratum_names(self.before)) & Counter(self._stratum_names(self.after))
        return {key: n for n, key in enumerate(sorted(k for k in both if both[k] >= least))}

    @cached_property
    def _weighted_recurring(self) -> Weighted:
        """Weights that keep only the recurring tasks, each equally in both generations."""
        one, other = self.before, self.after
        if len(self.recurring) < _FEW_TASKS:
            fewest = min(self._recurring_attempts(one).min(), self._recurring_attempts(other).min())
            count = int(min(math.ceil(_BLOCKS / len(self.recurring)), fewest // (2 * LEAST_K)))
            if count > 1:
                one, other = one.blocks(count), other.blocks(count)
        shared = {
            task: min(one.attempts[one.index[task]], other.attempts[other.index[task]])
            for task in one.index.keys() & other.index.keys()
        }
        fold_of, sides = jackknife.folds(shared), []
        for sample in (one, other):
            kept = jackknife.masks(sample.tasks, fold_of) * [shared.get(t, 0) for t in sample.tasks]
            sides.append((sample, kept / sample.attempts))
        return sides

    @cached_property
    def _weighted(self) -> Weighted:
        """Weights that give both generations the same mix of prompts."""
        if self.basis == "same prompts":
            return self._weighted_recurring
        samples, count = (self.before, self.after), len(self._strata)
        fold_of = jackknife.folds(
            {task for s in samples for task in compress(s.tasks, self._stratum_of(s) < count)}
        )
        parts = []
        for sample in samples:
            mask, stratum = jackknife.masks(sample.tasks, fold_of), self._stratum_of(sample)
            parts.append((mask, stratum, _sum_by(stratum, (mask * sample.attempts).T, count).T))
        mix = np.minimum(*(totals[0] for _, _, totals in parts))
        return [
            (sample, mask * np.pad(mix / totals.clip(min=1), [(0, 0), (0, 1)])[:, stratum])
            for sample, (mask, stratum, totals) in zip(samples, parts, strict=True)
        ]

    def _change(
        self, statistic: Callable[[GenerationSample, Array], Array], sides: Weighted, trusted: bool
    ) -> Change | None:
        before, after = (statistic(sample, weights) for sample, weights in sides)
        if (error := jackknife.standard_error(after - before)) is None:
            return None
        dof = min(len(before) - 1, *(int(np.count_nonzero(w[0])) for _, w in sides)) - 1
        if dof < 1:
            return None
        return Change(
            self.before.number, before[0], after[0], error, dof, trusted, self.before.when
        )


def _sum_by(stratum: Array, values: Array, strata: int) -> Array:
    """Sum the rows of `values` by stratum, leaving out those of the stratum past the last."""
    sums = np.zeros((strata + 1, values.shape[1]))
    np.add.at(sums, stratum, values)
    return sums[:-1]
