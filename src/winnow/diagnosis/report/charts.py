"""Choose the report's line charts, each with the values that the diagnosis's sentences quote."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from statistics import fmean
from typing import Literal

from pydantic import BaseModel

from winnow.records.diagnosis import (
    SIGNALS,
    AbilitySeries,
    Diagnosis,
    EpisodeSummary,
    Generation,
    Reading,
    ReplyMeasures,
    ReplyTraits,
    SampleMeasures,
    Span,
    StepValue,
    Verdict,
    when,
)
from winnow.util.stats import Estimate

_MOST_REWARDS = 6  # components in one chart
# A field of `ReplyMeasures`, its chart's title, and the trainer's metric of the same thing.
_REPLY_MEASURES = (
    ("length", "Median reply length, in characters", None),
    ("tokens", "Mean reply length, in tokens", "reply_length"),
    ("truncated", "Replies cut off", "truncated"),
    ("repetitive", "Replies that loop", None),
    ("broken_tags", "Replies with a broken closing tag", None),
    ("equal_reward_groups", "Groups with equal rewards", "equal_rewards"),
    ("identical_groups", "Groups of identical replies", None),
)


class Line(BaseModel):
    """A series. It is drawn in `segments`, so that no line crosses a generation with no value."""

    name: str
    segments: list[list[StepValue]]
    style: Literal["solid", "dashed", "faint"] = "solid"
    colour: int = 0  # its place in the palette

    @property
    def points(self) -> list[StepValue]:
        return [point for segment in self.segments for point in segment]


class Period(Span):
    """Consecutive generations with one verdict."""

    verdict: Verdict


class Chart(BaseModel):
    """`key` names what the first line measures. Two runs can be compared where it is the same."""

    key: str
    title: str
    lines: list[Line]
    is_rate: bool = False
    note: str = ""
    reading: Reading | None = None
    periods: list[Period] = []  # of which the alarms are shaded
    keep: int | None = None  # the checkpoint

    def told(self, value: float | None) -> str:
        if value is None:
            return "-"
        return format(value, ".0%" if self.is_rate else ",.0f" if abs(value) >= 100 else ".3g")


def line(name: str, points: Sequence[StepValue], diagnosis: Diagnosis) -> Line:
    """Join the points that have a value, except across a generation that has none."""
    segments: list[list[StepValue]] = []
    for point in (point for point in points if point.value is not None):
        if not segments or any(
            segments[-1][-1].step < g.first_step and g.generation < point.first_step
            for g in diagnosis.generations
        ):
            segments.append([])
        segments[-1].append(point)
    return Line(name=name, segments=segments)


def chart(key: str, title: str, lines: Sequence[Line], is_rate: bool = False) -> Chart:
    """A chart of the lines that have a value, each in a colour of its own."""
    drawn = [one for one in lines if one.segments]
    coloured = [one.model_copy(update={"colour": n}) for n, one in enumerate(drawn)]
    return Chart(key=key, title=title, lines=coloured, is_rate=is_rate)


def periods(diagnosis: Diagnosis) -> list[Period]:
    grouped = (list(same) for _, same in groupby(diagnosis.generations, lambda g: g.verdict))
    return [
        Period(first_step=same[0].first_step, step=same[-1].generation, verdict=same[0].verdict)
        for same in grouped
    ]


def earlier_alarms(diagnosis: Diagnosis) -> list[str]:
    """Say what raised each alarm that the lead chart shades before the last verdict."""
    said = []
    for period in periods(diagnosis)[:-1]:
        first = next(g for g in diagnosis.generations if g.first_step == period.first_step)
        signals = [first.success, *first.signals.values()]
        notes = [signal.note for signal in signals if signal and signal.reading == "collapsing"]
        why = " ".join(dict.fromkeys(filter(None, [*notes[:1], first.cause])))
        if period.verdict in ("warning", "collapse") and why:
            span = when(diagnosis.unit, period.first_step, period.step)
            said.append(f"The verdict was `{period.verdict}` {span}. {why}")
    return said


def lead_chart(diagnosis: Diagnosis) -> Chart | None:
    """The first screen's chart: the best evidence of ability, or else the first signal."""
    if lead := next(iter(ability_charts(diagnosis) or signal_charts(diagnosis)), None):
        lead.lines[1:] = [one for one in lead.lines[1:] if one.style != "faint"]
        lead.periods, lead.note, lead.reading = periods(diagnosis), "", None
        lead.keep = diagnosis.checkpoint.step if diagnosis.checkpoint else None
    return lead


def ability_charts(diagnosis: Diagnosis) -> list[Chart]:
    """A chart for each kind of evidence of ability, the best first."""
    return [_ability_chart(series, diagnosis) for series in diagnosis.ability]


def _ability_chart(series: AbilitySeries, diagnosis: Diagnosis) -> Chart:
    lines = [line(series.name, series.points, diagnosis)]
    if series.source == "logged_training":
        lines += _logged(diagnosis, "train_success")
    title = series.name if series.source == "pass_at_k" else _capitalised(series.name)
    key = series.name if series.source == "pass_at_k" else series.source
    return chart(key, title, lines, series.is_rate)


def signal_charts(diagnosis: Diagnosis) -> list[Chart]:
    """A chart for each of the five signals that has a value, with its last reading."""
    ability = {series.source: _ability_chart(series, diagnosis) for series in diagnosis.ability}
    found = {
        "variance": _variance_chart(diagnosis),
        "clusters": _clusters_chart(diagnosis),
        "pass_at_k": ability.get("pass_at_k"),
        "held_out": ability.get("validation"),
        "entropy": _entropy_chart(diagnosis),
    }
    last = diagnosis.generations[-1].signals
    return [
        one.model_copy(update={"reading": last[name].reading, "note": last[name].note})
        for name, one in found.items()
        if one and one.lines
    ]


def _variance_chart(diagnosis: Diagnosis) -> Chart:
    lines = [
        _measured("over all prompts", diagnosis, lambda m: m.robust_variance),
        _measured("within a prompt", diagnosis, lambda m: m.within_prompt_variance),
        *_in_training(diagnosis, lambda m: m.robust_variance),
    ]
    return chart("variance", SIGNALS["variance"], lines)


def _clusters_chart(diagnosis: Diagnosis) -> Chart:
    def clusters(measures: SampleMeasures) -> Estimate:
        return Estimate(value=measures.clusters if measures.analysed_successes else None)

    types = [_at(g, Estimate(value=g.task_types or None)) for g in diagnosis.generations]
    lines = [_measured("clusters", diagnosis, clusters), *_in_training(diagnosis, clusters)]
    if any(one.segments for one in lines):
        lines.append(_dashed(line("task types", types, diagnosis)))
    return chart("clusters", SIGNALS["clusters"], lines)


def _entropy_chart(diagnosis: Diagnosis) -> Chart:
    def is_its_own(g: Generation) -> bool:  # a signal keeps its last value until there is another
        if logged := diagnosis.logged.get("entropy"):
            return any(g.first_step <= point.step <= g.generation for point in logged)
        return _judged(g, diagnosis) is not None

    points = [_at(g, g.signals["entropy"]) for g in diagnosis.generations if is_its_own(g)]
    lines = [line("entropy", points, diagnosis), *_logged(diagnosis, "entropy")]
    return chart("entropy", SIGNALS["entropy"], lines)


def reply_charts(diagnosis: Diagnosis) -> list[Chart]:
    """A chart for each measure of the replies that has a value, and one of the rewards."""
    charts = [
        chart(
            field,
            title,
            [_reply_line(field, diagnosis), *_logged(diagnosis, metric)],
            is_rate=field not in ("length", "tokens"),
        )
        for field, title, metric in _REPLY_MEASURES
    ]
    logged = (g.replies.rewards for g in diagnosis.generations if g.replies)
    names = list(dict.fromkeys(name for rewards in logged for name in rewards))
    rewards = [_reward_line(name, diagnosis) for name in names[:_MOST_REWARDS]]
    title = "Reward components" if len(names) != 1 else f"Reward component `{names[0]}`"
    charts.append(chart(f"rewards: {sorted(names)}", title, rewards))
    if len(names) > _MOST_REWARDS:
        charts[-1].note = f"These are the first {_MOST_REWARDS} of {len(names)}."
    return [one for one in charts if one.lines]


def _reply_line(field: str, diagnosis: Diagnosis) -> Line:
    def estimate(replies: ReplyMeasures | None) -> Estimate:
        return Estimate(value=getattr(replies, field, None))

    if field == "tokens" and (logged := _logged_mean_length(diagnosis)).segments:
        return logged
    judged = _measured("by generation", diagnosis, lambda m: estimate(m.replies))
    # The sentence on length starts from the first few steps, which the first generation hides.
    if field == "length" and (start := diagnosis.opening):
        first = StepValue(first_step=start.first_step, step=start.step, value=start.replies.length)
        return line(judged.name, [first, *judged.points], diagnosis)
    return judged


def _logged_mean_length(diagnosis: Diagnosis) -> Line:
    """The trainer's mean length in each generation, which covers more than the episodes."""
    steps = diagnosis.logged.get("reply_length", ())
    means = [
        _at(g, Estimate(value=fmean(values)))
        for g in diagnosis.generations
        if (values := [p.value or 0 for p in steps if g.first_step <= p.step <= g.generation])
    ]
    return line("by generation", means, diagnosis)


def _reward_line(name: str, diagnosis: Diagnosis) -> Line:
    points = [
        _at(g, Estimate(value=g.replies.rewards.get(name)))
        for g in diagnosis.generations
        if g.replies
    ]
    return line(name, points, diagnosis)


def cause_charts(
    diagnosis: Diagnosis, attempts: Mapping[int, Sequence[EpisodeSummary]]
) -> Iterator[Chart]:
    """Chart the spread of each cause that is not among the measures of the replies."""
    tests: dict[str, tuple[str, Callable[[ReplyTraits, str | None], bool]]] = {
        "no_answer": ("Replies that mark no final answer", lambda r, _: not r.marks_answer),
        "other_script": ("Replies that turn to another script", lambda r, _: r.other_script),
        "junk_word": ("Replies with the word", lambda reply, word: word in reply.junk_words),
        "same_answer": ("Replies that answer", lambda reply, answer: reply.answer == answer),
    }
    for cause in diagnosis.causes:
        if cause.kind in tests:
            title, test = tests[cause.kind]
            points = [
                _at(g, Estimate(value=sum(test(r, cause.phrase) for r in replies) / len(replies)))
                for g in diagnosis.generations
                if (replies := [e.reply for e in attempts.get(g.generation, ()) if e.reply])
            ]
            lines = [line("by generation", points, diagnosis)]
            title += f" `{cause.phrase.replace('`', '').strip()}`" if cause.phrase else ""
            yield chart(cause.kind, title, lines, is_rate=True)


def _measured(name: str, diagnosis: Diagnosis, pick: Callable[[SampleMeasures], Estimate]) -> Line:
    """A measure of the attempts on which the verdict is taken."""
    points = [_at(g, pick(m)) for g in diagnosis.generations if (m := _judged(g, diagnosis))]
    if diagnosis.judged_on == "evaluation" and (first := diagnosis.first_evaluation):
        points.insert(0, StepValue(first_step=first.step, step=first.step, **dict(pick(first))))
    return line(name, points, diagnosis)


def _in_training(diagnosis: Diagnosis, pick: Callable[[SampleMeasures], Estimate]) -> list[Line]:
    """The same measure of the training attempts, where the verdict is taken on others."""
    if diagnosis.judged_on != "evaluation":
        return []
    points = [_at(g, Estimate(value=pick(g).value)) for g in diagnosis.generations]
    return [_dashed(line("in training", points, diagnosis))]


def _logged(diagnosis: Diagnosis, metric: str | None) -> list[Line]:
    """The trainer's own metric step by step, if it has steps besides the generations'."""
    steps = diagnosis.logged.get(metric or "", ())
    if {point.step for point in steps} <= {g.generation for g in diagnosis.generations}:
        return []
    return [line("each logged step", steps, diagnosis).model_copy(update={"style": "faint"})]


def _judged(generation: Generation, diagnosis: Diagnosis) -> SampleMeasures | None:
    return generation.evaluation if diagnosis.judged_on == "evaluation" else generation


def _at(g: Generation, estimate: Estimate) -> StepValue:
    known = estimate.model_dump(include={"value", "low", "high"})
    return StepValue(first_step=g.first_step, step=g.generation, **known)


def _dashed(solid: Line) -> Line:
    return solid.model_copy(update={"style": "dashed"})


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
