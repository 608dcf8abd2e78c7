"""One generation's attempts, summed by task, since attempts at one task are not independent."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from random import Random
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from scipy import sparse

from winnow.diagnosis.diversity.strategy_map import StrategyMap
from winnow.diagnosis.verdict.run import Run
from winnow.records.diagnosis import EpisodeSummary
from winnow.util.arrays import Array
from winnow.util.stats import pass_at_k

_PROMPTS_READ = 500
_PROMPT_LENGTH = 4000
_LARGEST_K = 32
_WORD = re.compile(r"\b[^\W\d]{2,}\b")


class PromptWords(NamedTuple):
    columns: list[int]  # of the tasks whose prompts were read
    words: Array
    occurs: Any  # a sparse matrix, with a row for each of those tasks and a column for each word


class GenerationSample:
    """The attempts of one generation in one split, and their statistics.

    `tried` lists the episodes with an outcome, and `won` the successes. Where none has an outcome,
    both list them all. `types`, `attempts` and `successes` have an entry for each of `tasks`.

    A statistic takes `weights` with a column for each task, and gives a value for each row. So one
    call computes it for every fold of a jackknife.
    """

    def __init__(
        self, number: int, episodes: Sequence[EpisodeSummary], run: Run, strategy_map: StrategyMap
    ) -> None:
        self.number, self.episodes = number, episodes
        self._run, self._map = run, strategy_map
        self._blocks: dict[int, GenerationSample] = {}
        self.judged = any(s.success is not None for s in episodes)
        self.tried = [s for s in episodes if s.success is not None or not self.judged]
        self.won = [s for s in self.tried if s.success or not self.judged]
        self.tasks = sorted({s.task_id for s in self.tried})
        self.index = {task: column for column, task in enumerate(self.tasks)}
        named = {s.task_id: s.task_type for s in self.tried if s.task_type}
        self.types = [run.families.get(t, t) for t in (named.get(task, "") for task in self.tasks)]
        self._won_task = np.array([self.index[s.task_id] for s in self.won], dtype=int)
        self._won_basin = np.array([strategy_map.basins.of[s.summary] for s in self.won], dtype=int)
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
        """Half the mean squared distance between two successes at the same prompt."""
        spread = self.successes - np.square(self._sums).sum(axis=1) / self.successes.clip(min=1)
        return _ratio(weights @ spread, weights @ self.within_dof).round(6).clip(min=0)

    def pass_at(self, k: int, weights: Array) -> Array:
        counts = list(zip(self.attempts.astype(int), self.successes.astype(int), strict=True))
        chances = {(n, c): pass_at_k(int(n), int(c), k) or 0.0 for n, c in set(counts)}
        counted = (weights > 0) & (self.attempts >= k)
        return _ratio(counted @ np.array([chances[pair] for pair in counts]), counted.sum(axis=1))

    @property
    def within_dof(self) -> Array:
        """Each task's degrees of freedom for `within_variance`."""
        return np.asarray(self.successes - 1).clip(min=0)

    def usual_attempts(self, chosen: Array | slice = slice(None)) -> int:
        """The largest k for which three tasks in four have a pass@k."""
        return min(_LARGEST_K, int(np.quantile(self.attempts[chosen], 0.25, method="higher")))

    def basin_hits(self, basins: Sequence[int]) -> Array:
        """Count the successes by task (rows) and basin (columns)."""
        columns = [self._won_task[self._won_basin == basin] for basin in basins]
        counts = [np.bincount(column, minlength=len(self.tasks)) for column in columns]
        return np.array(counts, dtype=float).reshape(len(basins), len(self.tasks)).T

    def type_hits(self, types: Sequence[str]) -> Array:
        """Count the successes by task (rows) and task type (columns)."""
        of_type = np.array(self.types)[:, None] == np.array(types, dtype=str)
        return np.asarray(of_type * self.successes[:, None])

    @cached_property
    def type_totals(self) -> dict[str, tuple[float, float]]:
        """Each task type's attempts and successes."""
        totals: dict[str, tuple[float, float]] = {}
        for name, attempts, won in zip(self.types, self.attempts, self.successes, strict=True):
            if name:
                before = totals.get(name, (0.0, 0.0))
                totals[name] = before[0] + attempts, before[1] + won
        return totals

    def share(self, basin: int) -> float:
        """A basin's share of the successes."""
        return self.basin_successes[basin] / max(1, len(self.won))

    @cached_property
    def prompt_words(self) -> PromptWords | None:
        """The words in a sample of the prompts. None if there are none."""
        known = [task for task in self.tasks if task in self._run.prompts]
        read = sorted(known, key=lambda task: crc32(task.encode()))[:_PROMPTS_READ]
        used = [set(_WORD.findall(self._run.prompts[t][-_PROMPT_LENGTH:].lower())) for t in read]
        if not (column := {word: n for n, word in enumerate(sorted(set().union(*used)))}):
            return None
        cells = np.array([(row, column[word]) for row, words in enumerate(used) for word in words])
        occurs = sparse.csr_array((np.ones(len(cells)), tuple(cells.T)), (len(read), len(column)))
        return PromptWords([self.index[task] for task in read], np.array([*column], object), occurs)

    def blocks(self, count: int) -> "GenerationSample":
        """A copy with each task's attempts dealt into `count` blocks that stand in for tasks."""
        if count not in self._blocks:
            dealt, seen = [], Counter[str]()
            order = sorted(self.tried, key=lambda s: (s.task_id, bool(s.success), s.summary))
            Random(self.number).shuffle(order)
            for s in order:
                seen[s.task_id] += 1
                block = f"{s.task_id}\n{seen[s.task_id] % count}"
                dealt.append(s.model_copy(update={"task_id": block}))
            self._blocks[count] = GenerationSample(self.number, dealt, self._run, self._map)
        return self._blocks[count]

    @cached_property
    def _sums(self) -> Array:
        """Each task's sum of the vectors of its successes."""
        summaries = {s: n for n, s in enumerate(sorted({s.summary for s in self.won}))}
        cells = (self._won_task, np.array([summaries[s.summary] for s in self.won], dtype=int))
        uses = sparse.coo_array((np.ones(len(self.won)), cells), (len(self.tasks), len(summaries)))
        return np.asarray(uses.tocsr() @ self._map.space.place(summaries))


def _ratio(above: Array, below: Array) -> Array:
    ratio = np.full(len(above), np.nan)
    np.divide(above, below, out=ratio, where=below > 1e-9)
    return ratio
