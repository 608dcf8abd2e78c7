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

from winnow.diagnosis.diversity.clustering import SCATTERED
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
        self,
        number: int,
        episodes: Sequence[EpisodeSummary],
        run: Run,
        strategy_map: StrategyMap,
        first: int | None = None,
    ) -> None:
        """`first` makes it a window, of the generations from that one to `number`."""
        self.number, self.episodes = number, episodes
        self.first = number if first is None else first
        self.pooled = self.first < number
        self.when = run.when(number, run.first_step(self.first))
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

    @property
    def solved_tasks(self) -> int:
        return int(np.count_nonzero(self.successes))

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

    def basin_agreement(self, within_prompts: bool) -> Array:
        """For each task, the chance that an attempt shares its basin with another attempt.

        The other is at the same task, or else at any. Failures count too.
        """
        of = self._map.basins.of
        basins = [s.summary if of[s.summary] == SCATTERED else of[s.summary] for s in self.tried]
        tasks = np.array([self.index[s.task_id] for s in self.tried])
        keys = list(
            zip(tasks.tolist() if within_prompts else [0] * len(tasks), basins, strict=True)
        )
        counts = Counter(keys)
        alike = np.bincount(tasks, [counts[key] - 1 for key in keys]) / self.attempts
        others = self.attempts - 1 if within_prompts else np.full(len(alike), len(tasks) - 1)
        return np.asarray(alike[others > 0] / others[others > 0])

    @cached_property
    def prompts(self) -> dict[str, str]:
        """The ends of a sample of the prompts, by task."""
        known = [task for task in self.tasks if self._run.prompts.get(task)]
        read = sorted(known, key=lambda task: crc32(task.encode()))[:_PROMPTS_READ]
        return {task: self._run.prompts[task][-_PROMPT_LENGTH:] for task in read}

    @cached_property
    def prompt_words(self) -> PromptWords | None:
        """The words in the sample of prompts. None if there are none."""
        columns: dict[str, int] = {}
        cells = [
            (row, columns.setdefault(word, len(columns)))
            for row, prompt in enumerate(self.prompts.values())
            for word in set(_WORD.findall(prompt.lower()))
        ]
        if not cells:
            return None
        shape = len(self.prompts), len(columns)
        occurs = sparse.csr_array((np.ones(len(cells)), tuple(np.array(cells).T)), shape)
        return PromptWords(
            [self.index[t] for t in self.prompts], np.array(list(columns), object), occurs
        )

    def subset(self, episodes: Sequence[EpisodeSummary]) -> "GenerationSample":
        """A sample of other attempts of the same run."""
        return GenerationSample(self.number, episodes, self._run, self._map, self.first)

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
