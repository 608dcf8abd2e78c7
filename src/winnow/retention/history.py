"""What a retention rule may look at."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from winnow.records import TrainingRow


@dataclass(frozen=True)
class Export:
    """One generation's verified successes. It has no rate if no attempt could be judged."""

    generation: int
    success_rate: float | None
    rows: Sequence[TrainingRow]


@dataclass(frozen=True)
class History:
    """All that precedes `generation`, oldest first. A rule that draws at random uses `seed`."""

    generation: int
    exports: Sequence[Export]
    seed: int = 0


Rule = Callable[[History], Iterable[TrainingRow]]
