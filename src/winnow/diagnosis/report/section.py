"""Choose what the report shows of one run: its points, common steps and example episodes."""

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
_ALL_TEXT, _SHORTEST, _LONGEST = 6_000_000, 1500, 12_000  # characters, of all excerpts and of one


def section(
    name: str,
    diagnosis: Diagnosis,
    maps: Sequence[Sequence[Point]],
    episodes: Mapping[str, Episode],
    summaries: Mapping[str, str],
) -> Section:
    """Build a run's section. `maps` is by generation, and `episodes` and `summaries` by id."""
    by_use = (sorted(points, key=lambda p: (-p.successes, -p.attempts)) for points in maps)
    shown = [point for points in by_use for point in points[:_POINTS]]
    wanted = [*(point.example for point in shown), *diagnosis.example_ids]
    return Section(
        name=name,
        diagnosis=diagnosis.model_copy(update={"examples": {}}),
        points=shown,
        steps=_step_uses(maps),
        examples=episode_excerpts(wanted, episodes, summaries),
    )


def _step_uses(maps: Sequence[Sequence[Point]]) -> list[StepUse]:
    """The use and success of the steps that were ever most common."""
    attempts: dict[str, list[int]] = defaultdict(lambda: [0] * len(maps))
    successes, judged = Counter[str](), Counter[str]()
    for index, points in enumerate(maps):
        for point in points:
            for step in dict.fromkeys(map(program, split(point.summary))):
                attempts[step][index] += point.attempts
                successes[step] += point.successes
                judged[step] += point.attempts - point.unknown_outcomes
    totals = [sum(point.attempts for point in points) for points in maps]
    won = sum(point.successes for points in maps for point in points)
    unknown = sum(point.unknown_outcomes for points in maps for point in points)
    shares = {
        step: [count / total for count, total in zip(counts, totals, strict=True)]
        for step, counts in attempts.items()
    }
    return [
        StepUse(
            step=step,
            shares=shares[step],
            success_with=successes[step] / judged[step] if judged[step] else None,
            success_without=(won - successes[step]) / rest if rest else None,
        )
        for step in sorted(shares, key=lambda step: -max(shares[step]))[:_STEPS]
        for rest in [sum(totals) - unknown - judged[step]]
    ]


def episode_excerpts(
    wanted: Iterable[str], episodes: Mapping[str, Episode], summaries: Mapping[str, str]
) -> dict[str, EpisodeExcerpt]:
    """Excerpts of the wanted episodes, by id. The more there are, the shorter each is."""
    names = list(dict.fromkeys(wanted))
    chars = min(_LONGEST, max(_SHORTEST, _ALL_TEXT // max(1, len(names))))
    return {name: _excerpt(episodes[name], summaries[name], chars) for name in names}


def _excerpt(episode: Episode, summary: str, chars: int) -> EpisodeExcerpt:
    shares = [3 if message.role == "assistant" else 1 for message in episode.messages]
    parts = []
    for message, share in zip(episode.messages, shares, strict=True):
        text = _shortened(_message_text(message), max(120, chars * share // sum(shares)))
        parts.append(f"[{message.role}]\n{text}")
    return EpisodeExcerpt(
        task=episode.task_id,
        success=episode.success if episode.judged else None,
        summary=summary,
        step=episode.generation,
        text=clean(_shortened("\n\n".join(parts), 2 * chars)),
    )


def _message_text(message: Message) -> str:
    calls = map(tool_action, (message.model_extra or {}).get("tool_calls") or [])
    return "\n".join([message.content or "", *(f"→ {c.tool} {c.input}" for c in calls)]).strip()


def _shortened(text: str, chars: int) -> str:
    if len(text) <= chars + 40:
        return text
    note = f"[… {len(text) - chars:,} characters left out …]"
    return f"{text[: chars // 2]} {note} {text[-chars // 2 :]}"
