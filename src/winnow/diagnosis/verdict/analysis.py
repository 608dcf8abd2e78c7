"""The one analysis, for a study and for anyone's logs."""

from collections import Counter
from functools import cached_property

from winnow.config.settings import DiversitySettings
from winnow.diagnosis.diversity import projection as paper
from winnow.diagnosis.diversity.clustering import Basins
from winnow.diagnosis.diversity.space import Space
from winnow.diagnosis.verdict import significance as jackknife
from winnow.diagnosis.verdict import strategy_map as atlas
from winnow.diagnosis.verdict.decision import OF_COLLAPSE, Evidence, Source, weigh
from winnow.diagnosis.verdict.explain import advice, highlights
from winnow.diagnosis.verdict.finding import Finding
from winnow.diagnosis.verdict.run import Run, Totals
from winnow.diagnosis.verdict.split_history import GenerationSignals, SplitHistory
from winnow.diagnosis.verdict.thresholds import LEAST_K
from winnow.records.diagnosis import Diagnosis, Generation, Point, SampleMeasures
from winnow.util.arrays import Vectors
from winnow.util.stats import Estimate


class Analysis:
    def __init__(
        self,
        run: Run,
        steps: Vectors,
        settings: DiversitySettings,
        projection: paper.Projection | None = None,
    ) -> None:
        self._run = run
        first = run.first_summaries()
        self.space = Space(steps, first)
        self.project = projection or paper.Projection.fit(self.space.place(first))
        self._basins = Basins(self.space, settings.basin_distance)
        for number in sorted({*run.generations, *run.evaluations}):
            both = (*run.generations.get(number, ()), *run.evaluations.get(number, ()))
            self._basins.add(Counter(strategy.summary for strategy in both))
        self._training, self._evaluation = (
            SplitHistory(attempts, run, self.space, self._basins, settings)
            for attempts in (run.generations, run.evaluations)
        )
        self._judged = self._evaluation if run.judge_evaluations else self._training
        self._entropy = run.entropy or self._judged.entropy() or self._training.entropy()
        sources = [Source("training", self._training), Source("evaluation", self._evaluation)]
        sources = sources[1:] if run.live_worlds else [s for s in sources if s.track.stops]
        self._diversity = sorted(sources, key=lambda source: source.track is not self._judged)
        self._passes = sorted(
            sources, key=lambda s: ((s.track.k or 0) < LEAST_K, s.track is self._training)
        )

    @cached_property
    def diagnosis(self) -> Diagnosis:
        numbers = list(self._training.stops)
        weighed = list(
            weigh(numbers, self._diversity, self._passes, self._run.held_out, self._entropy)
        )
        rows = list(map(self._row, numbers, weighed))
        last, (findings, _, successes, decision) = rows[-1], weighed[-1]
        earlier = [row.generation for row in rows if row.verdict != last.verdict]
        healthy = [row.generation for row in rows if row.verdict in ("steady", "pruning")]
        if last.verdict in ("warning", "collapse") and not healthy:
            healthy = [rows[0].generation]  # the baseline
        last_healthy = max(healthy, default=None)
        to_log = [finding.wanted for finding in findings.values() if finding.wanted]
        if last.verdict == "inconclusive":
            enough = f"300 or more successes in each generation; the last has {successes}."
            to_log[:0] = ["Two or more generations."] * (len(rows) == 1)
            to_log += [enough] * (successes < 300)
        basins, apart = atlas.basins(self._judged), self._run.judge_evaluations
        measures = [(row.generation, m) for row in rows if (m := row.evaluation if apart else row)]
        return Diagnosis(
            verdict=last.verdict,
            reasons=[decision.headline, *(_reasons(findings) if len(rows) > 1 else [])],
            highlights=highlights(measures, basins),
            began=min(n for n in numbers if not earlier or n > earlier[-1]),
            last_healthy=last_healthy,
            advice=advice(last.verdict, findings, self._run.loop, last_healthy),
            to_log=list(dict.fromkeys(to_log)),
            judged_on="evaluation" if apart else "episodes",
            k=self._passes[0].track.k,
            generations=rows,
            basins=basins,
            motions=self._judged.repertoire.motions,
            motion_rates=atlas.motion_rates(self._judged),
            warnings=[caution] if (caution := self._judged.caution) else [],
        )

    def points(self, generation: int) -> list[Point]:
        """The map of one generation, its evaluation included."""
        tracks = (self._evaluation, self._training)
        cohorts = [track.stops[generation].cohort for track in tracks if generation in track.stops]
        return [p for c in cohorts for p in atlas.points(c, self.space, self.project, self._basins)]

    def judged_points(self) -> list[list[Point]]:
        """The maps of the attempts on which the verdict is taken."""
        cohorts = [stop.cohort for stop in self._judged.stops.values()]
        return [atlas.points(cohort, self.space, self.project, self._basins) for cohort in cohorts]

    def _row(self, number: int, evidence: Evidence) -> Generation:
        stop = self._judged.latest(number)
        totals = self._run.totals.get(number)
        evaluated = self._evaluation.stops.get(number)
        return Generation(
            **dict(self._measures(self._training, self._training.stops[number], totals)),
            generation=number,
            first_step=totals.first_step if totals else number,
            evaluation=self._measures(self._evaluation, evaluated, None) if evaluated else None,
            task_types=stop.clusters.task_types if stop else None,
            signals={name: finding.signal() for name, finding in evidence.findings.items()},
            diversity_fell=evidence.fell,
            verdict=evidence.decision.verdict,
        )

    def _measures(
        self, track: SplitHistory, stop: GenerationSignals, totals: Totals | None
    ) -> SampleMeasures:
        cohort = stop.cohort
        rated = track.failures and cohort.judged
        return SampleMeasures(
            episodes=totals.episodes if totals else len(cohort.strategies),
            successes=totals.successes if totals else len(cohort.won) * cohort.judged,
            analysed=len(cohort.strategies),
            analysed_successes=len(cohort.won) * cohort.judged,
            success_rate=jackknife.rate(cohort.success_rate, cohort.tasks) if rated else Estimate(),
            variance=paper.variance(self.project(self.space.place(s.summary for s in cohort.won))),
            robust_variance=stop.variance.finding.estimate,
            within_prompt_variance=jackknife.estimate(cohort.within_variance, cohort.tasks),
            clusters=len(track.repertoire.counted[cohort.number]),
        )


def _reasons(findings: dict[str, Finding]) -> list[str]:
    """Alarms first, then doubts, then the rest."""

    def rank(name: str) -> tuple[bool, ...]:
        finding = findings[name]
        alarm = finding.reading == "collapsing"
        return not (alarm and name in OF_COLLAPSE), not alarm, not finding.doubt

    return [findings[name].note for name in sorted(findings, key=rank)]
