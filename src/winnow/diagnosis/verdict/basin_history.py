"""Follow basins through the generations: which count, which are lost, and which are new."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from winnow.config.settings import DiversitySettings
from winnow.diagnosis.diversity.clustering import SCATTERED, Basins
from winnow.diagnosis.verdict import thresholds
from winnow.diagnosis.verdict.comparison import Comparison
from winnow.diagnosis.verdict.jackknife import wilson
from winnow.diagnosis.verdict.sample import GenerationSample
from winnow.records.diagnosis import Motion, MotionKind
from winnow.util.arrays import Array
from winnow.util.intervals import AMOUNT
from winnow.util.stats import Estimate, mended

Key = TypeVar("Key", bound=Hashable)
_SOLVED = 3  # successes, for a task type to count as solved
_EXPECTED = 5  # successes at its best rate, for a task type to count as still on offer


class ShiftDetector(Generic[Key]):
    """Detects basins or task types whose rate of success fell, or rose, fourfold beyond chance."""

    def __init__(
        self, hits: Callable[[GenerationSample, Sequence[Key]], Array], rising: bool
    ) -> None:
        self._hits, self._rising = hits, rising
        self._seen_last: set[tuple[int, Key]] = set()
        self.suspects: set[Key] = set()  # these may have moved
        self.confirmed: dict[Key, Comparison] = {}  # these did, as this comparison shows

    def update(self, candidates: Sequence[tuple[Comparison, list[Key]]]) -> None:
        """Test a new generation, given each comparison with the keys to test in it."""
        seen: set[tuple[int, Key]] = set()
        self.suspects, self.confirmed = set(), {}
        for pair, keys in candidates:
            if not keys:
                continue
            shift = pair.shift(lambda sample, keys=keys: self._hits(sample, keys))  # type: ignore[misc]
            for key, high, low, z_score, _ in zip(keys, *shift, strict=True):
                if self._rising:
                    high, low, z_score = low, high, -z_score
                if not (low <= thresholds.LOST_TO * high and z_score >= thresholds.Z_RULED_OUT):
                    continue
                self.suspects.add(key)
                if pair.trusted and z_score >= thresholds.Z_CONSECUTIVE:
                    seen.add(mark := (pair.before.number, key))
                    if z_score >= thresholds.Z_SINGLE or mark in self._seen_last:
                        self.confirmed.setdefault(key, pair)
        self._seen_last = seen


class BasinHistory:
    """The state of one split's basins, after the generations that were added so far."""

    def __init__(self, basins: Basins, settings: DiversitySettings) -> None:
        self.basins, self._settings = basins, settings
        self.counted: dict[int, set[int]] = {}  # by generation
        self.leaders: dict[int, int] = {}  # how many basins lead a task type, by generation
        self.lost: dict[int, int] = {}  # each basin that is lost now, and since when
        self.motions: list[Motion] = []
        self.best_rates: dict[str, float] = {}  # of success, for each task type ever solved
        self.solvers: dict[str, Counter[int]] = defaultdict(Counter)  # each task's wins by basin
        self.fading_basins = ShiftDetector(GenerationSample.basin_hits, rising=False)
        self.failing_types = ShiftDetector(GenerationSample.type_hits, rising=False)
        self._rising_basins = ShiftDetector(GenerationSample.basin_hits, rising=True)
        self._nucleated: set[int] = set()

    def add(self, sample: GenerationSample, pairs: Sequence[Comparison]) -> None:
        """Take in the next generation. `pairs` compares it with each earlier one."""
        leading = self._leading(sample)
        self.leaders[sample.number] = len(leading)
        present = self._present(sample, leading)
        large = {b for b in present if sample.share(b) >= thresholds.LOST_BELOW}
        small = [(pair, sorted(self.counted[pair.before.number] - large)) for pair in pairs]
        self.fading_basins.update(small)
        self.failing_types.update([(pair, sorted(_solved(pair.before))) for pair in pairs])
        self._rising_basins.update([(pair, self._newcomers(pair, present)) for pair in pairs])
        for basin in sorted((self.lost.keys() & large) | self._rising_basins.confirmed.keys()):
            self.lost.pop(basin, None)
            self._nucleated.add(basin)
            self._record(sample, "nucleation", basin)
        gone = {b: pair for b, pair in self.fading_basins.confirmed.items() if b not in self.lost}
        self.lost |= dict.fromkeys(gone, sample.number)
        self.counted[sample.number] = present - self.lost.keys()
        for basin, pair in sorted(gone.items()):
            heir = self._heir(basin, pair)
            self._record(sample, "dissipation" if heir is None else "consolidation", basin, heir)
        for name, rate in _solved(sample).items():
            self.best_rates[name] = max(rate, self.best_rates.get(name, 0))
        for episode in sample.won:
            self.solvers[episode.task_id][self.basins.of[episode.summary]] += 1

    def count(self, sample: GenerationSample) -> Estimate:
        """Count the clusters. The interval spans the basins too near the least share to call."""
        counted, least = self.counted[sample.number], self._settings.basin_share
        if not sample.won:
            return Estimate(value=0)
        known = set().union(*self.counted.values()) - self.lost.keys()
        bounds = {b: wilson(sample.share(b), len(sample.won)) for b in known}
        low = sum(bounds[basin][0] >= least for basin in counted)
        high = sum(basin in counted or bounds[basin][1] >= least for basin in known)
        high += wilson(0, len(sample.won))[1] >= least  # so few successes could miss a basin
        low = max(low, min(1, len(counted)))
        return mended(Estimate(value=len(counted), low=low, high=high), AMOUNT)

    def types_on_offer(self, sample: GenerationSample) -> int | None:
        """Count the task types that were once solved, and are posed often enough to show it."""
        if not sample.type_totals:
            return None
        posed = {name: attempts for name, (attempts, _) in sample.type_totals.items()}
        return sum(
            bool(posed.get(name, 0) * rate >= _EXPECTED) for name, rate in self.best_rates.items()
        )

    def only_solved_by(self, basin: int) -> list[str]:
        """Tasks that this lost basin solved, and no basin that is left."""
        solved = (task for task, by in self.solvers.items() if basin in by)
        return sorted(task for task in solved if self.solvers[task].keys() <= self.lost.keys())

    def _present(self, sample: GenerationSample, leading: set[int]) -> set[int]:
        """The basins that are large enough to count: by their share, so at any sample size."""
        counts = {basin: n for basin, n in sample.basin_successes.items() if basin != SCATTERED}
        least = max(2, self._settings.basin_share * len(sample.won))
        present = {basin for basin, count in counts.items() if count >= least} | leading
        return present or set(sorted(counts, key=lambda basin: (-counts[basin], basin))[:1])

    def _leading(self, sample: GenerationSample) -> set[int]:
        """The basins that are the main strategy of a task type."""
        by_type: dict[str, Counter[int]] = defaultdict(Counter)
        for episode in sample.won:
            if name := sample.types[sample.index[episode.task_id]]:
                by_type[name][self.basins.of[episode.summary]] += 1
        tops = ((min(by, key=lambda b: (-by[b], b)), by) for by in by_type.values())
        leaders = {b for b, by in tops if by[b] >= max(2, thresholds.LEADS_TYPE * by.total())}
        return leaders - {SCATTERED}

    def _newcomers(self, pair: Comparison, present: set[int]) -> list[int]:
        """Basins that would have shown in the earlier generation, had they been as common."""
        since = pair.before.number
        old = {b for number, basins in self.counted.items() if number <= since for b in basins}
        never_counted = present - old - self._nucleated - self.lost.keys()
        lost_by_then = {basin for basin, lost_in in self.lost.items() if lost_in <= since}
        return [
            basin
            for basin in sorted(never_counted | (present & lost_by_then))
            if pair.before.share(basin) <= thresholds.LOST_TO * pair.after.share(basin)
            and pair.after.share(basin) * len(pair.before.won) >= _SOLVED
        ]

    def _heir(self, basin: int, pair: Comparison) -> int | None:
        """The nearest neighbour that gained as this basin emptied."""
        gainers = [
            other
            for other in sorted(self.counted[pair.after.number])
            if pair.after.share(other) > pair.before.share(other)
            and self.basins.distance(basin, other) <= 2 * self._settings.basin_distance
        ]
        return min(gainers, key=lambda other: self.basins.distance(basin, other), default=None)

    def _record(
        self, sample: GenerationSample, kind: MotionKind, basin: int, heir: int | None = None
    ) -> None:
        names = self.basins.names
        name, into = names[basin], None if heir is None else names[heir]
        self.motions.append(Motion(generation=sample.number, kind=kind, basin=name, into=into))


def _solved(sample: GenerationSample) -> dict[str, float]:
    """The rate of success of each task type that is solved in this generation."""
    return {name: won / n for name, (n, won) in sample.type_totals.items() if won >= _SOLVED}
