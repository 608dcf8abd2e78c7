"""Analyse a run, from a study or from anyone's logs, and assemble its `Diagnosis`."""

from collections import Counter
from functools import cached_property

from winnow.config.settings import DiversitySettings
from winnow.diagnosis.diversity.projection import Projection, variance
from winnow.diagnosis.diversity.strategy_map import StrategyMap
from winnow.diagnosis.summaries.excerpt import excerpts
from winnow.diagnosis.verdict import explain, jackknife, report_data
from winnow.diagnosis.verdict.decision import Decision, decide_each
from winnow.diagnosis.verdict.run import Run, Totals
from winnow.diagnosis.verdict.split_history import SplitHistory
from winnow.diagnosis.verdict.thresholds import LEAST_K
from winnow.records.diagnosis import Diagnosis, Generation, Point, SampleMeasures
from winnow.util.arrays import Vectors
from winnow.util.stats import Estimate


class Analysis:
    """The diagnosis of one run, and its maps. `steps` has a vector for each step of a summary."""

    def __init__(
        self,
        run: Run,
        steps: Vectors,
        settings: DiversitySettings,
        projection: Projection | None = None,
    ) -> None:
        self._run = run
        uses = (
            Counter(e.summary for e in (*run.generations.get(n, ()), *run.evaluations.get(n, ())))
            for n in sorted({*run.generations, *run.evaluations})
        )
        first = run.first_summaries()
        quoted = excerpts(run.generations, run.evaluations)
        self.map = StrategyMap(steps, first, uses, settings.basin_distance, projection, quoted)
        self._training = SplitHistory("training", run.generations, run, self.map, settings)
        self._evaluation = SplitHistory("evaluation", run.evaluations, run, self.map, settings)
        self._judged = self._evaluation if run.judge_evaluations else self._training

    @cached_property
    def diagnosis(self) -> Diagnosis:
        run, training, judged = self._run, self._training, self._judged
        splits = [split for split in (training, self._evaluation) if split.signals]
        if run.live_worlds:
            splits = [self._evaluation]
        # Diversity is read first from the judged split. pass@k is read first from a split with
        # attempts enough at each prompt, and of two such from the evaluation.
        for_diversity = sorted(splits, key=lambda split: split is not judged)
        for_pass_at_k = sorted(splits, key=lambda s: ((s.k or 0) < LEAST_K, s is training))
        entropy = run.entropy or judged.entropy() or training.entropy()
        numbers = list(training.signals)
        decisions = list(decide_each(numbers, for_diversity, for_pass_at_k, run.held_out, entropy))

        rows, last = list(map(self._row, numbers, decisions)), decisions[-1]
        earlier = [row.generation for row in rows if row.verdict != last.verdict]
        healthy = [row.generation for row in rows if row.verdict in ("steady", "pruning")]
        baseline = numbers[0] if last.verdict in ("warning", "collapse") else None
        last_healthy = max(healthy, default=baseline)
        basins, evaluated = report_data.basins(judged), run.judge_evaluations
        measures = [(r.generation, m) for r in rows if (m := r.evaluation if evaluated else r)]
        return Diagnosis(
            verdict=last.verdict,
            reasons=explain.reasons(last) if len(rows) > 1 else [last.headline],
            highlights=explain.highlights(measures, basins),
            began=min(n for n in numbers if not earlier or n > earlier[-1]),
            last_healthy=last_healthy,
            advice=explain.advice(last, run.loop, last_healthy),
            to_log=explain.to_log(last, len(rows)),
            judged_on="evaluation" if evaluated else "episodes",
            k=for_pass_at_k[0].k,
            generations=rows,
            basins=basins,
            motions=judged.basin_history.motions,
            motion_rates=report_data.motion_rates(judged),
            warnings=[judged.caution] if judged.caution else [],
        )

    def points(self, generation: int) -> list[Point]:
        """The map of one generation, its evaluation included."""
        found = (split.signals.get(generation) for split in (self._evaluation, self._training))
        return [point for s in found if s for point in report_data.points(s.sample, self.map)]

    def judged_points(self) -> list[list[Point]]:
        """Each generation's map, of the attempts on which the verdict is taken."""
        return [report_data.points(s.sample, self.map) for s in self._judged.signals.values()]

    def _row(self, number: int, decision: Decision) -> Generation:
        judged, totals = self._judged.latest(number), self._run.totals.get(number)
        evaluated = number in self._evaluation.signals
        return Generation(
            **dict(self._measures(self._training, number, totals)),
            generation=number,
            first_step=totals.first_step if totals else number,
            evaluation=self._measures(self._evaluation, number, None) if evaluated else None,
            task_types=judged.task_types if judged else None,
            signals={name: finding.signal() for name, finding in decision.findings.items()},
            diversity_fell=decision.diversity_fell,
            verdict=decision.verdict,
        )

    def _measures(self, split: SplitHistory, number: int, totals: Totals | None) -> SampleMeasures:
        sample = split.signals[number].sample
        successes = len(sample.won) if sample.judged else 0
        rate = Estimate()
        if split.has_failures and sample.judged:
            rate = jackknife.estimate(sample.success_rate, sample.tasks, is_rate=True)
        return SampleMeasures(
            episodes=totals.episodes if totals else len(sample.episodes),
            successes=totals.successes if totals else successes,
            analysed=len(sample.episodes),
            analysed_successes=successes,
            success_rate=rate,
            variance=variance(self.map.project(episode.summary for episode in sample.won)),
            robust_variance=split.signals[number].variance.estimate,
            within_prompt_variance=jackknife.estimate(sample.within_variance, sample.tasks),
            clusters=len(split.basin_history.counted[number]),
        )
