"""Measure a study's generation: its diversity on unseen and live worlds, and the verdict."""

from collections.abc import Sequence

from winnow.config.settings import DiversitySettings
from winnow.diagnosis.diversity import projection
from winnow.diagnosis.verdict.analysis import Analysis
from winnow.diagnosis.verdict.run import Loop, Run, SeriesPoint
from winnow.records import Split
from winnow.records.diagnosis import Diversity, EpisodeSummary, SampleMeasures, Spread
from winnow.records.evaluation import Evaluation
from winnow.util.arrays import Vectors


def diversity(
    generations: Sequence[Sequence[EpisodeSummary]],
    evaluations: Sequence[Evaluation],
    steps: Vectors,
    project: projection.Projection,
    settings: DiversitySettings,
    loop: Loop = "rejection",
) -> Diversity:
    """Measure the last of a lineage's generations so far. The verdict is on unseen worlds."""

    def of_split(split: Split) -> dict[int, list[EpisodeSummary]]:
        return {n: [s for s in group if s.split == split] for n, group in enumerate(generations, 1)}

    run = Run(
        generations=of_split("rollout"),
        evaluations=of_split("evaluation"),
        judge_evaluations=True,
        live_worlds=True,
        held_out=[_held_out(n, evaluation) for n, evaluation in enumerate(evaluations, 1)],
        families=evaluations[-1].families,
        k=evaluations[-1].k,
        loop=loop,
    )
    analysis = Analysis(run, steps, settings, project)

    def spread(split: Split, measures: SampleMeasures | None) -> Spread:
        assert measures is not None
        won = [s.summary for s in generations[-1] if s.success and s.split == split]
        return Spread(
            successes=len(won),
            variance=measures.variance,
            hdbscan_clusters=projection.hdbscan_clusters(analysis.map.project(won)),
            robust_variance=measures.robust_variance,
            clusters=measures.clusters,
            notes=_notes(len(won), len(project.components)),
        )

    last = analysis.diagnosis.generations[-1]
    return Diversity(
        unseen=spread("evaluation", last.evaluation),
        live=spread("rollout", last),
        points=analysis.points(last.generation),
        diagnosis=analysis.diagnosis,
    )


def _held_out(generation: int, evaluation: Evaluation) -> SeriesPoint:
    score = evaluation.held_out
    error = ((score.high or 0) - (score.low or 0)) / (2 * 1.96)
    return SeriesPoint(generation, score.value or 0, error, evaluation.held_out_scores)


def _notes(successes: int, components: int) -> list[str]:
    """Say why any measure of the published recipe is undefined or inexact."""
    notes = []
    if successes == 0:
        notes.append("no success, so variance and hdbscan_clusters are undefined")
    elif successes < projection.MIN_CLUSTER_SIZE:
        undefined = "robust_variance and hdbscan_clusters" if successes == 1 else "hdbscan_clusters"
        notes.append(f"only {successes} of the attempts succeeded, too few for {undefined}")
    elif successes > projection.MOST_POINTS:
        notes.append(
            f"hdbscan_clusters is of {projection.MOST_POINTS} of the successes, drawn at random"
        )
    if components < projection.COMPONENTS:
        notes.append(
            f"generation 1 had strategies enough for {components} of {projection.COMPONENTS} PCA "
            f"components, so variance is {'understated' if components else 'undefined'}"
        )
    return notes
