"""The input of an analysis: all that is known of one training run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from winnow.records.diagnosis import EpisodeSummary, when

Loop = Literal["rejection", "rl"]


class SeriesPoint(NamedTuple):
    """A value of entropy or a benchmark, with its standard error or item scores if known."""

    generation: int
    value: float
    error: float | None = None
    items: Sequence[float] = ()


class Totals(NamedTuple):
    """A generation's counts before any sampling, and the first step that was pooled into it."""

    episodes: int
    successes: int
    first_step: int
    unknown_outcomes: int = 0


@dataclass(frozen=True)
class Run:
    """A run's episodes by generation. `evaluations` are at fixed prompts, and may skip some."""

    generations: Mapping[int, Sequence[EpisodeSummary]]
    evaluations: Mapping[int, Sequence[EpisodeSummary]] = field(default_factory=dict)
    judge_evaluations: bool = False  # prefer their diversity too, and not only their pass@k
    live_worlds: bool = False  # as in a study, the training tasks may change, and carry no verdict
    totals: Mapping[int, Totals] = field(default_factory=dict)
    entropy: Sequence[SeriesPoint] = ()
    held_out: Sequence[SeriesPoint] = ()  # each score at its own step, whatever is pooled
    held_out_name: str = "held-out benchmark"
    # The trainer's own metrics, as means by generation. They may cover more than the episodes do.
    logged_success: Sequence[SeriesPoint] = ()
    success_is_reward: bool = False  # no outcome is known, so that series is the mean reward
    logged_reward_parts: Mapping[str, Sequence[SeriesPoint]] = field(default_factory=dict)
    logged_measures: Mapping[str, Sequence[SeriesPoint]] = field(default_factory=dict)
    first_logged_tokens: SeriesPoint | None = None  # the mean length of a reply, at the first step
    reward_kinds: Mapping[str, str] = field(default_factory=dict)  # "format", "accuracy" or "other"
    unit: Literal["step", "generation"] = "generation"
    prompts: Mapping[str, str] = field(default_factory=dict)  # by task
    families: Mapping[str, str] = field(default_factory=dict)  # by task type
    task_types: int | None = None  # their number, if the user declared it
    k: int | None = None
    loop: Loop | None = None

    def first_step(self, generation: int) -> int:
        """The first of the steps that were pooled into a generation."""
        return self.totals[generation].first_step if generation in self.totals else generation

    def when(self, last: int, first: int | None = None) -> str:
        """Word a span of steps. With no `first`, it is that of the generation `last`."""
        return when(self.unit, self.first_step(last) if first is None else first, last)

    def first_summaries(self) -> list[str]:
        """The first generation's summaries, on which the space and its projection are fitted."""
        first = min(self.generations)
        early = [s for number, group in self.evaluations.items() if number <= first for s in group]
        return [episode.summary for episode in (*self.generations[first], *early)]
