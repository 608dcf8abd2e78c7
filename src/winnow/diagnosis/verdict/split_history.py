"""Follow one kind of attempts, those of training or of evaluation, through the generations."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from winnow.config.settings import DiversitySettings
from winnow.diagnosis.diversity.clustering import Basins
from winnow.diagnosis.diversity.space import Space
from winnow.diagnosis.summaries.steps import says_nothing
from winnow.diagnosis.verdict import episode_signals as signals
from winnow.diagnosis.verdict.basin_history import BasinHistory
from winnow.diagnosis.verdict.comparison import Comparison
from winnow.diagnosis.verdict.episode_signals import Clusters, clusters
from winnow.diagnosis.verdict.finding import Finding
from winnow.diagnosis.verdict.run import Measured, Run
from winnow.diagnosis.verdict.sample import GenerationSample
from winnow.diagnosis.verdict.thresholds import LEAST_K
from winnow.records.diagnosis import EpisodeSummary

_STRANDED = 0.05  # of the tasks
_OWN_TASK = 0.8  # of a basin's successes
_TASKS_TO_TELL = 10
_SUCCESSES_TO_TELL = 100
_UNREAD = 0.9  # of the successes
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
    "No method shows in nearly any success: they are bare answers, or in a language or form that "
    "winnow does not summarise."
)


@dataclass(frozen=True)
class GenerationSignals:
    """What was known of a track by one generation."""

    cohort: GenerationSample
    variance: signals.Narrowing
    clusters: Clusters
    pass_at_k: Finding


class SplitHistory:
    def __init__(
        self,
        attempts: Mapping[int, Sequence[EpisodeSummary]],
        run: Run,
        space: Space,
        basins: Basins,
        settings: DiversitySettings,
    ) -> None:
        cohorts = [
            GenerationSample(n, attempts[n], run, space, basins)
            for n in sorted(attempts)
            if attempts[n]
        ]
        self.repertoire = BasinHistory(basins, settings)
        self.failures = any(len(cohort.won) < len(cohort.tried) for cohort in cohorts)
        self.k: int | None = None
        self._telling = Counter[bool]()  # whether each success so far has a telling summary
        self.stops: dict[int, GenerationSignals] = {}
        self.caution: str | None = None  # why the summaries cannot be relied on
        last: list[Comparison] = []
        for position, cohort in enumerate(cohorts):
            earlier = [other for other in cohorts[:position] if other.judged == cohort.judged]
            now = [
                Comparison(other, cohort, bool(run.task_types), self.failures) for other in earlier
            ]
            self.repertoire.add(cohort, now)
            if self.failures and (self.k or 0) < LEAST_K:
                self.k = min(run.k or cohort.usual_attempts(), int(cohort.attempts.max()))
            self.stops[cohort.number] = self._stop(cohort, now, last, run.task_types)
            last = now

    def latest(self, generation: int) -> GenerationSignals | None:
        return next((s for n, s in reversed(self.stops.items()) if n <= generation), None)

    def entropy(self) -> list[Measured]:
        """The mean over tasks, where the episodes record it."""
        points = []
        for number, stop in self.stops.items():
            by_task = defaultdict(list)
            for strategy in stop.cohort.strategies:
                if strategy.entropy is not None:
                    by_task[strategy.task_id].append(strategy.entropy)
            if len(means := np.array([np.mean(by_task[task]) for task in sorted(by_task)])):
                error = float(means.std() / np.sqrt(len(means) - 1)) if len(means) > 1 else None
                points.append(Measured(number, float(means.mean()), error))
        return points

    def _stop(
        self,
        cohort: GenerationSample,
        now: list[Comparison],
        last: list[Comparison],
        declared: int | None,
    ) -> GenerationSignals:
        spread = signals.variance(cohort, now, last, self.failures)
        moved = spread.fell or any(pair.basis != "other prompts" for pair in now)
        count = clusters(cohort, self.repertoire, declared, self.failures, moved)
        self._telling.update(not says_nothing(strategy.summary) for strategy in cohort.won)
        self.caution = _SCATTERED if self._scattered(cohort) else None
        if self._follows_tasks(count.task_types or 0):
            self.caution = _FOLLOWS_TASKS
        if self._telling[False] > _UNREAD * self._telling.total():
            self.caution = _NO_METHOD
            unread = Finding("unknown", _NO_METHOD, spread.finding.estimate, wanted=_OWN_SUMMARY)
            spread = signals.Narrowing(unread)
        if self.caution:
            note = "The clusters do not stand for the strategies here, so their count says nothing."
            count = Clusters(Finding("unknown", note, count.finding.estimate, wanted=_OWN_SUMMARY))
        passes = signals.pass_at_k(cohort, now, last, self.k if cohort.judged else None)
        if passes.reading == "healthy" and (stranded := self._stranded(cohort)):
            note = f"{passes.note} But {stranded} tasks that only lost basins solved are unsolved."
            passes = replace(passes, reading="unknown", note=note, doubt=True)
        if passes.reading == "unknown" and not passes.doubt and self.failures:
            passes = signals.with_success(passes, now)
        return GenerationSignals(cohort, spread, count, passes)

    def _stranded(self, cohort: GenerationSample) -> int:
        """Gains on other tasks can hide these from pass@k."""
        solvers, lost = self.repertoire.solvers, self.repertoire.lost.keys()
        unsolved = [t for t, won in zip(cohort.tasks, cohort.successes, strict=True) if not won]
        once = [solvers[task] for task in unsolved if task in solvers]
        count = sum(by.total() > 2 and by.keys() <= lost for by in once)
        return count if count >= max(2, _STRANDED * len(cohort.tasks)) else 0

    def _scattered(self, cohort: GenerationSample) -> bool:
        held = sum(cohort.basin_successes[b] for b in self.repertoire.counted[cohort.number])
        return len(cohort.won) >= _SUCCESSES_TO_TELL and held < len(cohort.won) / 2

    def _follows_tasks(self, task_types: int) -> bool:
        """Whether most successes lie in basins that serve a single task."""
        solvers = self.repertoire.solvers
        totals, largest = Counter[int](), Counter[int]()
        for by in solvers.values():
            totals.update(by)
            for basin, count in by.items():
                largest[basin] = max(largest[basin], count)
        own = sum(total for basin, total in totals.items() if largest[basin] >= _OWN_TASK * total)
        return len(solvers) >= max(_TASKS_TO_TELL, 2 * task_types) and own > totals.total() / 2
