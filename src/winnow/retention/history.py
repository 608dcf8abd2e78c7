"""What a retention rule may look at."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from winnow.errors import WinnowError
from winnow.records import TrainingRow
from winnow.records.archive import Elite
from winnow.records.diagnosis import VerdictSummary
from winnow.records.rollout import Replayed

if TYPE_CHECKING:
    from winnow.util.arrays import Array


@dataclass(frozen=True)
class Export:
    """One generation's verified successes. It has no rate if no attempt could be judged."""

    generation: int
    success_rate: float | None
    rows: Sequence[TrainingRow]


@dataclass(frozen=True)
class History:
    """All that precedes `generation`, oldest first. A rule that draws at random uses `seed`.

    `basins`, `replays` and `gradients` are by a row's `source`. `niches` are those on offer today.
    """

    generation: int
    exports: Sequence[Export]
    seed: int = 0
    basins: Mapping[str, str] = field(default_factory=dict)
    verdicts: Sequence[VerdictSummary] = ()
    archive: Sequence[Elite] = ()
    replays: Mapping[str, Replayed] = field(default_factory=dict)
    niches: Collection[str] = ()
    gradients: Mapping[str, "Array"] = field(default_factory=dict)

    def __post_init__(self) -> None:
        dated = (*self.exports, *self.verdicts, *self.archive, *self.replays.values())
        if any(part.generation >= self.generation for part in dated):  # type: ignore[attr-defined]
            raise WinnowError(f"The history of generation {self.generation} must all precede it.")


Rule = Callable[[History], Iterable[TrainingRow]]


def drift(replayed: Iterable[Replayed]) -> float | None:
    """The share of their reach, or success over worlds, that some successes have since lost.

    Give one entry for each success.
    """
    pairs = [(strategy.then, strategy.today) for strategy in replayed]
    then = sum(then for then, _ in pairs)
    return max(0.0, 1 - sum(today for _, today in pairs) / then) if then else None
