"""What the report shows of one run, beside its diagnosis."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from winnow.diagnosis.examples import examples
from winnow.records import Episode
from winnow.report.page import Section, StepUse
from winnow.summaries.steps import program, split
from winnow.verdict.result import Diagnosis, Point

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
