"""Chart how often a study's attempts were cut off, and list why they failed."""

from collections.abc import Mapping

from pydantic import BaseModel

from winnow.diagnosis.report.charts import Chart, chart, line
from winnow.records.diagnosis import Diagnosis, StepValue
from winnow.records.failures import Failures

_MOST_REASONS = 8


class Reason(BaseModel):
    text: str
    shares: list[float | None]  # of each generation's attempts


class WhyItFails(BaseModel):
    """The reasons are those of the attempts on unseen worlds."""

    cut_off: Chart
    generations: list[int]
    reasons: list[Reason]  # the commonest over all generations
    rarer: int  # the reasons that are left out
    last_commonest: str | None
    advice: str  # which setting to raise, if many were cut off


def why_it_fails(
    diagnosis: Diagnosis, unseen: Mapping[int, Failures], live: Mapping[int, Failures]
) -> WhyItFails:
    """`unseen` and `live` are by generation."""
    lines = [
        line(
            name,
            [StepValue(first_step=n, step=n, value=f.share(f.truncated)) for n, f in own.items()],
            diagnosis,
        )
        for name, own in (("unseen worlds", unseen), ("live worlds", live))
    ]
    commonest = [reason for reason, _ in sum(unseen.values(), Failures()).commonest()]
    advice = (f"In generation {n}, {f.advice()}" for n, f in unseen.items() if f.advice())
    return WhyItFails(
        cut_off=chart("truncated", "Attempts cut off", lines, is_rate=True),
        generations=list(unseen),
        reasons=[
            Reason(text=reason, shares=[f.share(f.reasons[reason]) for f in unseen.values()])
            for reason in commonest[:_MOST_REASONS]
        ],
        rarer=len(commonest[_MOST_REASONS:]),
        last_commonest=next((reason for reason, _ in unseen[max(unseen)].commonest()), None),
        advice=next(advice, ""),
    )
