"""Add to a diagnosis the parts that need the text of the episodes: what changed, and examples."""

from collections.abc import Mapping, Sequence

from winnow.diagnosis.replies.changes import changes_between, quote
from winnow.records import Episode
from winnow.records.diagnosis import Diagnosis, EpisodeSummary, Span


def illustrate(
    diagnosis: Diagnosis,
    attempts: Mapping[int, Sequence[EpisodeSummary]],
    episodes: Mapping[str, Episode],
) -> None:
    """Fill in `changes`, and each cause's example and quote.

    `attempts` are those on which the verdict was taken, by generation, and `episodes` is by id.
    """
    first_steps = {g.generation: g.first_step for g in diagnosis.generations}
    spans = [
        Span(first_step=first_steps.get(n, n), step=n) for n in sorted(attempts) if attempts[n]
    ]
    if not spans:
        return
    latest = attempts[spans[-1].step]
    if len(spans) > 1:
        step = _earlier_step(diagnosis, spans)
        before = next((span for span in spans[:-1] if span.step >= step), spans[0])
        sides = (before, attempts[before.step]), (spans[-1], latest)
        diagnosis.changes = changes_between(*sides, episodes, diagnosis.causes)
    pair = diagnosis.changes and diagnosis.changes.pair
    for cause in diagnosis.causes:
        cause.example = cause.example or (pair.after if pair else latest[0].episode)
        cause.quote = quote(episodes[cause.example], cause.phrase)


def _earlier_step(diagnosis: Diagnosis, spans: Sequence[Span]) -> int:
    """Choose the step whose generation is set against the last one.

    That is the start of a healthy run. After an alarm it is the checkpoint to keep, unless the
    alarm stood by then: it is then a step at which the replies did not yet show the cause.
    """
    if diagnosis.verdict not in ("warning", "collapse") or not diagnosis.checkpoint:
        return spans[0].step
    kept = diagnosis.checkpoint.step
    since = next((cause.since for cause in diagnosis.causes if cause.since), None)
    verdict = next((g.verdict for g in diagnosis.generations if g.generation >= kept), None)
    return since.step if since and verdict in ("warning", "collapse") else kept
