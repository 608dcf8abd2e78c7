"""Follow the replies of one split through the generations, and find each one's symptoms."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean, stdev

from winnow.diagnosis.replies.measures import groups
from winnow.diagnosis.replies.symptoms import Replies, Symptom, symptoms
from winnow.diagnosis.verdict import series_signals, thresholds
from winnow.diagnosis.verdict.run import Run, SeriesPoint
from winnow.records.diagnosis import Cause, CauseKind, EpisodeSummary, Span

_OPENING_REPLIES, _OPENING_TASKS = 24, 3
_SHRINKS = 3  # the factor by which the logged mean length must fall
_REASONED, _BARE = 150, 50  # mean tokens: replies with room for reasoning, and with none
_FORMAT_RISE = 0.05  # of the format reward's size


def symptoms_by_generation(
    generations: Mapping[int, Sequence[EpisodeSummary]], run: Run
) -> dict[int, list[Symptom]]:
    def replies(span: Span, episodes: Sequence[EpisodeSummary]) -> Replies:
        return Replies(span, run.when(span.step, span.first_step), episodes)

    start = opening(generations)
    earlier, found = [replies(*start)] if start else [], {}
    parts = {**_reward_parts(generations), **run.logged_reward_parts}
    severe: set[CauseKind] = set()
    for number in sorted(generations):
        now = replies(Span(first_step=run.first_step(number), step=number), generations[number])
        seen = symptoms(earlier, now)
        if logged := _logged_shortening(now, run):  # it covers more replies than the episodes do
            seen = [logged, *(s for s in seen if s.cause.kind not in ("shortened", "no_answer"))]
        seen += _format_over_accuracy(parts, now, run)
        # Once severe, a symptom stays so until it is gone, and does not flicker at the threshold.
        seen = [replace(s, severe=True) if s.cause.kind in severe else s for s in seen]
        severe = {symptom.cause.kind for symptom in seen if symptom.severe}
        found[number] = sorted(
            seen, key=lambda symptom: (not symptom.cause.phrase, -symptom.strength)
        )
        earlier.append(now)
    return found


def opening(
    generations: Mapping[int, Sequence[EpisodeSummary]],
) -> tuple[Span, list[EpisodeSummary]] | None:
    """Give the first steps of a pooled first generation, in which replies may change at once."""
    by_step = defaultdict(list)
    for episode in generations[min(generations)] if generations else ():
        by_step[episode.step or 0].append(episode)
    steps, taken = sorted(by_step), list[EpisodeSummary]()
    for step in steps[: len(steps) // 2]:
        taken += by_step[step]
        if len(taken) >= _OPENING_REPLIES and len({e.task_id for e in taken}) >= _OPENING_TASKS:
            return Span(first_step=steps[0], step=step), taken
    return None


def _logged_shortening(now: Replies, run: Run) -> Symptom | None:
    """Find a collapse in the mean length that the trainer logged."""
    means = run.logged_measures.get("tokens", ())
    latest = next((point for point in means if point.generation == now.span.step), None)
    if latest is None or run.first_logged_tokens is None:
        return None
    step, value = run.first_logged_tokens[:2]
    earlier = [(value, Span(first_step=step, step=step))]
    earlier += [
        (point.value, Span(first_step=run.first_step(point.generation), step=point.generation))
        for point in means
        if point.generation < latest.generation
    ]
    longest, since = max(earlier, key=lambda pair: pair[0])
    if longest <= _SHRINKS * latest.value:
        return None
    then = run.when(since.step, since.first_step)
    text = (
        f"Replies shrank from a logged mean of {longest:,.0f} tokens {then} "
        f"to {latest.value:,.0f} {now.when}."
    )
    example = now.example(lambda _: True) if now.traits else None
    cause = Cause(kind="shortened", text=text, example=example, since=since)
    return Symptom(
        cause, 1 - latest.value / longest, longest >= _REASONED and latest.value <= _BARE
    )


def _reward_parts(
    generations: Mapping[int, Sequence[EpisodeSummary]],
) -> dict[str, list[SeriesPoint]]:
    """Each reward component's mean by generation, with its standard error over groups."""
    series = defaultdict(list)
    for number in sorted(generations):
        means = defaultdict(list)
        for group in groups([episode for episode in generations[number] if episode.reward_parts]):
            for name in {name for episode in group for name in episode.reward_parts}:
                means[name].append(
                    fmean(e.reward_parts[name] for e in group if name in e.reward_parts)
                )
        for name, values in means.items():
            if len(values) >= thresholds.LEAST_TASKS:
                error = stdev(values) / len(values) ** 0.5
                series[name].append(SeriesPoint(number, fmean(values), error))
    return series


def _format_over_accuracy(
    parts: Mapping[str, Sequence[SeriesPoint]], now: Replies, run: Run
) -> Iterator[Symptom]:
    """Flag a format reward that rose while an accuracy reward surely fell."""
    known = {
        name: [point for point in points if point.generation <= now.span.step]
        for name, points in sorted(parts.items())
        if any(point.generation == now.span.step for point in points)
    }
    formats, accuracies = (
        [name for name in known if run.reward_kinds.get(name) == kind]
        for kind in ("format", "accuracy")
    )
    pairs = (
        (form, accuracy, rise, fall)
        for form in formats
        for accuracy in accuracies
        for rise in series_signals.changes(known[form], run)
        for fall in series_signals.changes(known[accuracy], run)
        if rise.since == fall.since
        and fall.shows_fall(thresholds.FRESH_SUCCESS.least, thresholds.Z_SUCCESS)
        and rise.fall <= -_FORMAT_RISE
        and rise.z_score <= -thresholds.Z_HINT
    )
    if found := max(pairs, key=lambda pair: pair[3].fall, default=None):
        form, accuracy, rise, fall = found
        text = (
            f"The `{form}` reward rose from {rise.before:.2f} {rise.when} to {rise.after:.2f} "
            f"{now.when}, while the `{accuracy}` reward fell from {fall.before:.2f} to "
            f"{fall.after:.2f}."
        )
        example = now.example(lambda _: True) if now.traits else None
        since = Span(first_step=run.first_step(fall.since), step=fall.since)
        cause = Cause(kind="format_over_accuracy", text=text, example=example, since=since)
        yield Symptom(cause, min(1.0, fall.fall), True)
