"""A finding: how one signal reads in one generation, and why."""

from dataclasses import dataclass, field

from winnow.diagnosis.verdict.significance import Trend
from winnow.diagnosis.verdict.thresholds import Effect
from winnow.records.diagnosis import Reading, Signal
from winnow.util.stats import Estimate

FIXED_PROMPTS = "8 or more attempts at each of 50 or more fixed prompts, each generation (--eval)."


@dataclass(frozen=True)
class Finding:
    reading: Reading
    note: str
    estimate: Estimate = field(default_factory=Estimate)
    doubt: bool = False  # unknown, but it points to a fall, which bars a healthy verdict
    wanted: str | None = None  # what to log, to settle it
    diversity_fell: bool = False  # set by variance and clusters, whatever they read
    late: bool = False  # variance is still falling after success has levelled off
    displaced: bool = False  # a cluster was lost to strategies that succeed less often
    type_failed: bool = False  # a cluster was lost, and the success of a task type with it
    near_its_best: bool = False  # pass@k is not seen to fall, overall or on any task type
    current: bool = True  # False if it was measured in an earlier generation
    # The rest are set by the measures of ability.
    rose: bool = False  # it is surely above where it began
    dead: bool = False  # it fell, and next to nothing is left
    hint: str | None = None  # how it is lower than it was, by too little to doubt it on that alone
    on_fresh_prompts: bool = False
    off_task: bool = False  # it is of general questions, and cannot show that the tasks are solved

    def signal(self) -> Signal:
        return Signal(reading=self.reading, note=self.note, **self.estimate.model_dump())


def level_or_ruled_out(before: float, after: float, margin: float) -> str:
    """Word why a measure is said to hold."""
    if after >= before:
        return "which is level or better"
    return f"which rules out a fall of {margin:.0%}"


def of_trend(name: str, trend: Trend, effect: Effect, estimate: Estimate, data: str) -> Finding:
    """Word the trend of a measure whose fall is an alarm. `data` is what to log more of."""
    moved = trend.change.describe()
    if trend.state == "fell":
        return Finding("collapsing", f"{name} fell {moved}.", estimate)
    if trend.state == "holds":
        meaning = level_or_ruled_out(trend.change.before, trend.change.after, effect.margin)
        return Finding("healthy", f"{name} holds: it went {moved}, {meaning}.", estimate)
    doubt = trend.state == "suspect"
    why = "is too loose to rule out a fall"
    if doubt:
        why = "may be a fall, but is not sure yet, as one of many comparisons"
    wanted = f"About {trend.more_data(effect)} times as many {data}, or a further generation."
    return Finding("unknown", f"{name} went {moved}, which {why}.", estimate, doubt, wanted)
