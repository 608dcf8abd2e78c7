"""Choose what the report shows of one run: its charts, map, common steps and example episodes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pydantic import BaseModel

from winnow.diagnosis.replies.traits import reply_text
from winnow.diagnosis.report import charts
from winnow.diagnosis.report.charts import Chart
from winnow.diagnosis.report.failures import WhyItFails
from winnow.diagnosis.summaries.actions import tool_action
from winnow.diagnosis.summaries.steps import program, split
from winnow.records import Episode, Message
from winnow.records.diagnosis import Basin, Diagnosis, EpisodeExcerpt, EpisodeSummary, Point
from winnow.util.text import clean

_POINTS, _ALL_POINTS = 200, 6000  # in one generation, and in all the runs of one page
_BASINS, _STEPS = 30, 14
_ALL_TEXT, _SHORTEST, _LONGEST = 5_000_000, 500, 12_000  # characters, of all excerpts and of one
_PROMPT, _REPLY = 500, 1400  # characters, in the before-and-after pair


class StepUse(BaseModel):
    step: str
    shares: list[float]  # of each generation's attempts
    success_with: float | None
    success_without: float | None


class Map(BaseModel):
    """One generation's most used strategies."""

    generation: int
    points: list[Point]
    strategies: int  # with those that are left out
    attempts: int
    successes: int


class Attempt(BaseModel):
    """One side of the before-and-after pair."""

    id: str
    prompt: str
    reply: str


class Trained(BaseModel):
    """What a generation of a study was trained on."""

    generation: int
    rule: str
    rows: int
    reseeded_rows: int
    guard: str | None
    reasons: list[str]


class Section(BaseModel):
    """The report's view of one run. A study has one for each seed and lineage."""

    diagnosis: Diagnosis
    lead: Chart | None
    ability: list[Chart]
    signals: list[Chart]
    replies: list[Chart]
    pair: list[Attempt]
    maps: list[Map]
    basins: list[Basin]
    steps: list[StepUse]
    examples: dict[str, EpisodeExcerpt]
    # The rest are a study's.
    seed: int | None = None
    lineage: str | None = None
    training: list[Trained] = []
    failures: WhyItFails | None = None


def section(
    diagnosis: Diagnosis,
    maps: Sequence[Sequence[Point]],
    attempts: Mapping[int, Sequence[EpisodeSummary]],
    episodes: Mapping[str, Episode],
    runs: int = 1,
) -> Section:
    """Build the section of one of a page's `runs`, which share its room.

    `maps` and `attempts` are by generation, and `episodes` by id.
    """
    maps = [points for points in maps if points]
    most = max(1, min(_POINTS, _ALL_POINTS // (runs * len(maps) or 1)))
    shown = [
        Map(
            generation=points[0].generation,
            points=sorted(points, key=lambda p: (-p.attempts, -p.successes))[:most],
            strategies=len(points),
            attempts=sum(point.attempts for point in points),
            successes=sum(point.successes for point in points),
        )
        for points in maps
    ]
    basins = diagnosis.basins[:_BASINS]
    pair = diagnosis.changes and diagnosis.changes.pair
    wanted = [
        *(point.example for one in shown for point in one.points),
        *diagnosis.model_copy(update={"basins": basins}).example_ids,
    ]
    summaries = {e.episode: e.summary for group in attempts.values() for e in group}
    return Section(
        diagnosis=diagnosis,
        lead=charts.lead_chart(diagnosis),
        ability=charts.ability_charts(diagnosis),
        signals=charts.signal_charts(diagnosis),
        replies=[*charts.cause_charts(diagnosis, attempts), *charts.reply_charts(diagnosis)],
        pair=_attempts(episodes[pair.before], episodes[pair.after]) if pair else [],
        maps=shown,
        basins=basins,
        steps=_step_uses(maps),
        examples=episode_excerpts(wanted, episodes, defaultdict(str, summaries), _ALL_TEXT // runs),
    )


def _attempts(*pair: Episode) -> list[Attempt]:
    """Give each prompt's end. Two different ones lose the opening lines that they share."""
    asked = (next((m.content for m in e.messages if m.role == "user"), None) for e in pair)
    prompts = [clean(prompt or "").strip() for prompt in asked]
    differing = (n for n, (a, b) in enumerate(zip(*prompts, strict=False)) if a != b)
    shared = prompts[0].rfind("\n", 0, next(differing, 0)) + 1
    return [
        Attempt(
            id=episode.id,
            prompt="…" * (start > 0) + prompt[start:],
            reply=without_middle(reply_text(episode).strip(), _REPLY),
        )
        for episode, prompt in zip(pair, prompts, strict=True)
        for start in [max(shared, len(prompt) - _PROMPT)]
    ]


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
        step: [count / (total or 1) for count, total in zip(counts, totals, strict=True)]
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
    wanted: Iterable[str],
    episodes: Mapping[str, Episode],
    summaries: Mapping[str, str],
    room: int = _ALL_TEXT,
) -> dict[str, EpisodeExcerpt]:
    """Excerpts of the wanted episodes, by id. They share `room` characters."""
    names = list(dict.fromkeys(wanted))
    chars = min(_LONGEST, max(_SHORTEST, room // max(1, len(names))))
    return {name: _excerpt(episodes[name], summaries[name], chars) for name in names}


def _excerpt(episode: Episode, summary: str, chars: int) -> EpisodeExcerpt:
    shares = [3 if message.role == "assistant" else 1 for message in episode.messages]
    parts = []
    for message, share in zip(episode.messages, shares, strict=True):
        text = without_middle(message_text(message), max(120, chars * share // sum(shares)))
        parts.append(f"[{message.role}]\n{text}")
    return EpisodeExcerpt(
        task=episode.task_id,
        success=episode.success if episode.judged else None,
        summary=summary,
        step=episode.generation,
        text=clean(without_middle("\n\n".join(parts), 2 * chars)),
    )


def message_text(message: Message) -> str:
    calls = map(tool_action, (message.model_extra or {}).get("tool_calls") or [])
    return "\n".join([message.content or "", *(f"→ {c.tool} {c.input}" for c in calls)]).strip()


def without_middle(text: str, chars: int) -> str:
    if len(text) <= chars + 40:
        return text
    note = f"[… {len(text) - chars:,} characters left out …]"
    return f"{text[: chars // 2]} {note} {text[-chars // 2 :]}"
