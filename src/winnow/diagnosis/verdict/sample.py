"""One generation's attempts, summed by task, since attempts at one task are not independent."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from random import Random
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from winnow.diagnosis.diversity.clustering import Basins
from winnow.diagnosis.diversity.space import Space
from winnow.diagnosis.verdict.run import Run
from winnow.records.diagnosis import EpisodeSummary
from winnow.util.arrays import Array
from winnow.util.stats import pass_at_k

_PROMPTS_READ = 500
_PROMPT_LENGTH = 4000
_LARGEST_K = 32


class Wording(NamedTuple):
    columns: list[int]  # of the tasks that were read
    words: Array
    held: Any  # sparse, with a row for each of those tasks


class GenerationSample:
    """Each statistic takes weights with a column for each task, and gives a value for each row.

    Where no attempt has an outcome, all of them stand in for the successes.
    """

    def __init__(
        self,
        number: int,
        strategies: Sequence[EpisodeSummary],
        run: Run,
        space: Space,
        basins: Basins,
    ) -> None:
        self.number, self.strategies = number, strategies
        self._run, self._space, self._basins = run, space, basins
        self._blocks: dict[int, GenerationSample] = {}
        self.judged = any(s.success is not None for s in strategies)
        self.tried = [s for s in strategies if s.success is not None or not self.judged]
        self.won = [s for s in self.tried if s.success or not self.judged]
        self.tasks = sorted({s.task_id for s in self.tried})
        self.index = {task: column for column, task in enumerate(self.tasks)}
        named = {s.task_id: s.task_type for s in self.tried if s.task_type}
        self.types = [run.families.get(t, t) for t in (named.get(task, "") for task in self.tasks)]
        self._won_task = np.array([self.index[s.task_id] for s in self.won], dtype=int)
        self._won_basin = np.array([basins.of[s.summary] for s in self.won], dtype=int)
        self.attempts = np.bincount([self.index[s.task_id] for s in self.tried]).astype(float)
        self.successes = np.bincount(self._won_task, minlength=len(self.tasks)).astype(float)
        self.basin_successes = Counter(self._won_basin.tolist())

    def success_rate(self, weights: Array) -> Array:
        return _ratio(weights @ self.successes, weights @ self.attempts)

    def variance(self, weights: Array) -> Array:
        """Half the mean squared distance between two successes: unbiased at any sample size."""
        total = np.square(weights @ self.successes)
        spread = total - np.square(weights @ self._sums).sum(axis=1)
        return _ratio(spread, total - np.square(weights) @ self.successes).round(6).clip(min=0)

    def within_variance(self, weights: Array) -> Array:
        """The same, between two successes at one prompt."""
        spread = self.successes - np.square(self._sums).sum(axis=1) / self.successes.clip(min=1)
        return _ratio(weights @ spread, weights @ self.pairs).round(6).clip(min=0)

    def pass_at(self, k: int, weights: Array) -> Array:
        counts = list(zip(self.attempts.astype(int), self.successes.astype(int), strict=True))
        chances = {(n, c): pass_at_k(int(n), int(c), k) or 0.0 for n, c in set(counts)}
        counted = (weights > 0) & (self.attempts >= k)
        return _ratio(counted @ np.array([chances[pair] for pair in counts]), counted.sum(axis=1))

    @property
    def pairs(self) -> Array:
        """Each task's degrees of freedom for `within_variance`."""
        return np.asarray(self.successes - 1).clip(min=0)

    def usual_attempts(self, chosen: Array | slice = slice(None)) -> int:
        """The largest k for which three tasks in four have a pass@k."""
        return min(_LARGEST_K, int(np.quantile(self.attempts[chosen], 0.25, method="higher")))

    def hits(self, basins: Sequence[int]) -> Array:
        """Each task's successes in each of some basins."""
        columns = [self._won_task[self._won_basin == basin] for basin in basins]
        counts = [np.bincount(column, minlength=len(self.tasks)) for column in columns]
        return np.array(counts, dtype=float).reshape(len(basins), len(self.tasks)).T

    def type_hits(self, types: Sequence[str]) -> Array:
        of_type = np.array(self.types)[:, None] == np.array(types, dtype=str)
        return np.asarray(of_type * self.successes[:, None])

    @cached_property
    def wording(self) -> Wording | None:
        """Which words some of the tasks' prompts hold. None if they hold none."""
        known = [task for task in self.tasks if task in self._run.prompts]
        read = sorted(known, key=lambda task: crc32(task.encode()))[:_PROMPTS_READ]
        counter = CountVectorizer(binary=True, token_pattern=r"\b[^\W\d]{2,}\b")
        try:
            held = counter.fit_transform(self._run.prompts[t][-_PROMPT_LENGTH:] for t in read)
        except ValueError:
            return None
        return Wording([self.index[task] for task in read], counter.get_feature_names_out(), held)

    def blocks(self, count: int) -> "GenerationSample":
        """With each task's attempts dealt at random into blocks that stand in for tasks."""
        if count not in self._blocks:
            dealt, seen = [], Counter[str]()
            order = sorted(self.tried, key=lambda s: (s.task_id, bool(s.success), s.summary))
            Random(self.number).shuffle(order)
            for s in order:
                seen[s.task_id] += 1
                block = f"{s.task_id}\n{seen[s.task_id] % count}"
                dealt.append(s.model_copy(update={"task_id": block}))
            self._blocks[count] = GenerationSample(
                self.number, dealt, self._run, self._space, self._basins
            )
        return self._blocks[count]

    @cached_property
    def _sums(self) -> Array:
        """Each task's sum of the vectors of its successes."""
        summaries = {s: n for n, s in enumerate(sorted({s.summary for s in self.won}))}
        cells = (self._won_task, np.array([summaries[s.summary] for s in self.won], dtype=int))
        uses = sparse.coo_array((np.ones(len(self.won)), cells), (len(self.tasks), len(summaries)))
        return np.asarray(uses.tocsr() @ self._space.place(summaries))


def _ratio(above: Array, below: Array) -> Array:
    ratio = np.full(len(above), np.nan)
    np.divide(above, below, out=ratio, where=below > 1e-9)
    return ratio
