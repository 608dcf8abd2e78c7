"""Turn sampled episodes and signals into the `Run` that the analysis takes."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from zlib import crc32

from winnow.config.settings import SummariserSettings
from winnow.diagnosis.replies.traits import traits_of
from winnow.diagnosis.summaries.by_model import summarise_all
from winnow.diagnosis.summaries.excerpt import with_excerpt
from winnow.diagnosis.summaries.steps import NOTHING, split
from winnow.diagnosis.verdict.run import Run, SeriesPoint, Totals
from winnow.errors import WinnowError
from winnow.logs.downsample import Sample, Samples
from winnow.logs.pooling import Timeline, pool_steps, split_at_last_drop
from winnow.logs.read.episodes import prompt_of
from winnow.logs.read.rewards import kind_of
from winnow.logs.read.series import Metric
from winnow.logs.success_metric import success_metric
from winnow.records import Episode
from winnow.records.diagnosis import EpisodeSummary
from winnow.util.notes import Notes
from winnow.util.text import clean

MAX_SUMMARIES = 30_000  # distinct ones
MAX_TO_EMBED = 1_000_000  # characters of distinct steps
_EVALUATED_SUCCESSES = 50
_PARSERS = SummariserSettings()
_NAMES = {"entropy": "entropy", "held_out": "the validation score"}
_MEASURES = {
    "reply_length": "tokens",
    "truncated": "truncated",
    "equal_rewards": "equal_reward_groups",
}
_REPLIES_READ = 2000  # in a generation, for the measures of the text
_TASKS_READ = 30  # the fewest among those replies, if there are so many
_MANY_GENERATIONS = 16


@dataclass(frozen=True)
class Gathered:
    run: Run
    episodes: dict[str, Episode]  # by id
    summaries: dict[str, str]  # by id


def gather(
    samples: Samples,
    metrics: Mapping[str, Metric],
    pool: int | None,
    notes: Notes,
    summariser: SummariserSettings = _PARSERS,
) -> Gathered:
    training, evaluation = _checked(samples, metrics, notes)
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

    changing_worlds = _worlds_change(training.episodes)
    if not changing_worlds and _ids_are_reused(training.episodes):
        notes.warn(
            "A task id has one prompt within a step and another in the next, and is still taken "
            "for the same task. If it is only a place in the batch, pass --task-column none."
        )

    success, is_reward = success_metric(metrics, training.episodes)
    groups = pool_steps(training.successes if training.successes.total() else training.seen, pool)
    if pool is None:
        groups = split_at_last_drop(
            groups, _rates_by_step(training, None if is_reward else success)
        )
    if len(groups) < len(training.seen):
        notes.say(
            f"{len(training.seen)} steps were pooled into {len(groups)} generations, each named "
            "after its last step. --pool sets how many steps make one."
        )
    timeline = Timeline(groups)
    generations, evaluations = (_placed(s, summaries, timeline) for s in (training, evaluation))
    pooled = {name: timeline.pooled(metric.series) for name, metric in metrics.items()}
    last = groups[-1][-1]
    # A run is often scored once more, just after the last step that logged episodes.
    steps_apart = min((b - a for a, b in pairwise(sorted(training.seen))), default=0)
    held_out = _scores(metrics.get("held_out"), last + steps_apart)
    beyond = {_NAMES[name]: list(metrics[name].values) for name in _NAMES if name in metrics}
    beyond["--eval"] = list(evaluation.seen)
    used = {(_NAMES["held_out"], point.generation) for point in held_out}
    for name, steps in beyond.items():
        if late := [step for step in steps if step > last and (name, step) not in used]:
            notes.warn(
                f"{len(late)} of {len(steps)} steps of {name} come after the last generation, "
                f"{last}, and were left out. Check that both count steps alike."
            )
    parts = {
        name.removeprefix("reward/"): v for name, v in pooled.items() if name.startswith("reward/")
    }
    part_names = {*parts, *(name for episode in kept.values() for name in episode.reward_parts)}
    shows_rl = "clip_fraction" in metrics or any(e.advantage is not None for e in kept.values())
    counted_singly = last - groups[0][0] < len(groups) <= last + 1 <= _MANY_GENERATIONS + 1
    live_worlds = changing_worlds and _is_up_to_date(evaluations, generations)
    run = Run(
        generations=generations,
        evaluations=evaluations,
        judge_evaluations=live_worlds or _better_to_judge(evaluations, generations),
        live_worlds=live_worlds,
        totals={
            steps[-1]: Totals(
                sum(training.seen[s] for s in steps),
                sum(training.successes[s] for s in steps),
                steps[0],
                sum(training.unknown_outcomes[s] for s in steps),
            )
            for steps in groups
        },
        entropy=pooled.get("entropy", ()),
        held_out=held_out,
        held_out_name="validation score",
        logged_success=timeline.pooled(success.series) if success else (),
        success_is_reward=is_reward,
        logged_reward_parts=parts,
        logged_measures={
            field: pooled[name] for name, field in _MEASURES.items() if name in pooled
        },
        first_logged_tokens=next(iter(_scores(metrics.get("reply_length"), last)), None),
        loop="rl" if shows_rl else None,
        reward_kinds={name: kind_of(name) for name in part_names},
        unit="generation" if counted_singly else "step",
        prompts={e.task_id: prompt_of(e.messages) for e in kept.values()},
    )
    return Gathered(run, kept, {name: summaries[name] for name in kept})


def _checked(
    samples: Samples, metrics: Mapping[str, Metric], notes: Notes
) -> tuple[Sample, Sample]:
    """Return the training and evaluation samples. Evaluation runs alone stand for training."""
    training, evaluation = samples.training, samples.evaluation
    if samples.broken:
        notes.warn(f"{samples.broken} episodes are infrastructure errors, and were left out.")
    if samples.unjudged:
        notes.warn(
            f"{samples.unjudged} episodes record no outcome, and are left out of every rate of "
            "success. Where a generation has no outcome at all, its diversity is that of all "
            "its episodes."
        )
    if not training.seen:
        training, evaluation = evaluation, training
    if not training.seen and metrics:
        raise WinnowError(
            f"{next(iter(metrics.values())).file} holds metrics, but no episode was found, and "
            "winnow needs the model's replies too. Name the folder that holds both. TRL saves "
            "replies with `log_completions=True`, and verl with `trainer.rollout_data_dir`. "
            "A few for each step are enough."
        )
    if not training.seen:
        raise WinnowError(" ".join(["No episode was found.", *list(notes.warnings)[:3]]))
    return training, evaluation


def _rates_by_step(training: Sample, logged: Metric | None) -> dict[int, float]:
    """Give each step's rate of success: the trainer's own, if that has every step."""
    if logged and training.seen.keys() <= logged.values.keys():
        return logged.values
    judged = training.seen - training.unknown_outcomes
    return {step: training.successes[step] / count for step, count in judged.items()}


def _scores(metric: Metric | None, until: int) -> list[SeriesPoint]:
    """List a metric at its own steps. A rate on a known number of examples has an error."""
    if metric is None:
        return []
    points, is_rate = [], metric.is_rate
    for step, value in metric.values.items():
        error = metric.errors.get(step)
        if error is None and is_rate and (size := metric.sizes.get(step)):
            smoothed = (value * size + 2) / (size + 4)  # so that a score of zero has an error too
            error = math.sqrt(smoothed * (1 - smoothed) / size)
        if step <= until:
            points.append(SeriesPoint(step, value, error))
    return points


def _ids_are_reused(episodes: Iterable[Episode]) -> bool:
    seen = {(e.task_id, e.generation, hash(prompt_of(e.messages))) for e in episodes}
    groups, prompts = {key[:2] for key in seen}, {key[::2] for key in seen}
    return len(seen) == len(groups) and len(prompts) > 1.8 * len({key[0] for key in seen})


def _worlds_change(episodes: Iterable[Episode]) -> bool:
    """Say whether a task is met in several states, as a live host in a study is."""
    states = {(episode.task_id, episode.state_id) for episode in episodes if episode.state_id}
    return len(states) > len({task for task, _ in states})


def _too_varied(summaries: set[str]) -> bool:
    steps = {step for summary in summaries for step in split(summary)}
    return len(summaries) > MAX_SUMMARIES or sum(map(len, steps)) > MAX_TO_EMBED


def _placed(
    sample: Sample, summaries: Mapping[str, str], timeline: Timeline
) -> dict[int, list[EpisodeSummary]]:
    placed, earliest = defaultdict(list), min(sample.seen, default=0)
    for episode in sample.episodes:
        if (generation := timeline.place(episode.generation, earliest)) is not None:
            placed[generation].append(episode)
    return {
        generation: [
            with_excerpt(e, summaries[e.id], traits_of(e) if e.id in read else None)
            for e in episodes
        ]
        for generation, episodes in placed.items()
        for read in [_replies_to_read(episodes)]
    }


def _replies_to_read(episodes: Sequence[Episode]) -> set[str]:
    """Choose the episodes whose text is measured: whole groups, unless those are few."""
    by_task = defaultdict(list)
    for episode in episodes:
        by_task[episode.task_id].append(episode.id)
    if len(episodes) <= _REPLIES_READ:
        return {episode.id for episode in episodes}
    each = _REPLIES_READ // min(len(by_task), _TASKS_READ)
    tasks = sorted(by_task, key=lambda task: crc32(task.encode()))
    return set([name for task in tasks for name in by_task[task][:each]][:_REPLIES_READ])


def _better_to_judge(
    evaluations: Mapping[int, list[EpisodeSummary]], generations: Mapping[int, list[EpisodeSummary]]
) -> bool:
    """Say whether to judge the evaluation runs: they suffice, and training prompts change."""
    successes = [sum(bool(s.success) for s in group) for group in evaluations.values()]
    first, last = ({s.task_id for s in generations[end(generations)]} for end in (min, max))
    recur = len(first & last) >= len(last) / 2
    current = _is_up_to_date(evaluations, generations)
    return current and median(successes) >= _EVALUATED_SUCCESSES and not recur


def _is_up_to_date(evaluations: Collection[int], generations: Collection[int]) -> bool:
    """Say whether the model was evaluated more than once, and in its last three generations."""
    return len(evaluations) > 1 and max(evaluations) >= sorted(generations)[-3:][0]
