"""Basins from generation to generation: which count, which were lost, and which are new."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from winnow.config.settings import DiversitySettings
from winnow.diagnosis.diversity.clustering import SCATTERED, Basins
from winnow.diagnosis.verdict import thresholds as limit
from winnow.diagnosis.verdict.comparison import Comparison
from winnow.diagnosis.verdict.sample import GenerationSample
from winnow.diagnosis.verdict.significance import wilson
from winnow.records.diagnosis import Motion
from winnow.util.arrays import Array
from winnow.util.stats import Estimate

Key = TypeVar("Key", bound=Hashable)
_SOLVED = 3  # successes, for a task type to count as solved


class ShiftDetector(Generic[Key]):
    """Which basins or task types moved fourfold, twice running or beyond all doubt."""

    def __init__(
        self, hits: Callable[[GenerationSample, Sequence[Key]], Array], rising: bool
    ) -> None:
        self._hits, self._rising = hits, rising
        self._last: set[tuple[int, Key]] = set()
        self.suspects: set[Key] = set()
        self.sure: dict[Key, Comparison] = {}

    def look(self, candidates: Sequence[tuple[Comparison, list[Key]]]) -> None:
        seen: set[tuple[int, Key]] = set()
        self.suspects, self.sure = set(), {}
        for pair, keys in candidates:
            if not keys:
                continue
            shift = pair.shift(lambda cohort, keys=keys: self._hits(cohort, keys))  # type: ignore[misc]
            for key, high, low, sureness in zip(keys, *shift, strict=True):
                if self._rising:
                    high, low, sureness = low, high, -sureness
                if low > limit.LOST_TO * high or sureness < limit.RULED_OUT:
                    continue
                self.suspects.add(key)
                if pair.trusted and sureness >= limit.TWICE:
                    seen.add(mark := (pair.before.number, key))
                    if sureness >= limit.ONCE or mark in self._last:
                        self.sure.setdefault(key, pair)
        self._last = seen


class BasinHistory:
    def __init__(self, basins: Basins, settings: DiversitySettings) -> None:
        self.basins, self._settings = basins, settings
        self.counted: dict[int, set[int]] = {}  # by generation
        self.leaders: dict[int, int] = {}  # how many basins lead a task type, by generation
        self.lost: dict[int, int] = {}  # each basin that is lost now, and since when
        self.motions: list[Motion] = []
        self.solved: dict[str, float] = {}  # each task type's best rate of success
        self.solvers: dict[str, Counter[int]] = defaultdict(Counter)  # each task's successes
        self.falling = ShiftDetector(GenerationSample.hits, rising=False)
        self.failing = ShiftDetector(GenerationSample.type_hits, rising=False)
        self._rising = ShiftDetector(GenerationSample.hits, rising=True)
        self._nucleated: set[int] = set()

    def add(self, cohort: GenerationSample, pairs: Sequence[Comparison]) -> None:
        leading = self._leading(cohort)
        self.leaders[cohort.number] = len(leading)
        present = self._present(cohort, leading)
        large = {b for b in present if _share(cohort, b) >= limit.LOST_BELOW}
        self.falling.look([(p, sorted(self.counted[p.before.number] - large)) for p in pairs])
        self.failing.look([(pair, sorted(_solved(pair.before))) for pair in pairs])
        self._rising.look([(pair, self._newcomers(pair, present)) for pair in pairs])
        for basin in sorted((self.lost.keys() & large) | self._rising.sure.keys()):
            self.lost.pop(basin, None)
            self._nucleated.add(basin)
            self.motions.append(self._motion(cohort, "nucleation", basin))
        gone = {b: pair for b, pair in self.falling.sure.items() if b not in self.lost}
        self.lost |= dict.fromkeys(gone, cohort.number)
        self.counted[cohort.number] = present - self.lost.keys()
        for basin, pair in sorted(gone.items()):
            heir = self._heir(basin, pair)
            kind = "dissipation" if heir is None else "consolidation"
            self.motions.append(self._motion(cohort, kind, basin, heir))
        for name, rate in _solved(cohort).items():
            self.solved[name] = max(rate, self.solved.get(name, 0))
        for strategy in cohort.won:
            self.solvers[strategy.task_id][self.basins.of[strategy.summary]] += 1

    def count(self, cohort: GenerationSample) -> Estimate:
        """The interval spans the basins that could lie on either side of the least share."""
        counted, least = self.counted[cohort.number], self._settings.basin_share
        known = set().union(*self.counted.values()) - self.lost.keys()
        bounds = {b: wilson(_share(cohort, b), max(1, len(cohort.won))) for b in known}
        low = sum(bounds[basin][0] >= least for basin in counted)
        high = sum(basin in counted or bounds[basin][1] >= least for basin in known)
        return Estimate(value=len(counted), low=max(low, min(1, len(counted))), high=high)

    def only_solved_by(self, basin: int) -> list[str]:
        """Tasks that this lost basin solved, and no basin that is left."""
        solved = (task for task, by in self.solvers.items() if basin in by)
        return sorted(task for task in solved if self.solvers[task].keys() <= self.lost.keys())

    def _present(self, cohort: GenerationSample, leading: set[int]) -> set[int]:
        """A threshold on the share, unlike one on the count, does not move with the sample."""
        counts = {basin: n for basin, n in cohort.basin_successes.items() if basin != SCATTERED}
        least = max(2, self._settings.basin_share * len(cohort.won))
        present = {basin for basin, count in counts.items() if count >= least} | leading
        return present or set(sorted(counts, key=lambda basin: (-counts[basin], basin))[:1])

    def _leading(self, cohort: GenerationSample) -> set[int]:
        """The basins that are the main strategy of a task type."""
        by_type: dict[str, Counter[int]] = defaultdict(Counter)
        for strategy in cohort.won:
            if name := cohort.types[cohort.index[strategy.task_id]]:
                by_type[name][self.basins.of[strategy.summary]] += 1
        tops = ((min(by, key=lambda b: (-by[b], b)), by) for by in by_type.values())
        return {b for b, by in tops if by[b] >= max(2, limit.LEADS_TYPE * by.total())} - {SCATTERED}

    def _newcomers(self, pair: Comparison, present: set[int]) -> list[int]:
        """Basins that would have shown in the earlier generation, had they been as common."""
        since = pair.before.number
        old = {b for number, basins in self.counted.items() if number <= since for b in basins}
        return [
            basin
            for basin in sorted(present)
            if (
                self.lost[basin] <= since
                if basin in self.lost
                else basin not in old | self._nucleated
            )
            and _share(pair.before, basin) <= limit.LOST_TO * _share(pair.after, basin)
            and _share(pair.after, basin) * len(pair.before.won) >= _SOLVED
        ]

    def _heir(self, basin: int, pair: Comparison) -> int | None:
        """The nearest neighbour that gained as this basin emptied."""
        gainers = [
            other
            for other in sorted(self.counted[pair.after.number])
            if _share(pair.after, other) > _share(pair.before, other)
            and self.basins.distance(basin, other) <= 2 * self._settings.basin_distance
        ]
        return min(gainers, key=lambda other: self.basins.distance(basin, other), default=None)

    def _motion(
        self, cohort: GenerationSample, kind: str, basin: int, heir: int | None = None
    ) -> Motion:
        names = self.basins.names
        into = None if heir is None else names[heir]
        fields = {"generation": cohort.number, "kind": kind, "basin": names[basin], "into": into}
        return Motion.model_validate(fields)


def _share(cohort: GenerationSample, basin: int) -> float:
    return cohort.basin_successes[basin] / max(1, len(cohort.won))


def type_totals(cohort: GenerationSample) -> dict[str, tuple[float, float]]:
    """Each task type's attempts and successes."""
    totals: dict[str, tuple[float, float]] = {}
    for name, attempts, won in zip(cohort.types, cohort.attempts, cohort.successes, strict=True):
        if name:
            before = totals.get(name, (0.0, 0.0))
            totals[name] = before[0] + attempts, before[1] + won
    return totals


def _solved(cohort: GenerationSample) -> dict[str, float]:
    return {name: won / n for name, (n, won) in type_totals(cohort).items() if won >= _SOLVED}
