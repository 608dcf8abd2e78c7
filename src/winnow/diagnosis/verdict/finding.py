"""What one signal says of one generation."""

from dataclasses import dataclass, field

from winnow.diagnosis.verdict.significance import Trend
from winnow.diagnosis.verdict.thresholds import Effect
from winnow.records.diagnosis import Reading, Signal
from winnow.util.stats import Estimate


@dataclass(frozen=True)
class Finding:
    reading: Reading
    note: str
    estimate: Estimate = field(default_factory=Estimate)
    doubt: bool = False  # unknown, and it points to a fall, so no healthy verdict is given
    wanted: str | None = None  # what to log, to settle it

    def signal(self) -> Signal:
        return Signal(reading=self.reading, note=self.note, **self.estimate.model_dump())


def of_trend(name: str, trend: Trend, effect: Effect, estimate: Estimate, data: str) -> Finding:
    """For a measure whose fall is a sign of collapse. `data` is what it takes more of."""
    moved = trend.change.describe()
    if trend.state == "fell":
        return Finding("collapsing", f"{name} fell {moved}.", estimate)
    if trend.state == "holds":
        note = f"{name} holds: it went {moved}, which rules out a fall of {effect.margin:.0%}."
        return Finding("healthy", note, estimate)
    return undecided(name, trend, effect, estimate, data)


def undecided(name: str, trend: Trend, effect: Effect, estimate: Estimate, data: str) -> Finding:
    doubt = trend.state == "suspect"
    why = "may be a fall, but is not sure yet" if doubt else "is too loose to rule out a fall"
    wanted = f"About {trend.more_data(effect)} times the {data}, or a further generation."
    note = f"{name} went {trend.change.describe()}, which {why}."
    return Finding("unknown", note, estimate, doubt, wanted)
