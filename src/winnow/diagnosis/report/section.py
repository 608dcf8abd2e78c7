"""What the report shows of one run, beside its diagnosis."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from winnow.diagnosis.report.page import Section, StepUse
from winnow.diagnosis.summaries.actions import tool_action
from winnow.diagnosis.summaries.steps import program, split
from winnow.records import Episode, Message
from winnow.records.diagnosis import Diagnosis, EpisodeExcerpt, Point
from winnow.util.text import clean

_POINTS = 200  # in one generation
_STEPS = 14


def section(
    name: str,
    diagnosis: Diagnosis,
    maps: Sequence[Sequence[Point]],
    episodes: Mapping[str, Episode],
    summaries: Mapping[str, str],
) -> Section:
    """`maps` has each generation's points. `episodes` and `summaries` are by id."""
    by_use = (sorted(points, key=lambda p: (-p.successes, -p.attempts)) for points in maps)
    shown = [point for points in by_use for point in points[:_POINTS]]
    wanted = [
        *(point.example for point in shown),
        *(e for b in diagnosis.basins for e in b.examples),
    ]
    return Section(
        name=name,
        diagnosis=diagnosis.model_copy(update={"examples": {}}),
        points=shown,
        steps=_step_uses(maps),
        examples=examples(wanted, episodes, summaries),
    )


def _step_uses(maps: Sequence[Sequence[Point]]) -> list[StepUse]:
    """The steps that were ever most common."""
    attempts: dict[str, list[int]] = defaultdict(lambda: [0] * len(maps))
    successes = Counter[str]()
    for index, points in enumerate(maps):
        for point in points:
            for step in dict.fromkeys(map(program, split(point.summary))):
                attempts[step][index] += point.attempts
                successes[step] += point.successes
    totals = [sum(point.attempts for point in points) for points in maps]
    won = sum(point.successes for points in maps for point in points)
    shares = {
        step: [count / total for count, total in zip(counts, totals, strict=True)]
        for step, counts in attempts.items()
    }
    return [
        StepUse(
            step=step,
            shares=shares[step],
            success_with=successes[step] / sum(attempts[step]),
            success_without=(won - successes[step]) / rest if rest else None,
        )
        for step in sorted(shares, key=lambda step: -max(shares[step]))[:_STEPS]
        for rest in [sum(totals) - sum(attempts[step])]
    ]


# MERGED: Episodes as a reader sees them.

_ALL_TEXT, _SHORTEST, _LONGEST = 6_000_000, 1500, 12_000  # characters


def examples(
    wanted: Iterable[str], episodes: Mapping[str, Episode], summaries: Mapping[str, str]
) -> dict[str, EpisodeExcerpt]:
    """Each by its id. The more there are, the more each is shortened."""
    names = list(dict.fromkeys(wanted))
    room = min(_LONGEST, max(_SHORTEST, _ALL_TEXT // max(1, len(names))))
    return {name: _example(episodes[name], summaries[name], room) for name in names}


def _example(episode: Episode, summary: str, room: int) -> EpisodeExcerpt:
    shares = [3 if message.role == "assistant" else 1 for message in episode.messages]
    parts = [
        f"[{message.role}]\n{_shortened(_said(message), max(120, room * share // sum(shares)))}"
        for message, share in zip(episode.messages, shares, strict=True)
    ]
    return EpisodeExcerpt(
        task=episode.task_id,
        success=episode.success if episode.judged else None,
        summary=summary,
        text=clean(_shortened("\n\n".join(parts), 2 * room)),
    )


def _said(message: Message) -> str:
    calls = map(tool_action, (message.model_extra or {}).get("tool_calls") or [])
    return "\n".join([message.content or "", *(f"→ {c.tool} {c.input}" for c in calls)]).strip()


def _shortened(text: str, room: int) -> str:
    if len(text) <= room + 40:
        return text
    return (
        f"{text[: room // 2]} [… {len(text) - room:,} characters left out …] {text[-room // 2 :]}"
    )
