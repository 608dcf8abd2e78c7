"""Follow one kind of attempts, those of training or of evaluation, through the generations."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from winnow.config import DiversitySettings
from winnow.diversity.basins import Basins
from winnow.diversity.space import Space
from winnow.diversity.strategies import Strategy
from winnow.verdict import signals
from winnow.verdict.clusters import Clusters, clusters
from winnow.verdict.cohort import Cohort
from winnow.verdict.comparison import Comparison
from winnow.verdict.finding import Finding
from winnow.verdict.repertoire import Repertoire
from winnow.verdict.run import Measured, Run

_STRANDED = 0.05  # of the tasks
_OWN_TASK = 0.8  # of a basin's successes
_TASKS_TO_TELL = 10


@dataclass(frozen=True)
class Stop:
    """What was known of a track by one generation."""

    cohort: Cohort
    variance: signals.Spread
    clusters: Clusters
    pass_at_k: Finding


class Track:
    def __init__(
        self,
        attempts: Mapping[int, Sequence[Strategy]],
        run: Run,
        space: Space,
        basins: Basins,
        settings: DiversitySettings,
    ) -> None:
        cohorts = [
            Cohort(n, attempts[n], run, space, basins) for n in sorted(attempts) if attempts[n]
        ]
        self.repertoire = Repertoire(basins, settings)
        self.failures = any(len(cohort.won) < len(cohort.tried) for cohort in cohorts)
        self.k = (run.k or cohorts[0].usual_attempts()) if self.failures else None
        self.stops: dict[int, Stop] = {}
        self.follows_tasks = False
        last: list[Comparison] = []
        for position, cohort in enumerate(cohorts):
            earlier = [other for other in cohorts[:position] if other.judged == cohort.judged]
            now = [
                Comparison(other, cohort, bool(run.task_types), self.failures) for other in earlier
            ]
            self.repertoire.add(cohort, now)
            self.stops[cohort.number] = self._stop(cohort, now, last, run.task_types)
            last = now

    def latest(self, generation: int) -> Stop | None:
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
        self, cohort: Cohort, now: list[Comparison], last: list[Comparison], declared: int | None
    ) -> Stop:
        spread = signals.variance(cohort, now, last, self.failures)
        moved = spread.fell or any(pair.basis != "other prompts" for pair in now)
        count = clusters(cohort, self.repertoire, declared, self.failures, moved)
        self.follows_tasks = self._follows_tasks(count.task_types or 0)
        if self.follows_tasks:
            note = "The clusters follow the task and not the method, so their count says nothing."
            wanted = "A `summary` with each episode, that says how it worked and not on what."
            count = Clusters(Finding("unknown", note, count.finding.estimate, wanted=wanted))
        passes = signals.pass_at_k(cohort, now, last, self.k if cohort.judged else None)
        if passes.reading == "healthy" and (stranded := self._stranded(cohort)):
            note = f"{passes.note} But {stranded} tasks that only lost basins solved are unsolved."
            passes = replace(passes, reading="unknown", note=note, doubt=True)
        return Stop(cohort, spread, count, passes)

    def _stranded(self, cohort: Cohort) -> int:
        """Gains on other tasks can hide these from pass@k."""
        solvers, lost = self.repertoire.solvers, self.repertoire.lost.keys()
        unsolved = [t for t, won in zip(cohort.tasks, cohort.successes, strict=True) if not won]
        once = [solvers[task] for task in unsolved if task in solvers]
        count = sum(by.total() > 2 and by.keys() <= lost for by in once)
        return count if count >= max(2, _STRANDED * len(cohort.tasks)) else 0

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
