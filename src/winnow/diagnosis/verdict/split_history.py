"""Follow one split, training or evaluation, through the generations, and read its signals."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from winnow.config.settings import DiversitySettings
from winnow.diagnosis.diversity.strategy_map import StrategyMap
from winnow.diagnosis.replies.symptoms import Symptom
from winnow.diagnosis.summaries.steps import says_nothing
from winnow.diagnosis.verdict import episode_signals
from winnow.diagnosis.verdict.basin_history import BasinHistory
from winnow.diagnosis.verdict.comparison import Comparison
from winnow.diagnosis.verdict.displacement import displacement
from winnow.diagnosis.verdict.finding import Finding
from winnow.diagnosis.verdict.narrowing import narrowing
from winnow.diagnosis.verdict.reply_history import symptoms_by_generation
from winnow.diagnosis.verdict.run import Run, SeriesPoint
from winnow.diagnosis.verdict.sample import GenerationSample
from winnow.diagnosis.verdict.success_signal import success
from winnow.diagnosis.verdict.thresholds import LEAST_K
from winnow.diagnosis.verdict.windows import Windows
from winnow.records.diagnosis import EpisodeSummary

_STRANDED = 0.05  # this share of the tasks, stranded by lost basins, puts pass@k in doubt
_OWN_TASK = 0.8  # a basin serves one task if that has this share of its successes
_TASKS_TO_TELL, _SUCCESSES_TO_TELL = 10, 100  # the least, to doubt the clusters
_UNREAD = 0.9  # the summaries are of no use if more of the successes than this show no method
_OWN_SUMMARY = "A `summary` with each episode, that says how it worked and not on what."
_FOLLOWS_TASKS = (
    "The clusters follow the task and not the method: most successes lie in basins that serve one "
    "task. Variance may then reflect the tasks too."
)
_SCATTERED = (
    "Most successes lie in basins that are too small to count, so the clusters understate the "
    "strategies. Variance is not affected."
)
_NO_METHOD = (
    "Nearly all successes are bare answers, or in a language or form that winnow does not "
    "summarise, so their strategies are unknown."
)


class GenerationSignals(NamedTuple):
    """The signals that one generation's episodes give."""

    sample: GenerationSample
    variance: Finding
    clusters: Finding
    pass_at_k: Finding
    task_types: int | None  # that the clusters are held against
    success: Finding
    symptoms: list[Symptom]
    diversity_notes: list[str]  # how diversity fell, if it surely did
    narrower_attempts: str | None


class SplitHistory:
    """The `signals` of each generation of a split, each read from what was known by then."""

    def __init__(
        self,
        name: str,
        episodes: Mapping[int, Sequence[EpisodeSummary]],
        run: Run,
        strategy_map: StrategyMap,
        settings: DiversitySettings,
    ) -> None:
        numbers = [number for number in sorted(episodes) if episodes[number]]
        samples = [GenerationSample(n, episodes[n], run, strategy_map) for n in numbers]
        self.name, self._declared_types = name, run.task_types
        self.basin_history = BasinHistory(strategy_map.basins, settings)
        self.has_failures = any(len(sample.won) < len(sample.tried) for sample in samples)
        self.k: int | None = None  # of pass@k: fixed by the first generation with attempts enough
        self.signals: dict[int, GenerationSignals] = {}
        self.caution: str | None = None  # why the summaries cannot be relied on
        self._shows_method = Counter[bool]()  # of the successes so far
        self._symptoms = symptoms_by_generation({s.number: s.episodes for s in samples}, run)
        windows = Windows(samples, run, strategy_map)
        previous: list[Comparison] = []
        for position, sample in enumerate(samples):
            now = [
                Comparison(earlier, sample, bool(run.task_types), self.has_failures)
                for earlier in samples[:position]
                if earlier.judged == sample.judged
            ]
            self.basin_history.add(sample, now)
            if self.has_failures and (self.k or 0) < LEAST_K:
                self.k = min(run.k or sample.usual_attempts(), int(sample.attempts.max()))
            pooled = windows.comparisons(position, self.has_failures)
            self.signals[sample.number] = self._read(sample, now, previous, pooled)
            previous = now

    def latest(self, generation: int) -> GenerationSignals | None:
        return next((s for n, s in reversed(self.signals.items()) if n <= generation), None)

    def prompt_change(self, since: int, until: int) -> str | None:
        """Describe how the prompts changed between two generations, if they did."""
        if since not in self.signals:
            return None
        samples = self.signals[since].sample, self.signals[until].sample
        pair = Comparison(*samples, bool(self._declared_types), self.has_failures)
        return pair.prompt_change or pair.size_change

    def entropy(self) -> list[SeriesPoint]:
        """Each generation's entropy as a mean over tasks, where the episodes record it."""
        points = []
        for number, signals in self.signals.items():
            by_task = defaultdict(list)
            for episode in signals.sample.episodes:
                if episode.entropy is not None:
                    by_task[episode.task_id].append(episode.entropy)
            if len(means := np.array([np.mean(by_task[task]) for task in sorted(by_task)])):
                error = float(means.std() / np.sqrt(len(means) - 1)) if len(means) > 1 else None
                points.append(SeriesPoint(number, float(means.mean()), error, means.tolist()))
        return points

    def _read(
        self,
        sample: GenerationSample,
        now: list[Comparison],
        previous: list[Comparison],
        pooled: list[Comparison],
    ) -> GenerationSignals:
        variance = episode_signals.variance(sample, now, previous, self.has_failures)
        moved = variance.diversity_fell or any(pair.basis != "other prompts" for pair in now)
        types = self._declared_types or self.basin_history.types_on_offer(sample)
        absence_is_known = self.has_failures or bool(self._declared_types)
        so_far = [*(signals.sample for signals in self.signals.values()), sample]
        displaced = partial(displacement, so_far, pooled, self.basin_history)
        clusters = episode_signals.clusters(
            sample, self.basin_history, types, absence_is_known, moved, displaced
        )

        # Summaries that do not stand for strategies void the clusters, and at worst the variance.
        self._shows_method.update(not says_nothing(episode.summary) for episode in sample.won)
        self.caution = _SCATTERED if self._scattered(sample) else None
        if self._follows_tasks(types or 0):
            self.caution = _FOLLOWS_TASKS
        if self._shows_method[False] > _UNREAD * self._shows_method.total():
            self.caution = _NO_METHOD
            variance = Finding("unknown", _NO_METHOD, variance.estimate, wanted=_OWN_SUMMARY)
        if self.caution:
            note = "The clusters do not stand for the strategies here, so their count says nothing."
            clusters, types = Finding("unknown", note, clusters.estimate, wanted=_OWN_SUMMARY), None

        passes = episode_signals.pass_at_k(sample, now, previous, self.k if sample.judged else None)
        if stranded := self._stranded(sample):
            passes = replace(passes, near_its_best=False)
        if stranded and passes.reading == "healthy":
            note = f"{passes.note} But {stranded} tasks that only lost basins solved are unsolved."
            passes = replace(passes, reading="unknown", note=note, doubt=True)
        notes = [variance.note] if variance.diversity_fell else []
        if clusters.diversity_fell:
            notes.append(episode_signals.describe_lost_basins(sample, self.basin_history))
        return GenerationSignals(
            sample=sample,
            variance=variance,
            clusters=clusters,
            pass_at_k=passes,
            task_types=types,
            success=success(sample, pooled, self.has_failures),
            symptoms=self._symptoms[sample.number],
            diversity_notes=notes,
            narrower_attempts=narrowing(pooled),
        )

    def _stranded(self, sample: GenerationSample) -> int:
        """Count the unsolved tasks that only lost basins solved. Other gains can hide them."""
        solvers, lost = self.basin_history.solvers, self.basin_history.lost.keys()
        unsolved = [t for t, won in zip(sample.tasks, sample.successes, strict=True) if not won]
        once = [solvers[task] for task in unsolved if task in solvers]
        count = sum(by.total() > 2 and by.keys() <= lost for by in once)
        return count if count >= max(2, _STRANDED * len(sample.tasks)) else 0

    def _scattered(self, sample: GenerationSample) -> bool:
        """Whether most successes lie in basins that are too small to count."""
        held = sum(sample.basin_successes[b] for b in self.basin_history.counted[sample.number])
        return len(sample.won) >= _SUCCESSES_TO_TELL and held < len(sample.won) / 2

    def _follows_tasks(self, task_types: int) -> bool:
        """Whether most successes lie in basins that serve a single task."""
        solvers = self.basin_history.solvers
        totals, largest = Counter[int](), Counter[int]()
        for by in solvers.values():
            totals.update(by)
            for basin, count in by.items():
                largest[basin] = max(largest[basin], count)
        own = sum(total for basin, total in totals.items() if largest[basin] >= _OWN_TASK * total)
        return len(solvers) >= max(_TASKS_TO_TELL, 2 * task_types) and own > totals.total() / 2
