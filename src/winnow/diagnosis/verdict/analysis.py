"""Analyse a run, from a study or from anyone's logs, and assemble its `Diagnosis`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

from winnow.config.settings import DiversitySettings
from winnow.diagnosis.diversity.projection import Projection, variance
from winnow.diagnosis.diversity.strategy_map import StrategyMap
from winnow.diagnosis.replies.measures import measures_of
from winnow.diagnosis.summaries.excerpt import excerpts
from winnow.diagnosis.verdict import explain, highlights, jackknife, report_data
from winnow.diagnosis.verdict.ability import ability_series, choose_checkpoint
from winnow.diagnosis.verdict.decision import HEALTHY, STALLED, Decision, decide_each
from winnow.diagnosis.verdict.evidence import gather_evidence
from winnow.diagnosis.verdict.reply_history import opening
from winnow.diagnosis.verdict.run import Run, SeriesPoint, Totals
from winnow.diagnosis.verdict.split_history import SplitHistory
from winnow.diagnosis.verdict.thresholds import LEAST_K
from winnow.records.diagnosis import (
    Diagnosis,
    FirstEvaluation,
    Generation,
    Opening,
    Point,
    ReplyMeasures,
    SampleMeasures,
)
from winnow.util.arrays import Vectors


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
        evidence = gather_evidence(run, training, for_diversity, for_pass_at_k, entropy)
        numbers, decisions = list(training.signals), list(decide_each(evidence))

        rows, last = list(map(self._row, numbers, decisions)), decisions[-1]
        earlier = [row.generation for row in rows if row.verdict != last.verdict]
        began = min(n for n in numbers if not earlier or n > earlier[-1])
        healthy = [row.generation for row in rows if row.verdict in HEALTHY]
        ability = ability_series(run, training, self._evaluation, for_pass_at_k[0], last)
        # Where nothing points to a fall, an earlier score that is best by chance is no better.
        doubted = any(
            finding.doubt for finding in (*last.evidence.ability, *last.findings.values())
        )
        sound = last.verdict in HEALTHY or (last.verdict == "inconclusive" and not doubted)
        # A model can have its best score after it has collapsed, on the tasks that it has left.
        collapsed_in = began if last.verdict == "collapse" else None
        checkpoint = choose_checkpoint(run, ability, sound, collapsed_in)
        if last.headline == STALLED:
            checkpoint = None
        causes = explain.causes(last)
        diagnosis = Diagnosis(
            verdict=last.verdict,
            reasons=explain.reasons(last) if len(rows) > 1 else [last.headline],
            highlights=[],
            began=began,
            last_healthy=max(healthy, default=None),
            advice=explain.advice(last, causes, run.loop, checkpoint),
            to_log=explain.to_log(last, len(rows)),
            judged_on="evaluation" if run.judge_evaluations else "episodes",
            k=for_pass_at_k[0].k,
            generations=rows,
            basins=report_data.basins(judged),
            motions=judged.basin_history.motions,
            motion_rates=report_data.motion_rates(judged),
            warnings=[judged.caution] if judged.caution else [],
            unit=run.unit,
            rests_on=last.grounds,
            not_measured=explain.not_measured(rows, run.held_out_name),
            ability=ability,
            checkpoint=checkpoint,
            causes=causes,
            opening=self._opening(),
            first_evaluation=self._first_evaluation(),
        )
        diagnosis.highlights = highlights.highlights(diagnosis, judged, run.live_worlds)
        return diagnosis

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
            success=decision.success.signal(),
            diversity_fell=decision.evidence.diversity_fell,
            verdict=decision.verdict,
            cause=next((cause.text for cause in explain.causes(decision)), None),
        )

    def _measures(self, split: SplitHistory, number: int, totals: Totals | None) -> SampleMeasures:
        sample = split.signals[number].sample
        successes = len(sample.won) if sample.judged else 0
        unknown = sum(episode.success is None for episode in sample.episodes)
        replies = measures_of(sample.episodes)
        return SampleMeasures(
            episodes=totals.episodes if totals else len(sample.episodes),
            successes=totals.successes if totals else successes,
            analysed=len(sample.episodes),
            analysed_successes=successes,
            success_rate=split.signals[number].success.estimate,
            variance=variance(self.map.project(episode.summary for episode in sample.won)),
            robust_variance=split.signals[number].variance.estimate,
            within_prompt_variance=jackknife.variance_estimate(
                sample.within_variance, sample.tasks, sample.solved_tasks
            ),
            clusters=len(split.basin_history.counted[number]),
            unknown_outcomes=totals.unknown_outcomes if totals else unknown,
            replies=self._with_logged(replies, number) if split is self._training else replies,
        )

    def _with_logged(self, replies: ReplyMeasures, number: int) -> ReplyMeasures:
        """Fill in from the trainer's metrics what the episodes do not say."""

        def at(series: Mapping[str, Sequence[SeriesPoint]]) -> dict[str, float]:
            return {n: p.value for n, ps in series.items() for p in ps if p.generation == number}

        known = at(self._run.logged_measures) | replies.model_dump(exclude_none=True)
        rewards = at(self._run.logged_reward_parts) | replies.rewards
        return ReplyMeasures.model_validate(known | {"rewards": rewards})

    def _opening(self) -> Opening | None:
        if found := opening({n: s.sample.episodes for n, s in self._judged.signals.items()}):
            return Opening(**dict(found[0]), replies=measures_of(found[1]))
        return None

    def _first_evaluation(self) -> FirstEvaluation | None:
        step = min(self._evaluation.signals, default=None)
        if step is None or step in self._training.signals:
            return None
        return FirstEvaluation(step=step, **dict(self._measures(self._evaluation, step, None)))
