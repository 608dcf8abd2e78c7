"""Turn sampled episodes and signals into the `Run` that the analysis takes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import median

from winnow.config.settings import SummariserSettings
from winnow.diagnosis.summaries.by_model import summarise_all
from winnow.diagnosis.summaries.excerpt import with_excerpt
from winnow.diagnosis.summaries.steps import NOTHING, split
from winnow.diagnosis.verdict.run import Run, Totals
from winnow.errors import WinnowError
from winnow.logs.downsample import Sample, Samples
from winnow.logs.pooling import Timeline, pool_steps, split_at_last_drop
from winnow.logs.read.episodes import prompt_of
from winnow.logs.read.series import Series
from winnow.records import Episode
from winnow.records.diagnosis import EpisodeSummary
from winnow.util.notes import Notes
from winnow.util.text import clean

MAX_SUMMARIES = 30_000  # distinct ones
MAX_TO_EMBED = 1_000_000  # characters of distinct steps
_EVALUATED_SUCCESSES = 50
_PARSERS = SummariserSettings()
_NAMES = {"entropy": "entropy", "held_out": "the benchmark"}


@dataclass(frozen=True)
class Gathered:
    run: Run
    episodes: dict[str, Episode]  # by id
    summaries: dict[str, str]  # by id


def gather(
    samples: Samples,
    signals: Mapping[str, Series],
    pool: int | None,
    notes: Notes,
    summariser: SummariserSettings = _PARSERS,
) -> Gathered:
    training, evaluation = _checked(samples, notes)
    sampled = [*training.episodes, *evaluation.episodes]
    written = summarise_all(sampled, summariser)
    summaries = {e.id: clean(summary) for e, summary in zip(sampled, written, strict=True)}
    del sampled, written  # what is thinned out below can then be freed
    for sample in (training, evaluation):
        sample.thin_while(lambda kept: _too_varied({summaries[e.id] for e in kept}))
        if note := sample.note():
            notes.warn(note)
    kept = {e.id: e for sample in (training, evaluation) for e in sample.episodes}
    if all(summaries[name] == NOTHING for name in kept):
        notes.warn("No episode holds a reply. Name the column of replies with --text-column.")

    if _ids_are_reused(training.episodes):
        notes.warn(
            "A task id has one prompt within a step and another in the next, and is still taken "
            "for the same task. If it is only a place in the batch, pass --task-column none."
        )

    groups = pool_steps(training.successes if training.successes.total() else training.seen, pool)
    if pool is None:
        rates = {step: training.successes[step] / count for step, count in training.seen.items()}
        groups = split_at_last_drop(groups, rates)
    if len(groups) < len(training.seen):
        notes.say(
            f"{len(training.seen)} steps were pooled into {len(groups)} generations, each named "
            "after its last step. --pool sets how many steps make one."
        )
    timeline = Timeline(groups)
    generations, evaluations = (_placed(s, summaries, timeline) for s in (training, evaluation))
    series = {name: timeline.pooled(values) for name, values in signals.items()}
    last = groups[-1][-1]
    beyond = {_NAMES[name]: steps for name, steps in signals.items()} | {"--eval": evaluation.seen}
    for name, steps in beyond.items():
        if late := [step for step in steps if step > last]:
            notes.warn(
                f"{len(late)} of {len(steps)} steps of {name} come after the last generation, "
                f"{last}, and were left out. Check that both count steps alike."
            )
    run = Run(
        generations=generations,
        evaluations=evaluations,
        judge_evaluations=_better_to_judge(evaluations, generations),
        totals={
            steps[-1]: Totals(
                sum(training.seen[s] for s in steps),
                sum(training.successes[s] for s in steps),
                steps[0],
            )
            for steps in groups
        },
        entropy=series.get("entropy", ()),
        held_out=series.get("held_out", ()),
        prompts={e.task_id: prompt_of(e.messages) for e in kept.values()},
    )
    return Gathered(run, kept, {name: summaries[name] for name in kept})


def _checked(samples: Samples, notes: Notes) -> tuple[Sample, Sample]:
    """Return the training and evaluation samples. Evaluation runs alone stand for training."""
    training, evaluation = samples.training, samples.evaluation
    if samples.broken:
        notes.warn(f"{samples.broken} episodes are infrastructure errors, and were left out.")
    if samples.unjudged:
        notes.warn(
            f"{samples.unjudged} episodes record no outcome, and count as no success. Where a "
            "generation has no outcome at all, its diversity is that of all its episodes."
        )
    if not training.seen:
        training, evaluation = evaluation, training
    if not training.seen:
        raise WinnowError(" ".join(["No episode was found.", *list(notes.warnings)[:3]]))
    return training, evaluation


def _ids_are_reused(episodes: Iterable[Episode]) -> bool:
    seen = {(e.task_id, e.generation, hash(prompt_of(e.messages))) for e in episodes}
    groups, prompts = {key[:2] for key in seen}, {key[::2] for key in seen}
    return len(seen) == len(groups) and len(prompts) > 1.8 * len({key[0] for key in seen})


def _too_varied(summaries: set[str]) -> bool:
    steps = {step for summary in summaries for step in split(summary)}
    return len(summaries) > MAX_SUMMARIES or sum(map(len, steps)) > MAX_TO_EMBED


def _placed(
    sample: Sample, summaries: Mapping[str, str], timeline: Timeline
) -> dict[int, list[EpisodeSummary]]:
    placed, earliest = defaultdict(list), min(sample.seen, default=0)
    for episode in sample.episodes:
        if (generation := timeline.place(episode.generation, earliest)) is not None:
            placed[generation].append(with_excerpt(episode, summaries[episode.id]))
    return dict(placed)


def _better_to_judge(
    evaluations: Mapping[int, list[EpisodeSummary]], generations: Mapping[int, list[EpisodeSummary]]
) -> bool:
    """Say whether to judge the evaluation runs: they suffice, and training prompts change."""
    successes = [sum(bool(s.success) for s in group) for group in evaluations.values()]
    first, last = ({s.task_id for s in generations[end(generations)]} for end in (min, max))
    recur = len(first & last) >= len(last) / 2
    current = max(evaluations, default=0) >= sorted(generations)[-3:][0]
    return (
        current and len(successes) > 1 and median(successes) >= _EVALUATED_SUCCESSES and not recur
    )
