"""The input of an analysis: all that is known of one training run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from winnow.records.diagnosis import EpisodeSummary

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


@dataclass(frozen=True)
class Run:
    """A run's episodes by generation. `evaluations` are at fixed prompts, and may skip some."""

    generations: Mapping[int, Sequence[EpisodeSummary]]
    evaluations: Mapping[int, Sequence[EpisodeSummary]] = field(default_factory=dict)
    judge_evaluations: bool = False  # prefer their diversity too, and not only their pass@k
    live_worlds: bool = False  # the agent changes its training tasks, so they carry no verdict
    totals: Mapping[int, Totals] = field(default_factory=dict)
    entropy: Sequence[SeriesPoint] = ()
    held_out: Sequence[SeriesPoint] = ()
    prompts: Mapping[str, str] = field(default_factory=dict)  # by task
    families: Mapping[str, str] = field(default_factory=dict)  # by task type
    task_types: int | None = None  # their number, if the user declared it
    k: int | None = None
    loop: Loop | None = None

    def first_summaries(self) -> list[str]:
        """The first generation's summaries, on which the space and its projection are fitted."""
        first = min(self.generations)
        early = [s for number, group in self.evaluations.items() if number <= first for s in group]
        return [episode.summary for episode in (*self.generations[first], *early)]
